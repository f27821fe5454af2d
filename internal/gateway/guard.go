package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/problem"
)

// timePerBodyByte asks an upload for 1 KB a second once its first allowance is used.
const timePerBodyByte = time.Millisecond

var tooManyStreams = problem.Problem{Status: http.StatusServiceUnavailable, Detail: "Too many requests are under way. Try again shortly."}.Render()

type connectionKey struct{}

func withConnection(ctx context.Context, conn net.Conn) context.Context {
	c, _ := connectionOf(conn)
	return context.WithValue(ctx, connectionKey{}, c)
}

// guard bounds the number of HTTP/2 streams, and the size and the slowness of bodies.
func guard(bounds config.Server, next http.Handler) http.Handler {
	tooLarge := problem.Problem{Status: http.StatusRequestEntityTooLarge, Detail: fmt.Sprintf("The body may be %d bytes at most.", bounds.MaxBody)}.Render()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor == 1 && r.ContentLength == 0 {
			next.ServeHTTP(w, r)
			return
		}
		conn := r.Context().Value(connectionKey{}).(*connection)
		if r.ProtoMajor == 2 {
			defer conn.owner.closeStream(conn)
			if !conn.owner.openStream(conn) {
				w.Header().Set("Retry-After", "1")
				tooManyStreams.ServeHTTP(w, r)
				return
			}
			w = &streamWriter{ResponseWriter: w, conn: conn, timeout: bounds.WriteTimeout}
		}
		if r.ContentLength == 0 {
			next.ServeHTTP(w, r)
			return
		}
		body := &guardedBody{ReadCloser: r.Body, conn: conn, control: http.NewResponseController(w), timeout: bounds.BodyTimeout, allowance: bounds.BodyTimeout, stream: r.ProtoMajor == 2}
		defer body.detach()
		// net/http reads what a handler leaves of the body, and must not wait for ever.
		body.setDeadline(!body.stream)
		conn.stalledSince.Store(sinceStart())
		if bounds.MaxBody > 0 {
			if r.ContentLength > int64(bounds.MaxBody) {
				w.Header().Set("Connection", "close")
				tooLarge.ServeHTTP(w, r)
				return
			}
			body.ReadCloser = http.MaxBytesReader(w, r.Body, int64(bounds.MaxBody))
		}
		// A copy, because net/http looks at the original's body after the handler.
		guarded := *r
		guarded.Body = body
		next.ServeHTTP(w, &guarded)
	})
}

// A bodyError is the client's fault, not the upstream's.
type bodyError struct{ error }

func (e bodyError) Unwrap() error { return e.error }

func (e bodyError) reply() (status int, detail string) {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](e.error); ok {
		return http.StatusRequestEntityTooLarge, fmt.Sprintf("The body may be %d bytes at most.", tooLarge.Limit)
	}
	if errors.Is(e.error, os.ErrDeadlineExceeded) {
		return http.StatusRequestTimeout, "The body came too slowly."
	}
	return http.StatusBadRequest, "The body could not be read."
}

// guardedBody counts only the time spent waiting for the client.
type guardedBody struct {
	io.ReadCloser
	conn               *connection
	timeout, allowance time.Duration
	// stream means HTTP/2, where a deadline strikes even if nobody is reading.
	stream bool

	mu      sync.Mutex
	control *http.ResponseController // nil once the handler has returned or the body has ended
}

func (b *guardedBody) Read(p []byte) (int, error) {
	b.setDeadline(true)
	start := sinceStart()
	// A client that sends a byte now and then has been stalling all along.
	b.conn.stall(start - int64(b.timeout-b.allowance))
	n, err := b.ReadCloser.Read(p)
	b.conn.resume()
	b.mu.Lock()
	b.allowance = min(b.allowance-time.Duration(sinceStart()-start)+time.Duration(n)*timePerBodyByte, b.timeout)
	b.mu.Unlock()
	if b.stream || errors.Is(err, io.EOF) {
		b.setDeadline(false)
	}
	if err != nil {
		b.detach()
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = bodyError{err}
	}
	return n, err
}

func (b *guardedBody) setDeadline(on bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.control == nil || b.timeout == 0 {
		return
	}
	var deadline time.Time
	if on {
		deadline = time.Now().Add(b.allowance)
	}
	_ = b.control.SetReadDeadline(deadline)
}

// detach is needed because a proxy may go on reading after its handler has returned.
func (b *guardedBody) detach() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.control = nil
}

// streamWriter applies the write time-out to HTTP/2, where a client can stall one
// stream while its connection stays lively.
type streamWriter struct {
	http.ResponseWriter
	conn    *connection
	timeout time.Duration
	written int
}

// streamBuffer is how much net/http buffers before a write can block.
const streamBuffer = 4 << 10

func (w *streamWriter) Write(p []byte) (int, error) {
	if w.written += len(p); w.written > streamBuffer {
		defer w.watch()()
	}
	return w.ResponseWriter.Write(p)
}

func (w *streamWriter) FlushError() error {
	defer w.watch()()
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *streamWriter) watch() (stop func()) {
	if w.conn.stall(sinceStart()); w.timeout == 0 {
		return w.conn.resume
	}
	control := http.NewResponseController(w.ResponseWriter)
	_ = control.SetWriteDeadline(time.Now().Add(w.timeout))
	return func() {
		w.conn.resume()
		_ = control.SetWriteDeadline(time.Time{})
	}
}

func (w *streamWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
