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
}

// A tally counts what has happened since measure last began.
type tally struct {
	sent, served, refused, failed, wasted map[string]int
	// latencies are the origin's own.
	latencies []time.Duration
	seconds   float64
}

func (t tally) perSecond() float64 { return float64(total(t.served)) / t.seconds }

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
	w := &world{origin: o, workload: load, patience: 3 * time.Second}
	w.random = rand.New(rand.NewPCG(seed, 1))
	epoch := time.Duration(w.random.Int64N(int64(time.Hour)))
	for range nodes {
		skew := time.Duration(w.random.Int64N(int64(20 * time.Millisecond)))
		w.gates = append(w.gates, newGate(Options{}, func(now time.Duration) time.Duration { return epoch + skew + now }))
	}
	w.measure(0)
	return w
}

// idleP99 is that of the workload alone.
func (w *world) idleP99() time.Duration {
	var latencies []time.Duration
	for range 5000 {
		_, work := w.workload(w.random)
		latencies = append(latencies, work+hop)
	}
	return p99(latencies)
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
	if g.tryStart(w.now, r) {
		w.forward(g, r, s.name, work, leavesAt)
		return
	}
	r.client = s.name + strconv.Itoa(client)
	r.rank = s.rank
	r.wake = func() {
		if r.state == refused {
			w.tally.refused[s.name]++
			return
		}
		w.forward(g, r, s.name, work, leavesAt)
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
		default:
			g.expire(w.now, r)
		}
	})
}

func (w *world) forward(g *gate, r *request, name string, work, leavesAt time.Duration) {
	began := w.now
	finish := func(how ending) {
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
				finish(succeeded)
			default:
				w.tally.failed[name]++
				finish(failed)
			}
		})
	})
}
