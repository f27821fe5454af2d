package protect

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/reply"
)

// shortestUploadGrace is the least time that an upload keeps its slot.
const shortestUploadGrace = 10 * time.Millisecond

// A visit is a request's time with a guard, and the watcher of its reply.
type visit struct {
	request
	guard   *Guard
	context context.Context
	// unsent means that the request never reached the upstream.
	unsent, finished bool
	upload           *upload

	woken chan struct{}
	timer *time.Timer
}

func (g *Guard) newVisit() *visit {
	if v, isKept := g.visits.Get().(*visit); isKept {
		return v
	}
	v := &visit{guard: g, woken: make(chan struct{}, 1)}
	v.wake = func() { v.woken <- struct{}{} }
	return v
}

func (v *visit) recycle() {
	if v.upload != nil {
		return // its body may still be read
	}
	if len(v.woken) > 0 {
		<-v.woken
	}
	*v = visit{request: request{wake: v.wake}, guard: v.guard, woken: v.woken, timer: v.timer}
	v.guard.visits.Put(v)
}

// sleep lasts until the gate decides, the client leaves or the time is up.
func (v *visit) sleep(longest time.Duration) {
	if v.timer == nil {
		v.timer = time.NewTimer(longest)
	} else {
		v.timer.Reset(longest)
	}
	defer v.timer.Stop()
	select {
	case <-v.woken:
	case <-v.context.Done():
	case <-v.timer.C:
	}
}

// followUpload lets a request keep its slot for as long as a usual one would, so that posing as an
// upload gains nothing. It takes a slot again, and is timed, once its body has arrived.
func (v *visit) followUpload(r *stage.Request) {
	g := v.guard
	var grace time.Duration
	g.change(func(time.Duration) { grace = max(g.gate.last.latency, shortestUploadGrace) })
	v.upload = watchUpload(r, func() {
		g.change(func(now time.Duration) { g.gate.restart(now, &v.request) })
	})
	v.timer = time.AfterFunc(grace, func() {
		g.change(func(now time.Duration) {
			if !v.upload.hasEnded() {
				g.gate.pause(now, &v.request)
			}
		})
	})
}

func (v *visit) Refund() { v.unsent = true }

func (v *visit) BeforeHeader(status int, header *stage.Header) {
	how, isRejection := endingOf(v.context, status, header)
	if v.unsent && status != http.StatusGatewayTimeout {
		how = unmeasured // an upstream that is down is not overloaded
	}
	if isRejection {
		v.kind = v.kind.rejected()
	}
	v.finish(how)
}

func (v *visit) End(bool) {
	if !v.finished {
		v.finish(failed) // the handler has panicked
	}
	v.recycle()
}

func (v *visit) finish(how ending) {
	v.finished = true
	if v.upload != nil {
		v.timer.Stop()
		if !v.upload.hasEnded() {
			how = unmeasured
		}
	}
	g := v.guard
	now := g.now()
	g.mu.Lock()
	linger := g.gate.finish(now, &v.request, how)
	g.mu.Unlock()
	if linger > 0 {
		time.AfterFunc(linger, func() { g.change(g.gate.release) })
	}
}

// endingOf reads a reply's status. A rejection is a 4xx, which is the client's fault.
func endingOf(request context.Context, status int, header *stage.Header) (how ending, isRejection bool) {
	if equivalent, found := reply.GRPCStatus(header); found {
		status = equivalent
	}
	switch {
	case request.Err() != nil:
		return abandoned, false
	case status == http.StatusTooManyRequests:
		return unmeasured, true
	case status >= http.StatusInternalServerError:
		return failed, false
	}
	return succeeded, status >= http.StatusBadRequest
}

var grpcTimeUnits = map[byte]time.Duration{
	'H': time.Hour, 'M': time.Minute, 'S': time.Second, 'm': time.Millisecond, 'u': time.Microsecond, 'n': time.Nanosecond,
}

// timeoutOf returns how long the client will wait, if its context or a gRPC call says so.
func timeoutOf(r *stage.Request) (timeout time.Duration, known bool) {
	if deadline, found := r.Context.Deadline(); found {
		return time.Until(deadline), true
	}
	text := r.Header.Get("Grpc-Timeout")
	if text == "" {
		return 0, false
	}
	unit := grpcTimeUnits[text[len(text)-1]]
	count, err := strconv.ParseUint(text[:len(text)-1], 10, 32)
	if err != nil || unit == 0 || count > uint64(time.Hour/unit) {
		return 0, false
	}
	return time.Duration(count) * unit, true
}
