package gateway

import (
	"crypto/tls"
	"math"
	"net"
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

var processStart = time.Now()

func sinceStart() int64 { return int64(time.Since(processStart)) }

// never is later than any reading of sinceStart.
const never = math.MaxInt64

var oneCore = runtime.GOMAXPROCS(0) == 1

// gatherWrites lets the other requests that are ready reach their own writes first. Writes
// made back to back find their reader awake, and waking it costs a third as much as the
// write. With nothing else ready, it returns at once. On several cores it gains nothing,
// as another core takes the request straight back.
func gatherWrites() {
	if oneCore {
		runtime.Gosched()
	}
}

// A connection is one client's. It knows whether it is waiting for that client.
type connection struct {
	net.Conn
	socket *socket
	owner  *connections

	idleSince    atomic.Int64 // never while a request is under way
	stalls       atomic.Int32 // bodies being read and writes being made
	stalledSince atomic.Int64
	streams      atomic.Int32

	reader clientReader

	writeTurn sync.Mutex
	// ownDeadlineAt is when Write last moved the deadline, or never while a caller's applies.
	ownDeadlineAt atomic.Int64
}

func newConnection(conn *net.TCPConn, owner *connections) *connection {
	c := &connection{Conn: conn, socket: newSocket(conn), owner: owner}
	c.reader.init(c.socket)
	c.idleSince.Store(sinceStart())
	return c
}

func connectionOf(conn net.Conn) (c *connection, ok bool) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	c, ok = conn.(*connection)
	return c, ok
}

func noteState(conn net.Conn, state http.ConnState) {
	if c, ok := connectionOf(conn); ok && state == http.StateIdle {
		c.idleSince.Store(sinceStart())
	} else if ok && state == http.StateActive {
		c.idleSince.Store(never)
		c.reader.announced.Store(true)
	}
}

// waitingSince is never for a connection whose client is waiting for us.
func (c *connection) waitingSince() int64 {
	since := c.idleSince.Load()
	// net/http itself reads what a handler leaves of a body, under the body's deadline.
	if since == never && (c.stalls.Load() > 0 || c.reader.isReadingAgainstDeadline()) {
		return c.stalledSince.Load()
	}
	return since
}

func (c *connection) stall(since int64) {
	c.stalledSince.Store(since)
	c.stalls.Add(1)
}

func (c *connection) resume() { c.stalls.Add(-1) }

func (c *connection) Read(p []byte) (int, error) { return c.reader.read(p) }

func (c *connection) SetReadDeadline(deadline time.Time) error {
	c.reader.setDeadline(deadline)
	return nil
}

// Write fails when the client stops reading. Unlike http.Server's WriteTimeout,
// this lets a stream last for as long as it moves.
func (c *connection) Write(p []byte) (int, error) {
	gatherWrites()
	c.writeTurn.Lock()
	defer c.writeTurn.Unlock()
	now := sinceStart()
	if timeout, last := c.owner.writeTimeout, c.ownDeadlineAt.Load(); timeout > 0 && (last == 0 || now-last > int64(timeout/16)) {
		c.ownDeadlineAt.Store(now)
		_ = c.Conn.SetWriteDeadline(time.Now().Add(timeout))
	}
	c.stall(now)
	defer c.resume()
	return c.socket.Write(p)
}

func (c *connection) SetWriteDeadline(deadline time.Time) error {
	if !deadline.IsZero() {
		c.ownDeadlineAt.Store(never)
	} else if !c.ownDeadlineAt.CompareAndSwap(never, 0) {
		return nil
	}
	return c.Conn.SetWriteDeadline(deadline)
}

func (c *connection) SetDeadline(deadline time.Time) error {
	_ = c.SetWriteDeadline(deadline)
	return c.SetReadDeadline(deadline)
}

// CloseWrite lets a last reply arrive before the connection is reset.
func (c *connection) CloseWrite() error { return c.socket.CloseWrite() }

func (c *connection) Close() error {
	c.owner.remove(c)
	return c.Conn.Close()
}
