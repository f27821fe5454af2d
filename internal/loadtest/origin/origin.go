// Package origin is a small origin that fails as ordinary sites do: it has few
// workers, slows down as its backlog grows, and goes on working for visitors who
// have left. It waits instead of computing, so it can share a machine with its crowd.
package origin

import (
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

const welcome = `<!doctype html><html lang="en"><title>Welcome</title>` +
	`<main><h1>Welcome</h1><p>The site served you.</p></main></html>`

// Options size an Origin.
type Options struct {
	// Capacity is the requests a second that it serves at its best, on Workers workers.
	Capacity float64
	Workers  int
	// Backlog is how many may wait for a worker. Any more get 503.
	Backlog int
	// Slowdown is how many times longer a request takes when the backlog is full.
	// Below 1, it never slows.
	Slowdown float64
}

// Counts are the requests so far.
type Counts struct {
	Served int64 `json:"served"`
	// Wasted were finished after their sender had left.
	Wasted  int64 `json:"wasted"`
	Refused int64 `json:"refused"`
	// Waiting is the backlog now.
	Waiting int64 `json:"waiting"`
}

// An Origin answers every path alike.
type Origin struct {
	options                          Options
	workers                          chan struct{}
	halved                           atomic.Bool
	served, wasted, refused, waiting atomic.Int64
}

// New returns an idle origin.
func New(options Options) *Origin {
	return &Origin{options: options, workers: make(chan struct{}, options.Workers)}
}

func (o *Origin) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !o.awaitWorker() {
		o.refused.Add(1)
		http.Error(w, "The site is overloaded.", http.StatusServiceUnavailable)
		return
	}
	fullness := float64(o.waiting.Load()) / float64(max(o.options.Backlog, 1))
	seconds := float64(o.options.Workers) / o.options.Capacity * (1 + max(o.options.Slowdown-1, 0)*fullness)
	if o.halved.Load() {
		seconds *= 2
	}
	time.Sleep(time.Duration(seconds * float64(time.Second)))
	<-o.workers
	if r.Context().Err() != nil {
		o.wasted.Add(1)
		return
	}
	o.served.Add(1)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = io.WriteString(w, welcome)
}

func (o *Origin) awaitWorker() bool {
	select {
	case o.workers <- struct{}{}:
		return true
	default:
	}
	defer o.waiting.Add(-1)
	if o.waiting.Add(1) > int64(o.options.Backlog) {
		return false
	}
	o.workers <- struct{}{}
	return true
}

// Halve makes every request take twice as long, as when a database slows, or undoes that.
func (o *Origin) Halve(halved bool) { o.halved.Store(halved) }

// Counts returns the figures so far.
func (o *Origin) Counts() Counts {
	return Counts{Served: o.served.Load(), Wasted: o.wasted.Load(), Refused: o.refused.Load(), Waiting: o.waiting.Load()}
}
