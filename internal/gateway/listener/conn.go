package listener

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"syscall"
)

// A Conn is a client's connection, as a Front sees it.
type Conn struct {
	server *Server
	wire   connection
	// stream is the wire, or TLS over it.
	stream     net.Conn
	raw        syscall.RawConn
	remoteAddr string
	context    clientContext
	requests   requestReader
	writeErr   error
}

func newConn(s *Server, tcp *net.TCPConn) *Conn {
	c := &Conn{server: s}
	c.wire.Conn = tcp
	c.wire.owner = s.connections
	c.wire.idleSince.Store(sinceStart())
	c.stream = &c.wire
	if s.hangUps != nil {
		c.raw, _ = tcp.SyscallConn() // fails only for a nil connection
		c.context.conn = c
		c.context.Context, c.wire.cancel = context.WithCancel(s.options.Context)
	}
	return c
}

// start decides who serves the connection.
func (c *Conn) start() {
	defer c.recoverPanic()
	if !c.readProxyHeader() {
		_ = c.wire.Close()
		return
	}
	var protocol string
	var err error
	if c.TLS() {
		protocol, err = c.shakeHands()
	}
	switch {
	case errors.Is(err, errNoTurn) || protocol == protocolACME:
		_ = c.wire.Close()
	case err == nil && protocol == protocolHTTP2:
		c.wire.gatherer = newGatherer(&c.wire)
		c.giveToHTTP(c.stream)
	case err != nil || c.server.hangUps == nil:
		// net/http gets a handshake's error again, logs it, and tells a client that spoke plain HTTP of its mistake.
		c.giveToHTTP(c.stream)
	default:
		c.remoteAddr = c.wire.RemoteAddr().String()
		c.serve()
	}
}

// Write sends p, and fails if the client stops reading for the write time-out.
// After a failure nothing more is sent, and the connection is closed whatever the front returns.
func (c *Conn) Write(p []byte) (n int, err error) {
	if c.writeErr == nil {
		n, c.writeErr = c.stream.Write(p)
	}
	return n, c.writeErr
}

// RemoteAddr returns the address at the other end, as http.Request has it.
func (c *Conn) RemoteAddr() string { return c.remoteAddr }

// LocalAddr returns the address at this end.
func (c *Conn) LocalAddr() net.Addr { return c.wire.LocalAddr() }

// TLS reports whether the connection is encrypted.
func (c *Conn) TLS() bool { return c.server.tls != nil }

// Closing reports whether Shutdown has begun, so that this reply will be the connection's last.
func (c *Conn) Closing() bool { return c.server.closing.Load() }

// Context has the values of Options.Context, and ends with the connection. It notices a
// client that leaves during a request only once its Done method has been called.
func (c *Conn) Context() context.Context { return &c.context }

// A clientContext spares most connections the cost of being watched.
type clientContext struct {
	context.Context
	conn    *Conn
	watched atomic.Bool
}

func (x *clientContext) Done() <-chan struct{} {
	if !x.watched.Load() && x.watched.CompareAndSwap(false, true) {
		x.conn.server.hangUps.watch(x.Context, x.conn.raw, x.conn.wire.cancel)
	}
	return x.Context.Done()
}
