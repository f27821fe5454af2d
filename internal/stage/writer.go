package stage

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
)

var errHandlerReturned = errors.New("weir: the ResponseWriter was used after its handler had returned")

// A writer tells an outcome's watchers of the reply that a handler writes.
//
// A handler may keep it, so it is never reused. When the handler returns it lets go
// of the outcome and stops writing, as net/http gives its buffers to other requests.
type writer struct {
	inner http.ResponseWriter
	// lateReply, if set, keeps the writer open after the handler until this context ends.
	lateReply context.Context

	// mu makes the handler's return wait for a write that is under way.
	mu        sync.Mutex
	outcome   *Outcome // nil once the handler has returned
	returned  atomic.Bool
	dropsBody bool
}

func (w *writer) Refund() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.outcome != nil {
		w.outcome.refundWatchers()
	}
}

func (w *writer) eachWatcher(visit func(Watcher)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.outcome == nil || w.outcome.headerDone {
		return
	}
	for _, watcher := range w.outcome.watchers {
		visit(watcher)
	}
}

// finishHeader needs the caller to hold mu.
func (w *writer) finishHeader(status int) {
	if w.outcome == nil || w.outcome.headerDone {
		return
	}
	// Some writers, such as one that buffers, swap their map while the handler runs.
	w.outcome.Header.mapped = w.inner.Header()
	w.outcome.BeforeHeader(status)
	w.dropsBody = w.outcome.DropsBody
}

// finish follows a handler that has returned without a panic.
func (w *writer) finish(r *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// A framework around us may still owe the reply: Echo writes errors after its middleware.
	if _, inFramework := w.inner.(unwrapper); inFramework && !w.outcome.headerDone {
		w.lateReply = r.Context()
	}
	w.finishHeader(http.StatusOK)
	w.outcome.End(true)
	w.outcome = nil
	w.returned.Store(true)
}

// close is finish for a handler that has panicked.
func (w *writer) close() {
	if w.returned.Load() {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.outcome = nil
	w.returned.Store(true)
}

func (w *writer) closed() bool {
	return w.returned.Load() && (w.lateReply == nil || w.lateReply.Err() != nil)
}

func (w *writer) Header() http.Header {
	if w.closed() {
		return http.Header{}
	}
	return w.inner.Header()
}

func (w *writer) WriteHeader(status int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed() {
		return
	}
	if status >= http.StatusOK || status == http.StatusSwitchingProtocols {
		w.finishHeader(status)
	}
	w.inner.WriteHeader(status)
}

// body returns where the body goes. The caller holds mu.
func (w *writer) body() (io.Writer, error) {
	if w.closed() {
		return nil, errHandlerReturned
	}
	w.finishHeader(http.StatusOK)
	if w.dropsBody {
		return io.Discard, nil
	}
	if w.outcome != nil && w.outcome.BodyCopy != nil {
		return io.MultiWriter(w.outcome.BodyCopy, w.inner), nil
	}
	return w.inner, nil
}

func (w *writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	body, err := w.body()
	if err != nil {
		return 0, err
	}
	return body.Write(p)
}

// ReadFrom keeps sendfile available to http.ServeContent. Any other reader may
// block, or flush this writer, so it is read without the lock.
func (w *writer) ReadFrom(r io.Reader) (int64, error) {
	if !isPartOfFile(r) {
		return io.Copy(struct{ io.Writer }{w}, r)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	body, err := w.body()
	if err != nil {
		return 0, err
	}
	return io.Copy(body, r)
}

func isPartOfFile(r io.Reader) bool {
	part, isPart := r.(*io.LimitedReader)
	if !isPart {
		return false
	}
	_, isFile := part.R.(*os.File)
	return isFile
}

func (w *writer) FlushError() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, err := w.body(); err != nil {
		return err
	}
	return http.NewResponseController(w.inner).Flush()
}

func (w *writer) Flush() { _ = w.FlushError() }

func (w *writer) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.outcome == nil {
		return nil, nil, errHandlerReturned
	}
	w.finishHeader(http.StatusSwitchingProtocols)
	conn, buffered, err := http.NewResponseController(w.inner).Hijack()
	if err != nil || w.outcome.Meter == nil {
		return conn, buffered, err
	}
	metered := w.outcome.Meter(conn, buffered.Reader)
	return metered, bufio.NewReadWriter(bufio.NewReader(metered), bufio.NewWriter(metered)), nil
}

func (w *writer) Unwrap() http.ResponseWriter {
	if w.closed() {
		return nil
	}
	return w.inner
}
