package proxy

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/stage"
)

const (
	// continueTimeout is how long an upstream has to answer "Expect: 100-continue" before the body comes anyway.
	continueTimeout = time.Second
	uploadBuffer    = 16 << 10
)

// expectsContinue is false over HTTP/2, where net/http deals with the header and removes it.
func expectsContinue(r *stage.Request) bool { return r.ContentLength != 0 && r.Header.Has("Expect") }

// An upload is a body that is still arriving, as an http.Transport sees it. When the upstream has
// answered, the transport closes the body and waits for its read to return. A pipe makes that
// happen at once, even if the client has fallen silent.
type upload struct {
	*io.PipeReader
	start   func()
	invited chan struct{}
	// ended means that the client has sent all of it.
	ended atomic.Bool

	// An upload is counted in its bulkhead from its end until the reply. Before that, it waits for
	// its client, and slow clients must not be able to fill the bulkhead.
	mu       sync.Mutex
	bulkhead *bulkhead // nil once the wait is over
	counted  bool
}

func newUpload(r *stage.Request, bulkhead *bulkhead) *upload {
	body := r.HTTP.Body
	reader, writer := io.Pipe()
	u := &upload{PipeReader: reader, bulkhead: bulkhead}
	if expectsContinue(r) {
		u.invited = make(chan struct{}, 1)
	}
	// Nothing is read until there is a connection, so another upstream can still be tried.
	u.start = sync.OnceFunc(func() { go u.pump(writer, body) })
	return u
}

func (u *upload) Read(p []byte) (int, error) {
	u.start()
	return u.PipeReader.Read(p)
}

// invite passes on the upstream's 100 Continue: the first read makes net/http send the client its own.
func (u *upload) invite() {
	select {
	case u.invited <- struct{}{}:
	default:
	}
}

func (u *upload) pump(to *io.PipeWriter, body io.Reader) {
	if u.invited != nil {
		select {
		case <-u.invited:
		case <-time.After(continueTimeout):
		}
	}
	_, err := io.CopyBuffer(to, readerFunc(func(p []byte) (int, error) {
		n, err := body.Read(p)
		u.ended.Store(errors.Is(err, io.EOF))
		return n, err
	}), make([]byte, uploadBuffer))
	u.beginWait()
	_ = to.CloseWithError(err)
}

func (u *upload) beginWait() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.bulkhead != nil {
		u.bulkhead.add(1)
		u.counted = true
	}
}

func (u *upload) endWait() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.counted {
		u.bulkhead.add(-1)
	}
	u.bulkhead = nil
}
