package listener

import (
	"sync"
	"time"
)

const (
	// gatherSize has room for a compressed page or script, which TLS would send in many small records.
	gatherSize = 32 << 10
	// gatherTime is the longest wait for more frames.
	gatherTime = time.Millisecond
)

var gatherBuffers = sync.Pool{New: func() any { return new([gatherSize]byte) }}

// A gatherer joins the small writes of an HTTP/2 connection. net/http sends a short reply's
// headers and its body apart, and each reply apart from the next, at a system call and a packet each.
// The gatherer holds them while streams are open, and sends them as soon as the last one ends.
// It holds nothing while a reply is long or has been flushed, so downloads and events are not delayed.
type gatherer struct {
	conn *connection

	mu     sync.Mutex
	buffer *[gatherSize]byte // nil while nothing is held
	held   int
	timer  *time.Timer
	err    error
}

func newGatherer(conn *connection) *gatherer {
	g := &gatherer{conn: conn}
	g.timer = time.AfterFunc(time.Hour, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.sendHeld()
	})
	g.timer.Stop()
	return g
}

// write may report the failure of an earlier one.
func (g *gatherer) write(p []byte) (n int, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	wait := g.expectsMore()
	fits := g.held+len(p) <= gatherSize
	if g.err == nil && fits && (wait || g.held > 0) {
		n = g.hold(p)
	}
	if !wait || !fits {
		g.sendHeld()
	}
	if g.err == nil && n < len(p) {
		n, g.err = g.conn.send(p)
	}
	return n, g.err
}

func (g *gatherer) expectsMore() bool {
	hasOpenStreams := g.conn.idleSince.Load() == never
	// crypto/tls sets a deadline for the alert that ends the connection.
	hasDeadline := g.conn.ownDeadlineAt.Load() == never
	return hasOpenStreams && !hasDeadline && g.conn.longReplies.Load() == 0
}

func (g *gatherer) hold(p []byte) int {
	if g.buffer == nil {
		g.buffer = gatherBuffers.Get().(*[gatherSize]byte)
		g.timer.Reset(gatherTime)
	}
	g.held += copy(g.buffer[g.held:], p)
	return len(p)
}

func (g *gatherer) sendHeld() {
	if g.buffer == nil {
		return
	}
	g.timer.Stop()
	_, g.err = g.conn.send(g.buffer[:g.held])
	gatherBuffers.Put(g.buffer)
	g.buffer = nil
	g.held = 0
}
