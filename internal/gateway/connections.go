package gateway

import (
	"crypto/tls"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/config"
)

// evictionSample is how many connections are compared to find one to close.
const evictionSample = 64

// connections is a listener that caps its open connections. At the cap a newcomer
// replaces one that has no request under way, so idle and slow ones cannot lock
// anyone out.
type connections struct {
	net.Listener
	bounds config.Server

	mu   sync.Mutex
	open map[*connection]struct{}
}

func newConnections(listener net.Listener, bounds config.Server) *connections {
	return &connections{Listener: listener, bounds: bounds, open: map[*connection]struct{}{}}
}

func (l *connections) Accept() (net.Conn, error) {
	for {
		accepted, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		c := &connection{Conn: accepted, owner: l}
		c.idleSince.Store(sinceStart())
		closing := l.admit(c)
		if closing != nil {
			_ = closing.Close()
		}
		if closing != c {
			return c, nil
		}
	}
}

// admit returns the connection that has to go, if any.
func (l *connections) admit(c *connection) (closing *connection) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.open) >= l.bounds.MaxConnections {
		closing = c
		seen := 0
		for other := range l.open {
			if other.idleSince.Load() < closing.idleSince.Load() {
				closing = other
			}
			if seen++; seen == evictionSample {
				break
			}
		}
	}
	l.open[c] = struct{}{}
	return closing
}

func (l *connections) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.open)
}

func (l *connections) closeAll() {
	_ = l.Close()
	l.mu.Lock()
	open := slices.Collect(maps.Keys(l.open))
	l.mu.Unlock()
	for _, c := range open {
		_ = c.Close()
	}
}

var processStart = time.Now()

func sinceStart() int64 { return int64(time.Since(processStart)) }

const busy = 1 << 62

type connection struct {
	net.Conn
	owner     *connections
	idleSince atomic.Int64 // or busy
	// ownDeadlineAt is when Write last moved the deadline, or busy while a caller's applies.
	ownDeadlineAt atomic.Int64
}

func noteState(conn net.Conn, state http.ConnState) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	if c, ok := conn.(*connection); ok && state == http.StateIdle {
		c.idleSince.Store(sinceStart())
	} else if ok && state == http.StateActive {
		c.idleSince.Store(busy)
	}
}

// Write fails when the client stops reading. Unlike http.Server's WriteTimeout,
// this lets a stream last for as long as it moves.
func (c *connection) Write(p []byte) (int, error) {
	if timeout := c.owner.bounds.WriteTimeout; timeout > 0 {
		if now, last := sinceStart(), c.ownDeadlineAt.Load(); last == 0 || now-last > int64(timeout/16) {
			c.ownDeadlineAt.Store(now)
			_ = c.Conn.SetWriteDeadline(time.Now().Add(timeout))
		}
	}
	return c.Conn.Write(p)
}

func (c *connection) SetWriteDeadline(deadline time.Time) error {
	if !deadline.IsZero() {
		c.ownDeadlineAt.Store(busy)
	} else if !c.ownDeadlineAt.CompareAndSwap(busy, 0) {
		return nil
	}
	return c.Conn.SetWriteDeadline(deadline)
}

func (c *connection) SetDeadline(deadline time.Time) error {
	_ = c.SetWriteDeadline(deadline)
	return c.SetReadDeadline(deadline)
}

// CloseWrite lets a last reply arrive before the connection is reset.
func (c *connection) CloseWrite() error { return c.Conn.(*net.TCPConn).CloseWrite() }

func (c *connection) Close() error {
	c.owner.mu.Lock()
	delete(c.owner.open, c)
	c.owner.mu.Unlock()
	return c.Conn.Close()
}
