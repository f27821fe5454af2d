package listener

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
	"time"
)

// timePerBodyByte asks an upload for 1 KB a second once its first allowance is used.
const timePerBodyByte = time.Millisecond

// longAgo, as a deadline, interrupts a read.
var longAgo = time.Unix(1, 0)

// A BodyError is a failure to read a request's body. It is the client's fault, not the upstream's.
type BodyError struct{ error }

func (e BodyError) Unwrap() error { return e.error }

// Reply says what to tell the client.
func (e BodyError) Reply() (status int, detail string) {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](e.error); ok {
		return http.StatusRequestEntityTooLarge, tooLargeDetail(tooLarge.Limit)
	}
	if errors.Is(e.error, os.ErrDeadlineExceeded) {
		return http.StatusRequestTimeout, "The body came too slowly."
	}
	return http.StatusBadRequest, "The body could not be read."
}

func tooLargeDetail(limit int64) string {
	return fmt.Sprintf("The body may be %d bytes at most.", limit)
}

// A guardedBody bounds a body's size, and the time spent waiting for it. Any goroutine may read it.
type guardedBody struct {
	io.ReadCloser
	conn    *connection
	timeout time.Duration
	maxSize int64
	// stream means HTTP/2, where a deadline ends the stream even if nobody is reading.
	stream bool
	// call is nil unless the request claims to be gRPC.
	call *GRPCCall

	reading   sync.Mutex
	allowance time.Duration
	size      int64
	err       error

	mu      sync.Mutex
	control *http.ResponseController // nil once the handler has returned
}

func newGuardedBody(w http.ResponseWriter, r *http.Request, conn *connection, bounds Bounds) *guardedBody {
	b := &guardedBody{
		ReadCloser: r.Body,
		conn:       conn,
		timeout:    bounds.BodyTimeout,
		maxSize:    bounds.MaxBody,
		stream:     r.ProtoMajor == 2,
		allowance:  bounds.BodyTimeout,
		control:    http.NewResponseController(w),
	}
	// net/http reads what a handler leaves of the body, and must not wait for ever.
	if !b.stream && b.timeout > 0 {
		b.setDeadline(time.Now().Add(b.timeout))
	}
	conn.stalledSince.Store(sinceStart())
	return b
}

func (b *guardedBody) Read(p []byte) (int, error) {
	b.reading.Lock()
	defer b.reading.Unlock()
	if b.err != nil {
		return 0, b.err
	}
	start := sinceStart()
	// A client that sends a byte now and then has been stalling all along.
	b.conn.beginBodyRead(start - int64(b.timeout-b.allowance))
	n, err := b.readInTime(p)
	b.conn.endBodyRead()
	waited := time.Duration(sinceStart() - start)
	earned := time.Duration(n) * timePerBodyByte
	b.allowance = min(b.allowance-waited+earned, b.timeout)
	if b.call.isConfirmed() {
		b.allowance = b.timeout
	}
	b.size += int64(n)
	if b.maxSize > 0 && b.size > b.maxSize && !b.call.isConfirmedOnProbing() {
		n -= int(b.size - b.maxSize)
		err = &http.MaxBytesError{Limit: b.maxSize}
		b.conn.owner.cutoffs.note(bodyTooLarge)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) && !b.hasEnded() {
		b.conn.owner.cutoffs.note(bodyTooSlow)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = BodyError{err}
	}
	b.err = err
	return n, err
}

func (b *guardedBody) readInTime(p []byte) (int, error) {
	if b.timeout == 0 {
		return b.ReadCloser.Read(p)
	}
	if b.stream || b.call != nil {
		// A stream's deadline is dear to move, and cannot be taken back once it has expired.
		timer := time.AfterFunc(b.allowance, func() {
			if !b.call.isConfirmedOnProbing() {
				b.setDeadline(longAgo)
			}
		})
		defer timer.Stop()
		return b.ReadCloser.Read(p)
	}
	b.setDeadline(time.Now().Add(b.allowance))
	n, err := b.ReadCloser.Read(p)
	if errors.Is(err, io.EOF) {
		b.setDeadline(time.Time{})
	}
	return n, err
}

func (b *guardedBody) setDeadline(deadline time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.control != nil {
		_ = b.control.SetReadDeadline(deadline)
	}
}

func (b *guardedBody) hasEnded() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.control == nil
}

// end interrupts a read that is under way, and refuses later ones. Once the handler has
// returned, net/http may hand the connection's buffers to another client.
func (b *guardedBody) end() {
	b.mu.Lock()
	control := b.control
	b.control = nil
	b.mu.Unlock()
	stillSending := true
	if b.reading.TryLock() {
		stillSending = !errors.Is(b.err, io.EOF) && !errors.Is(b.err, os.ErrDeadlineExceeded)
	} else {
		_ = control.SetReadDeadline(longAgo)
		b.reading.Lock()
	}
	defer b.reading.Unlock()
	b.err = http.ErrBodyReadAfterClose
	if stillSending && !b.stream {
		b.conn.phase.Store(phaseBodyLeft)
	}
}
