package listener

import (
	"context"
	"errors"
	"math"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"time"
)

var processStart = time.Now()

// sinceStart is a reading of the monotonic clock that fits in an atomic word.
func sinceStart() int64 { return int64(time.Since(processStart)) }

// never is later than any reading of sinceStart.
const never = math.MaxInt64

// A connection's phase says who has it, and how far its latest request has got.
const (
	// The zero phase lasts until the first request begins, or net/http has the connection.
	_ int32 = iota
	// phaseQuiet comes between the front's requests.
	phaseQuiet
	// phaseFront means that a request has begun, and is for the front.
	phaseFront
	// phaseHTTP means that net/http has the connection. So do the next two.
	phaseHTTP
	// phaseHeaderRead lasts only if net/http gives up on the head, and calls no handler.
	phaseHeaderRead
	// phaseBodyLeft means that the handler has returned, and the client may still be sending.
	phaseBodyLeft
	// phaseTunnel means that a handler has taken the connection, as for a WebSocket.
	phaseTunnel
	// phaseShutDown means that Shutdown has closed a quiet connection.
	phaseShutDown
)

const (
	// replyPause is how long a reply must send nothing to count as a quiet stream.
	replyPause = time.Second
	// slowWrite is how long a write must last to count as waiting for the client. Until then it may only be waiting
	// for an acknowledgement, or for the processor, and the client may even have its bytes.
	slowWrite = time.Second
)

// A closing connection waits lingerPause for more of an unwanted body, and lingerTime in all.
const (
	lingerPause = 2 * time.Second
	lingerTime  = 30 * time.Second
)

// A connection is a client's TCP connection, beneath any TLS. It knows whether it is
// waiting for that client, and so whether it may be closed to make room.
type connection struct {
	net.Conn
	owner *connections
	// cancel ends the context that the front sees. It is nil without a front.
	cancel context.CancelFunc
	// polled is for the front's goroutine alone, while it is in the poller's callback.
	polled polledSocket
	// gatherer is set for HTTP/2 over TLS.
	gatherer *gatherer
	// turn is set while the TLS handshake has one.
	turn turn
	// proxied is set if a PROXY header came first.
	proxied *proxied

	phase        atomic.Int32
	streams      atomic.Int32
	longReplies  atomic.Int32 // streams whose replies have been flushed, or have outgrown the gatherer's buffer
	bodyReads    atomic.Int32
	writes       atomic.Int32
	idleSince    atomic.Int64 // never while a request is under way
	stalledSince atomic.Int64 // when the latest read of a body, or write, began to wait
	// movedAt is when bytes were last sent, or received in a tunnel. It is 0 from a request until its reply begins.
	movedAt atomic.Int64
	// awaited means that a shutdown is waiting for the requests that are under way.
	awaited atomic.Bool
	// getsGoAway means that net/http will end the connection at a shutdown.
	getsGoAway atomic.Bool
	// reachedHandler means that net/http has read a request.
	reachedHandler atomic.Bool

	reading         atomic.Bool
	hasReadDeadline atomic.Bool
	// ownDeadlineAt is when Write last moved the write deadline, or never while a caller's applies.
	ownDeadlineAt atomic.Int64
}

// A polledSocket is read and written without waiting.
type polledSocket struct {
	fd     uintptr
	active bool
	// drained means that the socket has been emptied since the poller last reported it.
	drained bool
}

// waitingSince is never for a connection whose client is waiting for us.
func (c *connection) waitingSince(now int64) int64 {
	if since := c.idleSince.Load(); since != never {
		return since
	}
	// net/http itself reads what a handler leaves of a body, under the body's deadline.
	discarding := c.reading.Load() && c.hasReadDeadline.Load()
	isReading := discarding || c.bodyReads.Load() > 0
	isWriting := c.writes.Load() > 0
	since := c.stalledSince.Load()
	if isReading || (isWriting && now-since > int64(slowWrite)) {
		return since
	}
	return never
}

// streamQuietSince is when a tunnel, a reply that is being written, or a paused one such as an event stream, last
// moved. Otherwise it is never.
func (c *connection) streamQuietSince(now int64) int64 {
	moved := c.movedAt.Load()
	if c.phase.Load() == phaseTunnel {
		return moved
	}
	if c.writes.Load() > 0 {
		return c.stalledSince.Load()
	}
	// HTTP/2 also sends frames that are no part of a reply.
	isReplying := c.idleSince.Load() == never && moved != 0 && (c.streams.Load() == 0 || c.longReplies.Load() > 0)
	if isReplying && now-moved > int64(replyPause) {
		return moved
	}
	return never
}

// beginRequest returns when the connection had become idle.
func (c *connection) beginRequest() (idleSince int64) {
	c.movedAt.Store(0)
	return c.idleSince.Swap(never)
}

func (c *connection) endRequest() {
	c.idleSince.Store(sinceStart())
	if c.awaited.Load() {
		c.awaited.Store(false)
	}
}

// allowForHead bounds the wait for what comes before a request, unless timeout is zero.
func (c *connection) allowForHead(timeout time.Duration) {
	if timeout > 0 {
		_ = c.Conn.SetReadDeadline(time.Now().Add(timeout))
	}
}

// peeked is what a read would find.
type peeked uint8

const (
	peekedNothing peeked = iota
	peekedBytes
	peekedEnd
)

func (c *connection) peek() peeked {
	found := peekedEnd // if the connection has been closed
	raw, err := c.Conn.(syscall.Conn).SyscallConn()
	if err == nil {
		_ = raw.Control(func(fd uintptr) { found = peekAt(fd) })
	}
	return found
}

func (c *connection) beginBodyRead(since int64) {
	c.stalledSince.Store(since)
	c.bodyReads.Add(1)
}

func (c *connection) endBodyRead() { c.bodyReads.Add(-1) }

func (c *connection) beginWrite(now int64) {
	c.stalledSince.Store(now)
	c.writes.Add(1)
}

func (c *connection) endWrite() { c.writes.Add(-1) }

// Read returns syscall.EAGAIN from a polled socket that has nothing. crypto/tls can carry on after that.
func (c *connection) Read(p []byte) (int, error) {
	if c.proxied != nil && len(c.proxied.unread) > 0 {
		return c.proxied.read(p), nil
	}
	if !c.polled.active {
		c.reading.Store(true)
		defer c.reading.Store(false)
		n, err := c.Conn.Read(p)
		if c.phase.Load() == phaseTunnel {
			c.movedAt.Store(sinceStart())
		}
		return n, err
	}
	if c.polled.drained {
		return 0, syscall.EAGAIN
	}
	n, err := receive(c.polled.fd, p)
	c.polled.drained = n < len(p)
	return n, err
}

func (c *connection) Write(p []byte) (int, error) {
	c.endTurn()
	if c.gatherer != nil {
		return c.gatherer.write(p)
	}
	return c.send(p)
}

// send fails when the client stops reading. Unlike http.Server's WriteTimeout,
// this lets a stream last for as long as it moves.
func (c *connection) send(p []byte) (int, error) {
	now := sinceStart()
	c.movedAt.Store(now)
	sent := 0
	if c.polled.active {
		sent = trySend(c.polled.fd, p)
	}
	if sent == len(p) {
		return sent, nil
	}
	c.extendWriteDeadline(now)
	c.beginWrite(now)
	defer c.endWrite()
	n, err := c.Conn.Write(p[sent:])
	if err != nil && errors.Is(err, os.ErrDeadlineExceeded) && c.ownDeadlineAt.Load() != never {
		c.owner.cutoffs.note(replyNotRead)
	}
	return sent + n, err
}

// extendWriteDeadline lets the deadline lag by a sixteenth, so that few writes move a timer.
func (c *connection) extendWriteDeadline(now int64) {
	timeout := c.owner.bounds.WriteTimeout
	last := c.ownDeadlineAt.Load()
	if timeout > 0 && (last == 0 || now-last > int64(timeout/16)) {
		c.ownDeadlineAt.Store(now)
		_ = c.Conn.SetWriteDeadline(time.Now().Add(timeout))
	}
}

func (c *connection) SetReadDeadline(deadline time.Time) error {
	c.hasReadDeadline.Store(!deadline.IsZero())
	return c.Conn.SetReadDeadline(deadline)
}

// SetWriteDeadline replaces the write time-out until the deadline is cleared.
func (c *connection) SetWriteDeadline(deadline time.Time) error {
	if !deadline.IsZero() {
		c.ownDeadlineAt.Store(never)
	} else if !c.ownDeadlineAt.CompareAndSwap(never, 0) {
		return nil
	}
	return c.Conn.SetWriteDeadline(deadline)
}

func (c *connection) SetDeadline(deadline time.Time) error {
	return errors.Join(c.SetWriteDeadline(deadline), c.SetReadDeadline(deadline))
}

// CloseWrite lets a last reply arrive before the connection is reset.
func (c *connection) CloseWrite() error { return c.Conn.(*net.TCPConn).CloseWrite() }

func (c *connection) Close() error {
	if c.phase.CompareAndSwap(phaseBodyLeft, phaseHTTP) {
		c.linger()
	}
	c.forget()
	return c.Conn.Close()
}

// linger discards the rest of an upload that has been answered. Closing at once would reset
// the connection, and a client that writes before it reads would never see its reply.
func (c *connection) linger() {
	c.idleSince.Store(sinceStart()) // so that it makes way for others
	_ = c.CloseWrite()
	end := time.Now().Add(lingerTime)
	discarded := make([]byte, 8<<10)
	maxBody := c.owner.bounds.MaxBody
	for total := int64(0); maxBody == 0 || total < maxBody; {
		_ = c.Conn.SetReadDeadline(time.Now().Add(min(lingerPause, time.Until(end))))
		n, err := c.Conn.Read(discarded)
		if err != nil {
			return
		}
		total += int64(n)
	}
}

// abort closes the connection from outside, and reports whether it was open. It does
// not wait, as Close would for a request that the front is answering.
func (c *connection) abort() (wasOpen bool) {
	wasOpen = c.forget()
	go func() { _ = c.Conn.Close() }()
	return wasOpen
}

func (c *connection) forget() (wasOpen bool) {
	if c.cancel != nil {
		c.cancel()
	}
	return c.owner.remove(c)
}
