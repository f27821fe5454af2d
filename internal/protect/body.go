package protect

import (
	"bytes"
	"errors"
	"io"
	"sync/atomic"

	"github.com/weir/weir/internal/stage"
)

// smallBody is the largest body that is read before its request asks for a slot.
const smallBody = 64 << 10

// readAhead reads a small body, so that a slow phone holds no slot while it sends a form. Only then
// does net/http notice a client that leaves. It reports whether a body is still to come.
func readAhead(r *stage.Request) (isUploading bool) {
	if r.HTTP == nil || r.ContentLength == 0 || r.HTTP.Body == nil {
		return false
	}
	if r.ContentLength < 0 || r.ContentLength > smallBody || r.Header.Has("Expect") {
		return true
	}
	body := &readBody{rest: r.HTTP.Body}
	_, body.err = body.read.ReadFrom(io.LimitReader(body.rest, smallBody+1))
	replaceBody(r, body)
	return false
}

func replaceBody(r *stage.Request, body io.ReadCloser) {
	replaced := *r.HTTP
	replaced.Body = body
	r.SetHTTP(&replaced)
}

// A readBody gives what has been read ahead, and then the error that ended that or whatever remains.
// Something remains if a middleware has unpacked the body and left its length as it was.
type readBody struct {
	read bytes.Buffer
	err  error
	rest io.ReadCloser
}

func (b *readBody) Read(p []byte) (int, error) {
	switch {
	case b.read.Len() > 0:
		return b.read.Read(p)
	case b.err != nil:
		return 0, b.err
	}
	return b.rest.Read(p)
}

func (b *readBody) Close() error { return b.rest.Close() }

// An upload is a body that tells when all of it has been read.
type upload struct {
	io.ReadCloser
	onEnd func()
	ended atomic.Bool
}

func watchUpload(r *stage.Request, onEnd func()) *upload {
	u := &upload{ReadCloser: r.HTTP.Body, onEnd: onEnd}
	replaceBody(r, u)
	return u
}

func (u *upload) Read(p []byte) (int, error) {
	n, err := u.ReadCloser.Read(p)
	if errors.Is(err, io.EOF) && !u.ended.Swap(true) {
		u.onEnd()
	}
	return n, err
}

func (u *upload) hasEnded() bool { return u.ended.Load() }
