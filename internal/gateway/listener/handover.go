package listener

import (
	"bytes"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"time"
)

// handOvers is the listener that a server of net/http accepts from.
type handOvers struct {
	server  *http.Server
	address net.Addr
	conns   chan net.Conn
	closed  chan struct{}
	once    sync.Once
}

func newHandOvers(server *http.Server, address net.Addr) *handOvers {
	return &handOvers{server: server, address: address, conns: make(chan net.Conn), closed: make(chan struct{})}
}

func (h *handOvers) serve() error { return h.server.Serve(h) }

func (h *handOvers) Accept() (net.Conn, error) {
	select {
	case conn := <-h.conns:
		return conn, nil
	case <-h.closed:
		return nil, net.ErrClosed
	}
}

func (h *handOvers) Close() error {
	h.once.Do(func() { close(h.closed) })
	return nil
}

func (h *handOvers) Addr() net.Addr { return h.address }

func (h *handOvers) give(conn net.Conn) (taken bool) {
	select {
	case h.conns <- conn:
		return true
	case <-h.closed:
		return false
	}
}

// giveToHTTP passes on the stream, or a wrapper around it.
func (c *Conn) giveToHTTP(conn net.Conn) {
	c.wire.phase.Store(phaseHTTP)
	c.setReadDeadline(never)
	if c.wire.gatherer != nil && !c.Closing() && c.server.http2.give(conn) {
		c.wire.getsGoAway.Store(true)
		return
	}
	if !c.server.http.give(conn) {
		_ = conn.Close()
	}
}

// handOver gives net/http the connection, and the bytes that the front did not take.
func (c *Conn) handOver() {
	r := &c.requests
	handed := &handedConn{Conn: c.stream, wire: &c.wire, unread: bytes.Clone(r.buffer[:r.held])}
	r.release()
	// net/http starts the header time-out afresh, though some of it may have been used.
	if deadline := c.headerDeadline(); deadline != never {
		left := time.Duration(deadline - sinceStart())
		handed.headerTimer = time.AfterFunc(max(left, patience), func() { _ = c.wire.SetReadDeadline(longAgo) })
	}
	if c.TLS() {
		c.giveToHTTP(secureHandedConn{handed})
	} else {
		c.giveToHTTP(handed)
	}
}

// A handedConn gives again the bytes that were read for the front.
type handedConn struct {
	net.Conn
	wire        *connection
	unread      []byte
	headerTimer *time.Timer // nil without a header time-out
}

func (h *handedConn) Read(p []byte) (int, error) {
	if h.unread == nil {
		return h.Conn.Read(p)
	}
	n := copy(p, h.unread)
	h.unread = h.unread[n:]
	if len(h.unread) == 0 {
		h.unread = nil
	}
	return n, nil
}

func (h *handedConn) CloseWrite() error { return h.Conn.(interface{ CloseWrite() error }).CloseWrite() }

// secureHandedConn lets net/http fill in Request.TLS.
type secureHandedConn struct{ *handedConn }

func (h secureHandedConn) ConnectionState() tls.ConnectionState {
	return h.Conn.(*tls.Conn).ConnectionState()
}

// unwrap finds the connection beneath one that net/http has. handed is nil if the front never saw it.
func unwrap(conn net.Conn) (wire *connection, handed *handedConn) {
	switch conn := conn.(type) {
	case *connection:
		return conn, nil
	case *handedConn:
		return conn.wire, conn
	case secureHandedConn:
		return conn.wire, conn.handedConn
	case *tls.Conn:
		return unwrap(conn.NetConn())
	default:
		return nil, nil
	}
}

// noteState follows a connection through net/http.
func noteState(conn net.Conn, state http.ConnState) {
	c, handed := unwrap(conn)
	if c == nil || state == http.StateNew {
		return
	}
	if handed != nil && handed.headerTimer != nil {
		handed.headerTimer.Stop()
	}
	switch state {
	case http.StateIdle:
		c.endRequest()
		c.phase.Store(phaseHTTP)
	case http.StateActive:
		c.beginRequest()
		c.phase.Store(phaseHeaderRead)
	case http.StateHijacked:
		c.movedAt.Store(sinceStart())
		c.phase.Store(phaseTunnel)
	case http.StateClosed:
		if c.phase.Load() == phaseHeaderRead {
			c.owner.cutoffs.note(badHeader)
		}
	default:
	}
}
