package proxy

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"os"
	"time"

	"github.com/weir/weir/internal/gateway/http1"
	"github.com/weir/weir/internal/gateway/socket"
)

// watchAfter is how long an exchange may run before anything watches for its client
// leaving. Most are over by then, and are spared the cost.
const watchAfter = 50 * time.Millisecond

var errLongHeader = errors.New("the upstream's header is too long")

// exchange sends a request to a plain HTTP/1.1 upstream, and reads the reply, on the caller's own goroutine.
// http.Transport would hand both to other goroutines, which costs more than all of Weir's own work.
func (u *upstream) exchange(f *forward, now time.Duration) error {
	request := f.encode(u)
	for c := u.idle.take(); c != nil; c = u.idle.take() {
		err := c.roundTrip(f, request, now)
		if err == nil {
			return nil
		}
		if errors.Is(err, socket.ErrStale) {
			continue
		}
		// The server may have closed it at the very moment that we sent, or it may have
		// done the work and died. Only a request that changes nothing can go again.
		safe := f.r.Method == http.MethodGet || f.r.Method == http.MethodHead
		replyBegan := c.allowance != maxResponseHeader
		if !safe || replyBegan || isTimeout(err) || f.r.Context.Err() != nil {
			return err
		}
		break
	}
	conn, err := u.dial(f.r.Context, "tcp", u.address)
	if err != nil {
		return err
	}
	c := &upstreamConn{socket: socket.New(conn.(socket.Stream)), owner: u}
	c.reader = bufio.NewReader(readerFunc(c.receive))
	return c.roundTrip(f, request, sinceStart())
}

type readerFunc func([]byte) (int, error)

func (read readerFunc) Read(p []byte) (int, error) { return read(p) }

// An upstreamConn is a connection to an upstream, and the body of its current reply.
type upstreamConn struct {
	socket        *socket.Conn
	owner         *upstream
	reader        *bufio.Reader
	idleSinceReap int
	// watchAt is the socket's read deadline, at which watch is called. It is zero once that has happened.
	watchAt time.Duration
	exchangeState
}

type exchangeState struct {
	ctx          context.Context
	start        time.Duration
	request      []byte // until it is sent
	allowance    int    // of bytes to read
	stopWatching func() bool
	hasHeader    bool
	// The body is parsedBody if net/http has read the header, and otherwise the next bodyLeft bytes.
	parsedBody      io.Reader
	bodyLeft        int64
	flushBeforeWait Client
	spoilt, ended   bool
}

// roundTrip fills f.answer.
func (c *upstreamConn) roundTrip(f *forward, request []byte, now time.Duration) error {
	c.exchangeState = exchangeState{ctx: f.ctx, start: now, request: request, allowance: maxResponseHeader}
	// A busy connection moves its timer now and then, and not for every request.
	patience := min(watchAfter, cmp.Or(c.owner.timeout, watchAfter))
	if c.watchAt < now+patience/2 {
		c.watchAt = now + patience
		_ = c.socket.SetReadDeadline(processStart.Add(c.watchAt))
	}
	err := c.readHeader(f)
	f.sent = f.sent || !errors.Is(err, socket.ErrStale)
	if err != nil {
		_ = c.Close()
		return err
	}
	c.hasHeader = true
	c.allowance = math.MaxInt
	c.spoilt = c.spoilt || f.authenticatesConnection()
	if c.stopWatching != nil {
		_ = c.socket.SetDeadline(time.Time{})
	}
	f.answer.body = c
	if c.ended {
		f.answer.body = http.NoBody
		_ = c.Close()
	}
	return nil
}

// readHeader takes a reply that is in package http1's subset, and whose head has come in one piece.
// net/http reads any other, from its first byte.
func (c *upstreamConn) readHeader(f *forward) error {
	if _, err := c.reader.Peek(1); err != nil {
		return err
	}
	received, _ := c.reader.Peek(c.reader.Buffered())
	head := received[:http1.HeadLength(received)]
	var reply http1.Reply
	reply.Headers = f.answer.headers
	if !reply.Parse(head, f.r.Method) {
		return c.readAnyHeader(f)
	}
	_, _ = c.reader.Discard(len(head))
	f.answer = answer{status: reply.Status, headers: reply.Headers, length: reply.ContentLength}
	c.bodyLeft = reply.BodyLength
	c.ended = reply.BodyLength == 0
	c.spoilt = c.spoilt || reply.Close
	return nil
}

func (c *upstreamConn) readAnyHeader(f *forward) error {
	interim := f.interimRelay()
	for {
		response, err := http.ReadResponse(c.reader, &http.Request{Method: f.r.Method})
		switch {
		case err != nil:
			return err
		case response.StatusCode >= http.StatusOK:
			f.answer.setResponse(response)
			c.parsedBody = response.Body
			c.ended = response.Body == http.NoBody
			c.spoilt = c.spoilt || response.Close
			return nil
		case response.StatusCode < http.StatusContinue || response.StatusCode == http.StatusSwitchingProtocols:
			return errOddStatus
		}
		if err := interim.pass(response.StatusCode, response.Header); err != nil {
			return err
		}
	}
}

// receive fills the reader. Its first call sends the request.
func (c *upstreamConn) receive(p []byte) (int, error) {
	if c.allowance <= 0 {
		return 0, errLongHeader
	}
	if c.flushBeforeWait != nil {
		c.flushBeforeWait.Flush()
	}
	n, err := c.sendAndRead(p)
	if err != nil && c.stopWatching == nil && errors.Is(err, os.ErrDeadlineExceeded) {
		c.watch()
		n, err = c.sendAndRead(p)
	}
	c.allowance -= n
	return n, err
}

func (c *upstreamConn) sendAndRead(p []byte) (n int, err error) {
	if c.request == nil {
		return c.socket.Read(p)
	}
	n, c.request, err = c.socket.Exchange(c.request, p)
	if err != nil || c.request == nil {
		return n, err
	}
	if c.stopWatching == nil {
		c.watch()
	}
	// A failure is left for the read to find: a server may reply early and then close.
	_, err = c.socket.Write(c.request)
	c.request = nil
	c.spoilt = err != nil
	return c.socket.Read(p)
}

// watch ends the exchange if the client leaves, or if the header is not in time.
func (c *upstreamConn) watch() {
	conn := c.socket
	c.stopWatching = context.AfterFunc(c.ctx, func() { _ = conn.Close() })
	c.watchAt = 0
	var deadline time.Time
	if c.owner.timeout > 0 && !c.hasHeader {
		deadline = processStart.Add(c.start + c.owner.timeout)
	}
	_ = conn.SetDeadline(deadline)
}

// holdsWholeBody reports whether the body came with its header, as most do, and so needs no other buffer.
func (c *upstreamConn) holdsWholeBody() bool {
	return c.parsedBody == nil && c.bodyLeft <= int64(c.reader.Buffered())
}

func (c *upstreamConn) writeWholeBody(to io.Writer) error {
	body, _ := c.reader.Peek(int(c.bodyLeft))
	_, err := to.Write(body)
	_, _ = c.reader.Discard(len(body))
	c.ended = true
	return err
}

func (c *upstreamConn) Read(p []byte) (int, error) {
	if c.parsedBody != nil {
		n, err := c.parsedBody.Read(p)
		c.ended = errors.Is(err, io.EOF)
		return n, err
	}
	n, err := c.reader.Read(p[:min(int64(len(p)), c.bodyLeft)])
	c.bodyLeft -= int64(n)
	c.ended = c.bodyLeft == 0
	switch {
	case c.ended:
		return n, io.EOF
	case errors.Is(err, io.EOF):
		return n, io.ErrUnexpectedEOF
	default:
		return n, err
	}
}

// Close ends the exchange, and must be called only once. It never closes the parser's body,
// which would read a stream to its end.
func (c *upstreamConn) Close() error {
	intact := c.stopWatching == nil || c.stopWatching()
	if intact && c.ended && !c.spoilt && c.reader.Buffered() == 0 {
		c.exchangeState = exchangeState{}
		if c.owner.idle.put(c) {
			return nil
		}
	}
	return c.socket.Close()
}
