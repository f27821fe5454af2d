package listener

import (
	"net/http"
	"slices"
	"time"
)

// streamWriter applies the write time-out to HTTP/2, where a client can stall one
// stream while its connection stays lively.
type streamWriter struct {
	http.ResponseWriter
	conn    *connection
	timeout time.Duration
	written int
	isLong  bool
}

// streamBuffer is how much net/http buffers before a write can block.
const streamBuffer = 4 << 10

func (w *streamWriter) Write(p []byte) (int, error) {
	w.written += len(p)
	if w.written > gatherSize {
		w.markLong()
	}
	if w.written > streamBuffer {
		defer w.watch()()
	}
	if w.isLong || len(p) <= streamBuffer {
		return w.ResponseWriter.Write(p)
	}
	return w.writeInSmallFrames(p)
}

// writeInSmallFrames spares memory: for as long as a connection lasts, net/http keeps a buffer for its largest frame.
func (w *streamWriter) writeInSmallFrames(p []byte) (written int, err error) {
	for piece := range slices.Chunk(p, streamBuffer) {
		n, err := w.ResponseWriter.Write(piece)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

func (w *streamWriter) FlushError() error {
	w.markLong()
	defer w.watch()()
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *streamWriter) markLong() {
	if !w.isLong {
		w.isLong = true
		w.conn.longReplies.Add(1)
	}
}

func (w *streamWriter) watch() (stop func()) {
	w.conn.beginWrite(sinceStart())
	if w.timeout == 0 {
		return w.conn.endWrite
	}
	control := http.NewResponseController(w.ResponseWriter)
	deadline := time.Now().Add(w.timeout)
	_ = control.SetWriteDeadline(deadline)
	return func() {
		w.conn.endWrite()
		_ = control.SetWriteDeadline(time.Time{})
		if time.Now().After(deadline) {
			w.conn.owner.cutoffs.note(replyNotRead)
		}
	}
}

func (w *streamWriter) end() {
	if w.isLong {
		w.conn.longReplies.Add(-1)
	}
}

func (w *streamWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
