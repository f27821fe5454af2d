package gateway

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// watchAfter is how long a request runs before anything watches for its client
// leaving. Most are over by then, and are spared the cost.
const watchAfter = 50 * time.Millisecond

// A clientReader puts off two things that net/http asks for on every request and
// seldom needs. It moves the read deadline six times: the runtime's timer follows only
// when a read would outlast the deadline. And it reads one byte beside the handler, to
// learn if the client has left: that read starts after watchAfter.
type clientReader struct {
	socket *socket
	turn   sync.Mutex
	// net/http announces a request, and later clears the deadline just before that read.
	announced atomic.Bool

	mu                           sync.Mutex
	wanted, armed                int64 // negative if before the process began, which is how net/http interrupts
	watchIsNext, reading, paused bool
	unpaused                     sync.Cond
	pauseTimer                   *time.Timer
}

func (r *clientReader) init(socket *socket) {
	r.socket, r.wanted, r.armed, r.unpaused.L = socket, never, never, &r.mu
}

func (r *clientReader) read(p []byte) (n int, err error) {
	r.turn.Lock()
	defer r.turn.Unlock()
	for again := true; again; again = r.end(err) {
		if !r.begin() {
			return 0, os.ErrDeadlineExceeded
		}
		n, err = r.socket.Read(p)
	}
	return n, err
}

func (r *clientReader) begin() (inTime bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.watchIsNext {
		r.watchIsNext = false
		r.pause()
	}
	if r.wanted < 0 {
		return false
	}
	if r.reading = true; r.wanted < r.armed || r.armed < 0 {
		r.arm()
	}
	return true
}

// end reports whether an outdated deadline cut the read short.
func (r *clientReader) end(err error) (again bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reading = false
	if err == nil || !errors.Is(err, os.ErrDeadlineExceeded) || r.wanted <= sinceStart() {
		return false
	}
	r.arm()
	return true
}

func (r *clientReader) setDeadline(deadline time.Time) {
	wanted := int64(never)
	if !deadline.IsZero() {
		wanted = int64(deadline.Sub(processStart))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.watchIsNext = wanted == never && r.announced.CompareAndSwap(true, false)
	if r.wanted = wanted; r.reading && wanted < r.armed {
		r.arm()
	} else if r.paused {
		r.unpause()
	}
}

func (r *clientReader) isReadingAgainstDeadline() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.reading && r.wanted != never
}

func (r *clientReader) arm() {
	var deadline time.Time
	if r.armed = r.wanted; r.wanted != never {
		deadline = processStart.Add(time.Duration(r.wanted))
	}
	_ = r.socket.SetReadDeadline(deadline)
}

func (r *clientReader) pause() {
	if r.pauseTimer != nil {
		r.pauseTimer.Reset(watchAfter)
	} else {
		r.pauseTimer = time.AfterFunc(watchAfter, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.unpause()
		})
	}
	r.paused = true
	r.unpaused.Wait()
	r.pauseTimer.Stop()
}

func (r *clientReader) unpause() {
	r.paused = false
	r.unpaused.Signal()
}
