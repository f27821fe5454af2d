package stage

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"slices"
	"time"
)

// maxKeptBuffer bounds the memory that an idle Outcome holds.
const maxKeptBuffer = 64 << 10

// An Action is what is to be done with a request.
type Action uint8

const (
	// Pass sends the request on, to the next stage or the upstream.
	Pass Action = iota
	// Wait holds the request for Delay, and then calls Resume.
	Wait
	// Reply answers with Status, Header and Body.
	Reply
	// Serve has a net/http handler answer.
	Serve
	// HandOver means that the request needs net/http, and that nothing has been charged.
	HandOver
)

// An Outcome is what the stages have decided about one request. Each adds to it in turn.
//
// Whoever carries it out calls BeforeHeader once the final status is known, whether from
// a stage or the upstream, then End when the reply is over, and Reset before the next request.
type Outcome struct {
	Action Action
	// Header is the reply's, whoever writes it. The upstream's fields are added to it.
	Header Header
	Status int
	// Body must not be changed, as many replies may share it.
	Body  []byte
	Delay time.Duration
	// Upstream, if set, answers a request that has passed.
	Upstream Upstream

	// These three are only for a request that net/http serves. DropsBody discards the reply's body, and
	// BodyCopy is written a copy of it. Meter wraps a hijacked connection, given the bytes read ahead.
	DropsBody bool
	BodyCopy  io.Writer
	Meter     func(net.Conn, *bufio.Reader) net.Conn

	// Buffer is memory in which to build a Body: append to Buffer[:0], and store the result here.
	Buffer []byte
	// Texts makes the values of fields.
	Texts

	resume     Func
	handler    http.Handler
	watchers   []Watcher
	headerDone bool
	refunded   bool
	// writer is the one that the reply will go to, under net/http.
	writer http.ResponseWriter
}

// A Watcher is what a stage that passes a request wants done as the reply goes out.
// Watchers are called in the reverse of the stages' order, and never at the same time.
type Watcher interface {
	// Refund gives back what the request was charged, for a failure that is not the
	// client's. It is called at most once, and only before BeforeHeader.
	Refund()
	// BeforeHeader is called once, just before the final header leaves, and may change it.
	// It is not called if the handler panics first.
	BeforeHeader(status int, header *Header)
	// End is always called, last. completed is false if the reply was broken off.
	End(completed bool)
}

// Reply answers the request. Content-Length is not the stage's to set.
func (out *Outcome) Reply(status int, body []byte) {
	out.Action = Reply
	out.Status = status
	out.Body = body
}

// Serve has a handler answer the request, which must have come through net/http.
func (out *Outcome) Serve(handler http.Handler) {
	out.Action = Serve
	out.handler = handler
}

// Wait holds the request, and then has resume decide. If the client leaves, resume is
// called early and finds the request's context ended.
func (out *Outcome) Wait(delay time.Duration, resume Func) {
	out.Action = Wait
	out.Delay = delay
	out.resume = resume
}

// Resume ends a Wait.
func (out *Outcome) Resume(r *Request) {
	out.Action = Pass
	out.resume(r, out)
}

// Watch adds a watcher of the reply.
func (out *Outcome) Watch(watcher Watcher) { out.watchers = append(out.watchers, watcher) }

// Refund gives back what the stages so far have charged, and any middleware around them.
func (out *Outcome) Refund() {
	out.refundWatchers()
	Refund(out.writer)
}

func (out *Outcome) refundWatchers() {
	if out.headerDone || out.refunded {
		return
	}
	out.refunded = true
	for _, watcher := range slices.Backward(out.watchers) {
		watcher.Refund()
	}
}

// BeforeHeader tells the watchers the final status. Only the first call counts. It comes
// before the reply leaves, so that a refund has landed when the client next asks.
func (out *Outcome) BeforeHeader(status int) {
	if out.headerDone {
		return
	}
	out.headerDone = true
	for _, watcher := range slices.Backward(out.watchers) {
		watcher.BeforeHeader(status, &out.Header)
	}
}

// End tells the watchers that the reply is over, and forgets them.
func (out *Outcome) End(completed bool) {
	for i, watcher := range slices.Backward(out.watchers) {
		out.watchers[i] = nil
		watcher.End(completed)
	}
	out.watchers = out.watchers[:0]
}

// Reset readies an outcome that has ended for another request, and keeps its memory.
func (out *Outcome) Reset() {
	out.Action = Pass
	out.Header.Reset()
	out.Status = 0
	out.Body = nil
	out.Delay = 0
	out.Upstream = nil
	out.DropsBody = false
	out.BodyCopy = nil
	out.Meter = nil
	out.resume = nil
	out.handler = nil
	out.headerDone = false
	out.refunded = false
	out.writer = nil
	if cap(out.Buffer) > maxKeptBuffer {
		out.Buffer = nil
	}
}
