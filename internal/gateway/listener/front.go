package listener

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime/debug"
	"sync"
	"syscall"
	"time"
)

// A Front answers the request at the start of received, and returns that request's length. It
// writes to c and never reads from it. It must not change received, or keep it after it returns.
// received is never longer than MaxHeader or MaxBody, so a request that is whole is within both.
type Front func(c *Conn, received []byte) (used int, next Next)

// Next is what a Front wants done with the connection.
type Next uint8

const (
	// KeepAlive follows a complete reply.
	KeepAlive Next = iota
	// Close follows a last reply, or one that broke off.
	Close
	// NeedMore means that the request is incomplete. One that is long or slow goes to net/http.
	NeedMore
	// HandOver gives net/http the connection, for good, with all of received.
	HandOver
)

const (
	requestBufferSize = 8 << 10
	// A request must be whole within this time and this many reads, or net/http gets it.
	// So the time-outs for slow requests are applied in one place, and nothing is parsed over and over.
	patience     = 500 * time.Millisecond
	patientReads = 16
	// parkAfter is how long a connection is quiet before it gives up its goroutine's stack.
	parkAfter = time.Second
)

var requestBuffers = sync.Pool{New: func() any { return new([requestBufferSize]byte) }}

// A requestReader is what a Conn has read for the front.
type requestReader struct {
	buffer *[requestBufferSize]byte // nil between requests
	held   int
	// reads counts those that left the current request incomplete. begunAt is the time of the first.
	reads      int
	begunAt    int64
	answered   bool // whether any request has been
	clientLeft bool
	next       Next
}

func (r *requestReader) release() {
	if r.buffer != nil {
		requestBuffers.Put(r.buffer)
	}
	r.buffer = nil
	r.held = 0
}

// serve feeds the front until the connection is closed, handed over or parked.
//
// Requests are read and answered inside one call of RawConn.Read. The poller forgets earlier
// events when such a call starts, but none during it. So once a read has emptied the socket,
// we can wait for the next request without first making a read that finds nothing.
// The read deadline is set once for many requests, and its expiry only prompts a look at the clock.
func (c *Conn) serve() {
	defer c.recoverPanic()
	r := &c.requests
	poll := c.poll
	for {
		now := sinceStart()
		quietUntil := c.wire.idleSince.Load() + int64(parkAfter)
		c.setReadDeadline(min(c.idleDeadline(), max(quietUntil, now+int64(patience))))
		err := c.raw.Read(poll)
		expired := errors.Is(err, os.ErrDeadlineExceeded)
		now = sinceStart()
		switch {
		case r.next == HandOver || (expired && r.held > 0):
			c.handOver()
			return
		case !expired || now >= c.idleDeadline():
			c.close()
			return
		case now-c.wire.idleSince.Load() >= int64(parkAfter):
			c.setReadDeadline(c.idleDeadline())
			go c.park()
			return
		}
	}
}

// park waits for the next request on a new goroutine, whose stack is the smallest there is.
func (c *Conn) park() {
	if c.raw.Read(isReadable) != nil {
		c.close()
		return
	}
	c.serve()
}

func isReadable(fd uintptr) bool { return peekAt(fd) != peekedNothing }

// idleDeadline is when to give up on a client that has not begun a request.
func (c *Conn) idleDeadline() int64 {
	timeout := c.server.options.HeaderTimeout
	if c.requests.answered {
		timeout = c.server.options.IdleTimeout
	}
	return after(c.wire.idleSince.Load(), timeout)
}

func after(start int64, timeout time.Duration) int64 {
	if timeout == 0 || int64(timeout) > never-start {
		return never
	}
	return start + int64(timeout)
}

func (c *Conn) setReadDeadline(at int64) {
	var deadline time.Time
	if at != never {
		deadline = processStart.Add(time.Duration(at))
	}
	_ = c.wire.Conn.SetReadDeadline(deadline)
}

// poll answers the requests that have arrived. It returns false to wait for more.
func (c *Conn) poll(fd uintptr) (done bool) {
	c.wire.polled = polledSocket{fd: fd, active: true}
	c.requests.next = c.readAndAnswer()
	c.wire.polled.active = false
	return c.requests.next != NeedMore
}

// readAndAnswer never returns KeepAlive.
func (c *Conn) readAndAnswer() Next {
	r := &c.requests
	if r.buffer == nil {
		r.buffer = requestBuffers.Get().(*[requestBufferSize]byte)
	}
	size := c.server.options.largestFrontRequest()
	for r.held < size && r.reads < patientReads {
		n, err := c.stream.Read(r.buffer[r.held:size])
		if n > 0 {
			r.held += n
			if next := c.answer(); next != NeedMore {
				return next
			}
			continue
		}
		wouldBlock := err == syscall.EAGAIN //nolint:errorlint // straight from connection.Read
		switch {
		case wouldBlock && r.held > 0:
			c.setReadDeadline(min(r.begunAt+int64(patience), c.headerDeadline()))
			return NeedMore
		case wouldBlock:
			r.release()
			return NeedMore
		case r.held > 0:
			return HandOver // so that net/http counts the broken request, and answers it
		default:
			r.clientLeft = true
			return Close
		}
	}
	return HandOver
}

func (b *Bounds) largestFrontRequest() int {
	size := min(requestBufferSize, b.MaxHeader)
	if b.MaxBody > 0 {
		return int(min(int64(size), b.MaxBody))
	}
	return size
}

// answer offers the front each request in the buffer. It never returns KeepAlive.
func (c *Conn) answer() Next {
	r := &c.requests
	phase := c.wire.phase.Load()
	if phase == phaseShutDown || !c.wire.phase.CompareAndSwap(phase, phaseFront) {
		return Close
	}
	for r.held > 0 {
		idleSince := c.wire.beginRequest()
		used, next := c.server.options.Front(c, r.buffer[:r.held])
		if next == NeedMore || next == HandOver {
			c.wire.idleSince.Store(idleSince)
			if r.reads == 0 {
				r.begunAt = sinceStart()
			}
			r.reads++
			return next
		}
		if c.server.proxies.isDue() {
			c.server.proxies.addUnparsed(c.remoteAddr, r.buffer[:used])
		}
		c.wire.endRequest()
		if next == Close || c.writeErr != nil {
			return Close
		}
		r.held = copy(r.buffer[:], r.buffer[used:r.held])
		r.reads = 0
		r.answered = true
	}
	c.wire.phase.Store(phaseQuiet)
	return NeedMore
}

// headerDeadline is when the head of the request that has begun must be complete.
func (c *Conn) headerDeadline() int64 {
	if !c.requests.answered {
		return c.idleDeadline()
	}
	return after(c.requests.begunAt, c.server.options.HeaderTimeout)
}

func (c *Conn) close() {
	c.requests.release()
	if c.requests.clientLeft {
		_ = c.wire.Close() // TLS's closing alert would only be answered with a reset
		return
	}
	_ = c.stream.Close()
}

// recoverPanic does for the front what net/http does for a handler: only the connection is lost.
func (c *Conn) recoverPanic() {
	cause := recover()
	if cause == nil {
		return
	}
	c.wire.abort()
	if cause != http.ErrAbortHandler { //nolint:errorlint // net/http compares it in the same way
		c.server.options.Log.Error(panicMessage, "detail", fmt.Sprintf("%v\n%s", cause, debug.Stack()))
	}
}
