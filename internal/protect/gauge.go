package protect

import (
	"context"
	"sync"
	"time"

	"github.com/weir/weir/internal/stage"
)

const (
	tuningWindow = 5 * time.Second
	// A window stays open until it has this many replies, and one bad reply is never enough.
	tuningReplies = 10
	slowShare     = 0.1
	// An upstream is stuck when this many requests have begun since its last reply, and that was long ago.
	stuckRequests = 10
	stuckAfter    = 5 * time.Second
)

// Tuning says when an upstream is suffering, in the operator's own figures.
type Tuning struct {
	// Latency is what nine replies in ten should start within.
	Latency time.Duration
	// Errors is the share of replies that may have a 5xx status.
	Errors float64
}

// A Gauge is a stage that times the replies to a waiting room's visitors, and holds no request back.
// It must come after the limits, whose delays and refusals are not the upstream's.
type Gauge struct {
	born   time.Time
	tuning *Tuning
	strain func()

	mu     sync.Mutex
	pacer  pacer
	window window
	// inFlight counts the requests being timed. unanswered have begun since the last reply, the first at silentSince.
	inFlight, unanswered int
	silentSince          time.Duration
}

// A window counts replies against a Tuning.
type window struct {
	since                 time.Duration
	replies, slow, failed float64
}

// NewGauge returns a gauge. If tuning is not nil, strain is called after each window that breaks it.
func NewGauge(tuning *Tuning, strain func()) *Gauge {
	return &Gauge{born: time.Now(), tuning: tuning, strain: strain}
}

// Pace returns the rate of admission, in people a second, that should follow the current one. Every
// node calls it once a second. holding means that people are waiting, and only because of the rate.
func (g *Gauge) Pace(now time.Time, current float64, holding bool) float64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	at := now.Sub(g.born)
	isStuck := min(g.unanswered, g.inFlight) >= stuckRequests && at-g.silentSince > max(stuckAfter, 2*g.pacer.span)
	return g.pacer.next(at, current, holding, isStuck)
}

// Status has only InFlight, Latency and Baseline.
func (g *Gauge) Status() Status {
	g.mu.Lock()
	defer g.mu.Unlock()
	return Status{InFlight: g.inFlight, Latency: g.pacer.last.latency, Baseline: g.pacer.last.baseline()}
}

// NeedsHTTP is always false.
func (g *Gauge) NeedsHTTP(*stage.Request) bool { return false }

// Decide times a request from the end of its body: a slow phone is not a slow upstream.
func (g *Gauge) Decide(r *stage.Request, out *stage.Outcome) {
	t := &timing{gauge: g, context: r.Context, kind: kindOf(r.Method, r.URL.Path)}
	if r.HTTP != nil && r.ContentLength != 0 && r.HTTP.Body != nil {
		watchUpload(r, t.start)
	} else {
		t.start()
	}
	out.Watch(t)
}

// count judges a reply by the tuning. Windows are spans of the times at which requests were sent on.
func (g *Gauge) count(t *timing, isSlow, hasFailed bool) {
	g.mu.Lock()
	w := &g.window
	if !t.counted {
		w.add(t.began, isSlow, hasFailed)
	}
	t.counted = true
	isSuffering := false
	if w.replies >= tuningReplies && t.began-w.since >= tuningWindow {
		isSuffering = w.slow > max(slowShare*w.replies, 1) || w.failed > max(g.tuning.Errors*w.replies, 1)
		*w = window{since: t.began}
	}
	g.mu.Unlock()
	if isSuffering {
		g.strain()
	}
}

func (w *window) add(began time.Duration, isSlow, hasFailed bool) {
	if *w == (window{}) {
		w.since = began
	}
	w.replies++
	if isSlow {
		w.slow++
	}
	if hasFailed {
		w.failed++
	}
}

// A timing watches one reply. Its gauge's lock guards what start sets.
type timing struct {
	gauge   *Gauge
	context context.Context
	kind    kindID

	began                     time.Duration
	concurrency               int
	started, stopped, counted bool
	// late counts the request as slow the moment that it is, as an upstream that hangs would look healthy.
	late *time.Timer
}

func (t *timing) start() {
	g := t.gauge
	g.mu.Lock()
	defer g.mu.Unlock()
	if t.stopped {
		return
	}
	t.started = true
	t.began = time.Since(g.born)
	g.inFlight++
	t.concurrency = g.inFlight
	if g.unanswered == 0 {
		g.silentSince = t.began
	}
	g.unanswered++
	if g.tuning != nil {
		t.late = time.AfterFunc(g.tuning.Latency, func() { g.count(t, true, false) })
	}
}

// stop ends the timing. Only its first call counts.
func (t *timing) stop(how ending) {
	g := t.gauge
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Since(g.born)
	if !t.started && !t.stopped {
		t.began = now
	}
	isTimed := t.started && !t.stopped
	t.stopped = true
	if !isTimed {
		return
	}
	g.inFlight--
	if t.late != nil {
		t.late.Stop()
	}
	if how != abandoned {
		g.unanswered = 0
	}
	s := sample{kind: t.kind, latency: now - t.began, concurrency: t.concurrency}
	s.failed, s.abandoned = how == failed, how == abandoned
	leftEarly := how == abandoned && s.latency < g.pacer.kinds[t.kind].usual
	if how != unmeasured && !leftEarly {
		g.pacer.observe(now, s)
	}
}

func (t *timing) Refund() {}

func (t *timing) BeforeHeader(status int, header *stage.Header) {
	how, isRejection := endingOf(t.context, status, header)
	if isRejection {
		t.kind = t.kind.rejected()
	}
	t.stop(how)
	if t.gauge.tuning != nil && (how == succeeded || how == failed) {
		t.gauge.count(t, false, how == failed)
	}
}

func (t *timing) End(bool) { t.stop(unmeasured) }
