package listener

import (
	"context"
	"slices"
	"time"

	"github.com/weir/weir/internal/sleep"
)

const (
	shutdownPoll = 10 * time.Millisecond
	// A connection is closed under its client only when it has been idle this long. One in steady use
	// is told to close with its next reply instead, so that no request meets a closed connection.
	idleGrace = 250 * time.Millisecond
	// firstRequestGrace is how long a new connection has for its handshake, and again for its first request.
	firstRequestGrace = 2 * time.Second
)

// QuietFor returns how long ago a client last connected, or had a request answered.
func (s *Server) QuietFor() time.Duration {
	last := s.lastAccept.Load()
	for _, c := range s.connections.all() {
		if since := c.idleSince.Load(); since != never {
			last = max(last, since)
		}
	}
	if last == 0 {
		return never
	}
	return time.Duration(sinceStart() - last)
}

// AwaitRequests returns once the requests that are now under way have been answered. Serving goes on meanwhile.
func (s *Server) AwaitRequests(ctx context.Context) {
	awaited := s.connections.all()
	for _, c := range awaited {
		c.awaited.Store(c.isBusy())
	}
	pollUntil(ctx, func() bool {
		awaited = slices.DeleteFunc(awaited, func(c *connection) bool {
			return !c.awaited.Load() || !c.isBusy() || !s.connections.has(c)
		})
		return len(awaited) == 0
	})
}

// Quiesce stops accepting and asks clients to reconnect, which all but the slow ones have done when it returns,
// within idleGrace. Whatever they still send is answered.
func (s *Server) Quiesce(ctx context.Context) {
	s.quiesced.Do(func() {
		s.closing.Store(true)
		_ = s.tcp.Close()
		s.accepting.Lock()
		defer s.accepting.Unlock()
		grace, cancel := context.WithTimeout(ctx, idleGrace)
		defer cancel()
		pollUntil(grace, func() bool { return !slices.ContainsFunc(s.connections.all(), (*connection).isLively) })
		s.connections.closeIdle()
		go func() { _ = s.http2.server.Shutdown(context.WithoutCancel(ctx)) }() // ends with its last connection
	})
}

// Shutdown is Quiesce, and then lets requests finish until ctx ends. It closes what is left, and WebSockets.
func (s *Server) Shutdown(ctx context.Context) {
	s.Quiesce(ctx)
	pollUntil(ctx, s.connections.closeIdle)
	s.connections.closeAll()
	s.release()
}

func pollUntil(ctx context.Context, isDone func() bool) {
	for !isDone() {
		if sleep.For(ctx, shutdownPoll) != nil {
			return
		}
	}
}

// isBusy reports whether a request is under way. A tunnel is none.
func (c *connection) isBusy() bool {
	phase := c.phase.Load()
	return phase == phaseFront || (phase != phaseTunnel && c.idleSince.Load() == never)
}

func (c *connection) isIdleFor(wait time.Duration) bool {
	return sinceStart()-c.idleSince.Load() >= int64(wait)
}

func (c *connection) isLively() bool {
	return c.isBusy() || (c.phase.Load() != phaseTunnel && !c.isIdleFor(idleGrace))
}

func (c *connection) expectsNothing(phase int32) bool {
	switch {
	case phase == phaseFront || c.getsGoAway.Load() || c.bodyReads.Load() > 0 || c.writes.Load() > 0:
		return false
	case phase == phaseQuiet || c.reachedHandler.Load():
		return c.isIdleFor(idleGrace) && c.peek() != peekedBytes
	default:
		return c.isIdleFor(firstRequestGrace)
	}
}

// closeIdle closes the connections on which no request is to be expected, and reports whether only tunnels are left.
func (l *connections) closeIdle() (done bool) {
	done = true
	for _, c := range l.all() {
		phase := c.phase.Load()
		if phase == phaseTunnel {
			continue
		}
		if c.expectsNothing(phase) && c.phase.CompareAndSwap(phase, phaseShutDown) {
			c.abort()
		} else {
			done = false
		}
	}
	return done
}

func (l *connections) closeAll() {
	for _, c := range l.all() {
		c.abort()
	}
}
