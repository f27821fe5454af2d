package gateway

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"os"
	"slices"
	"sync"
	"time"
)

const maxInterimReplies = 16

// inlineTransport sends simple requests on the caller's own goroutine, with
// net/http's writer and parser. http.Transport hands each request to two other
// goroutines, which costs more than all of Weir's own work.
type inlineTransport struct {
	dial    func(context.Context) (net.Conn, error)
	timeout time.Duration

	mu     sync.Mutex
	idle   []*inlineConn // oldest first
	reaper *time.Timer
	closed bool
}

// suitsInline chooses requests that have nothing to stream and are safe to send
// again if a pooled connection turns out to be dead.
func suitsInline(r *http.Request) bool {
	return canProbeIdle && r.Body == nil && (r.Method == http.MethodGet || r.Method == http.MethodHead) && r.Header["Upgrade"] == nil
}

type inlineConn struct {
	net.Conn
	owner     *inlineTransport
	limited   io.LimitedReader
	reader    *bufio.Reader
	writer    *bufio.Writer
	probe     idleProbe
	interrupt func()
	idleSince int64
}

func (t *inlineTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if c := t.takeIdle(); c != nil {
		response, err := c.roundTrip(r)
		// The server may have closed it at the very moment that we sent.
		if err == nil || c.limited.N != maxResponseHeader || errors.Is(err, os.ErrDeadlineExceeded) || r.Context().Err() != nil {
			return response, err
		}
	}
	conn, err := t.dial(r.Context())
	if err != nil {
		return nil, err
	}
	c := &inlineConn{Conn: conn, owner: t, limited: io.LimitedReader{R: conn}, writer: bufio.NewWriter(conn)}
	c.reader, c.interrupt = bufio.NewReader(&c.limited), func() { _ = conn.Close() }
	c.probe.init(conn)
	return c.roundTrip(r)
}

func (c *inlineConn) roundTrip(r *http.Request) (*http.Response, error) {
	stopWatching := context.AfterFunc(r.Context(), c.interrupt)
	response, err := c.exchange(r)
	if err != nil {
		stopWatching()
		_ = c.Close()
		return nil, err
	}
	body := &inlineBody{conn: c, source: response.Body, ctx: r.Context(), stopWatching: stopWatching, reusable: !response.Close}
	if response.Body == http.NoBody {
		body.finish(true)
	} else {
		response.Body = body
	}
	return response, nil
}

func (c *inlineConn) exchange(r *http.Request) (*http.Response, error) {
	c.limited.N = maxResponseHeader
	if c.owner.timeout > 0 {
		_ = c.SetReadDeadline(time.Now().Add(c.owner.timeout))
	}
	if err := r.Write(c.writer); err != nil {
		return nil, err
	}
	if err := c.writer.Flush(); err != nil {
		return nil, err
	}
	for range maxInterimReplies {
		response, err := http.ReadResponse(c.reader, r)
		switch {
		case err != nil:
			return nil, err
		case response.StatusCode < http.StatusContinue || response.StatusCode == http.StatusSwitchingProtocols:
			return nil, errors.New("the upstream sent a status that does not answer the request")
		case response.StatusCode >= http.StatusOK:
			c.limited.N = math.MaxInt64
			return response, c.SetReadDeadline(time.Time{})
		}
		if trace := httptrace.ContextClientTrace(r.Context()); trace != nil && trace.Got1xxResponse != nil {
			if err := trace.Got1xxResponse(response.StatusCode, textproto.MIMEHeader(response.Header)); err != nil {
				return nil, err
			}
		}
	}
	return nil, errors.New("the upstream sent too many interim replies")
}

// inlineBody frees its connection when it ends. It never closes its source, which
// would read a stream to its end.
type inlineBody struct {
	conn         *inlineConn
	source       io.Reader
	ctx          context.Context
	stopWatching func() bool
	reusable     bool
	err          error
}

func (b *inlineBody) Read(p []byte) (n int, err error) {
	if b.conn == nil {
		return 0, b.err
	}
	if n, b.err = b.source.Read(p); b.err != nil {
		complete := errors.Is(b.err, io.EOF)
		if b.finish(complete); !complete && b.ctx.Err() != nil {
			b.err = b.ctx.Err()
		}
	}
	return n, b.err
}

func (b *inlineBody) Close() error {
	if b.conn != nil {
		b.finish(false)
		b.err = http.ErrBodyReadAfterClose
	}
	return nil
}

func (b *inlineBody) finish(complete bool) {
	c := b.conn
	b.conn = nil
	if !b.stopWatching() || !complete || !b.reusable || c.reader.Buffered() > 0 || !c.owner.putIdle(c) {
		_ = c.Close()
	}
}

// takeIdle skips a connection that was closed, or written to, while it was idle:
// those bytes would be taken for the next client's reply.
func (t *inlineTransport) takeIdle() *inlineConn {
	for {
		t.mu.Lock()
		last := len(t.idle) - 1
		if last < 0 {
			t.mu.Unlock()
			return nil
		}
		c := t.idle[last]
		t.idle[last], t.idle = nil, t.idle[:last]
		t.mu.Unlock()
		if c.probe.silent() {
			return c
		}
		_ = c.Close()
	}
}

func (t *inlineTransport) putIdle(c *inlineConn) bool {
	c.idleSince = sinceStart()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed || len(t.idle) >= maxIdleConnections {
		return false
	}
	if t.idle = append(t.idle, c); t.reaper == nil {
		t.reaper = time.AfterFunc(idleConnectionTime/4, t.reap)
	}
	return true
}

func (t *inlineTransport) reap() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.idle = slices.DeleteFunc(t.idle, func(c *inlineConn) bool {
		stale := t.closed || sinceStart()-c.idleSince > int64(idleConnectionTime)
		if stale {
			_ = c.Close()
		}
		return stale
	})
	if t.reaper = nil; len(t.idle) > 0 {
		t.reaper = time.AfterFunc(idleConnectionTime/4, t.reap)
	}
}

func (t *inlineTransport) close() {
	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()
	t.reap()
}
