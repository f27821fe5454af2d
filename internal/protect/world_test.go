package protect

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"time"
)

// hop is the time from a gate to its origin.
const hop = 100 * time.Microsecond

// A world is gates, an origin and clients, in virtual time. It drives a gate as a Guard does.
type world struct {
	clock
	gates    []*gate
	origin   origin
	workload workload
	// patience is how long clients wait for a reply.
	patience  time.Duration
	strangers int
	tally     tally
	// onReply, if set, gets what a gauge in front of the gate would see. inFlight is that gauge's.
	onReply  func(*gate, sample)
	inFlight map[*gate]int
}

// A tally counts what has happened since measure last began.
type tally struct {
	sent, served, refused, failed, wasted map[string]int
	// latencies are the origin's own.
	latencies []time.Duration
	// work is what the served requests would take an idle origin, and usualWork the mean for one request.
	work, usualWork time.Duration
	seconds         float64
}

// perSecond weighs each request by its work, so that a lucky run of cheap ones does not count for more.
func (t tally) perSecond() float64 { return float64(t.work) / float64(t.usualWork) / t.seconds }

func total(counts map[string]int) (sum int) {
	for _, count := range counts {
		sum += count
	}
	return sum
}

func p99(latencies []time.Duration) time.Duration {
	if len(latencies) == 0 {
		return 0
	}
	slices.Sort(latencies)
	return latencies[len(latencies)*99/100]
}

func newWorld(seed uint64, nodes int, o origin, load workload) *world {
	w := &world{origin: o, workload: load, patience: 3 * time.Second, inFlight: map[*gate]int{}}
	w.random = rand.New(rand.NewPCG(seed, 1))
	epoch := time.Duration(w.random.Int64N(int64(time.Hour)))
	for range nodes {
		skew := time.Duration(w.random.Int64N(int64(20 * time.Millisecond)))
		w.gates = append(w.gates, newGate(Options{}, func(now time.Duration) time.Duration { return epoch + skew + now }))
	}
	w.measure(0)
	return w
}

// idle returns the mean and the p99 of the workload alone.
func (w *world) idle() (mean, slow time.Duration) {
	latencies := make([]time.Duration, 20_000)
	random := rand.New(rand.NewPCG(0, 0))
	for i := range latencies {
		_, latencies[i] = w.workload(random)
		mean += latencies[i]
	}
	return mean / time.Duration(len(latencies)), p99(latencies[:2000]) + hop
}

func (w *world) measure(length time.Duration) tally {
	w.tally = tally{
		sent: map[string]int{}, served: map[string]int{}, refused: map[string]int{},
		failed: map[string]int{}, wasted: map[string]int{}, seconds: length.Seconds(),
	}
	w.runUntil(w.now + length)
	return w.tally
}

// A stream is requests that arrive at random. Its rate may be changed at any time.
type stream struct {
	name      string
	perSecond float64
	// clients is how many send them. With zero, each has a client of its own.
	clients int
	rank    int64
}

func (w *world) open(s stream) *stream {
	var next func()
	next = func() {
		if s.perSecond == 0 {
			w.after(10*time.Millisecond, next)
			return
		}
		w.after(fromSeconds(w.random.ExpFloat64()/s.perSecond), next)
		w.send(&s)
	}
	w.after(0, next)
	return &s
}

func (w *world) send(s *stream) {
	w.strangers++
	client := w.strangers
	if s.clients > 0 {
		client = w.random.IntN(s.clients)
	}
	g := w.gates[w.random.IntN(len(w.gates))]
	path, work := w.workload(w.random)
	r := &request{}
	r.kind = kindOf("GET", path)
	leavesAt := w.now + w.patience
	w.tally.sent[s.name]++
	ended := w.watch(g, r)
	if g.tryStart(w.now, r) {
		w.forward(g, r, s.name, work, leavesAt, ended)
		return
	}
	r.client = s.name + strconv.Itoa(client)
	r.rank = s.rank
	r.wake = func() {
		if r.state == refused {
			w.tally.refused[s.name]++
			ended(failed)
			return
		}
		w.forward(g, r, s.name, work, leavesAt, ended)
	}
	g.enqueue(w.now, r)
	if r.state != waiting {
		return
	}
	w.after(min(g.longestWait(), w.patience), func() {
		switch {
		case r.state != waiting:
		case w.now >= leavesAt:
			g.withdraw(w.now, r)
			ended(abandoned)
		default:
			g.expire(w.now, r)
		}
	})
}

func (w *world) watch(g *gate, r *request) (ended func(ending)) {
	if w.onReply == nil {
		return func(ending) {}
	}
	w.inFlight[g]++
	began, s := w.now, sample{kind: r.kind, concurrency: w.inFlight[g]}
	return func(how ending) {
		w.inFlight[g]--
		s.latency = w.now - began
		s.failed, s.abandoned = how == failed, how == abandoned
		w.onReply(g, s)
	}
}

func (w *world) forward(g *gate, r *request, name string, work, leavesAt time.Duration, ended func(ending)) {
	began := w.now
	finish := func(how ending) {
		ended(how)
		if linger := g.finish(w.now, r, how); linger > 0 {
			w.after(linger, func() { g.release(w.now) })
		}
	}
	w.after(leavesAt-w.now, func() {
		if r.state != idle {
			finish(abandoned)
		}
	})
	w.after(hop, func() {
		w.origin.serve(&w.clock, work, func(ok bool) {
			w.tally.latencies = append(w.tally.latencies, w.now-began)
			switch {
			case r.state == idle:
				w.tally.wasted[name]++
			case ok:
				w.tally.served[name]++
				w.tally.work += work
				finish(succeeded)
			default:
				w.tally.failed[name]++
				finish(failed)
			}
		})
	})
}
