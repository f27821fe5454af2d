package protect

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weir/weir/internal/testenv/norace"
)

var seeds = flag.Uint64("seeds", 1, "how many seeds each model runs with")

const (
	ms     = time.Millisecond
	second = time.Second
)

// A model is an origin, and the most that it can serve in a second.
type model struct {
	name string
	best float64
	load workload
	// build returns the origin, and the number that its capacity is proportional to.
	build func() (origin, *int)
}

func poolOf(p pool) func() (origin, *int) {
	return func() (origin, *int) {
		built := p
		return &built, &built.workers
	}
}

func processorOf(p processor) func() (origin, *int) {
	return func() (origin, *int) {
		built := p
		return &built, &built.cores
	}
}

const onePath = "mixed on one path"

var models = []model{
	{"fragile", 60, steady(100 * ms), poolOf(pool{workers: 6, drag: 0.005})},
	{"thrashing", 200, steady(200 * ms), poolOf(pool{workers: 40, drag: 0.015})},
	{"processor", 200, noisy(20*ms, 0.3), processorOf(processor{cores: 4, switching: 0.03})},
	{"small pool", 200, noisy(20*ms, 0.5), poolOf(pool{workers: 4})},
	{"mixed routes", 16 / 0.0545, mixed(0.1, "/report"), poolOf(pool{workers: 16})},
	{"few mixed workers", 8 / 0.104, mixed(0.2, "/report"), poolOf(pool{workers: 8})},
	{"slow database", 4 / 0.06, noisy(60*ms, 0.3), poolOf(pool{workers: 4})},
	{onePath, 16 / 0.0545, mixed(0.1, "/"), poolOf(pool{workers: 16})},
	{"noisy", 200, noisy(100*ms, 1), poolOf(pool{workers: 20})},
	{"two at once", 40, steady(50 * ms), poolOf(pool{workers: 2})},
	{"rejecting", 200, noisy(100*ms, 0.2), poolOf(pool{workers: 20, rejects: true})},
}

func eachSeed(t *testing.T, test func(t *testing.T, seed uint64)) {
	t.Helper()
	norace.Only(t)
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, seed) })
	}
}

func eachModel(t *testing.T, nodes int, test func(t *testing.T, m model, w *world, size *int)) {
	t.Helper()
	for _, m := range models {
		t.Run(m.name, func(t *testing.T) {
			eachSeed(t, func(t *testing.T, seed uint64) {
				o, size := m.build()
				if m.name == onePath {
					m.best *= 0.93 // with nothing to tell its requests apart, readings are rough and cost a little
				}
				test(t, m, newWorld(seed, nodes, o, m.load), size)
			})
		})
	}
}

// wantServed measures for a while, and wants a share of the best throughput.
func wantServed(t *testing.T, w *world, length time.Duration, share, best float64) tally {
	t.Helper()
	got := w.measure(length)
	got.usualWork, _ = w.idle()
	report := t.Logf
	if got.perSecond() < share*best {
		report = t.Errorf
	}
	report("by %v: %.0f%% of the best, with a limit of %d", w.now, 100*got.perSecond()/best, w.gates[0].limit)
	return got
}

// wantHeld also wants the origin's p99 within three times its idle p99.
func wantHeld(t *testing.T, w *world, length time.Duration, share, best float64) tally {
	t.Helper()
	got := wantServed(t, w, length, share, best)
	_, idleP99 := w.idle()
	inflation := float64(p99(got.latencies)) / float64(idleP99)
	report := t.Logf
	if inflation > 3 {
		report = t.Errorf
	}
	report("p99 is %.1f times the idle one", inflation)
	return got
}

func wantFewRefused(t *testing.T, got tally) {
	t.Helper()
	if refused := total(got.refused); refused*1000 >= total(got.sent) {
		t.Errorf("%d of %d were refused", refused, total(got.sent))
	}
}

func TestTenTimesTheCapacityFromTheFirstRequest(t *testing.T) {
	eachModel(t, 1, func(t *testing.T, m model, w *world, _ *int) {
		w.open(stream{perSecond: 10 * m.best})
		w.measure(10 * second)
		wantHeld(t, w, 16*second, 0.9, m.best)
	})
}

func TestCapacityHalvesAndReturns(t *testing.T) {
	eachModel(t, 1, func(t *testing.T, m model, w *world, size *int) {
		w.open(stream{perSecond: 1.5 * m.best})
		w.measure(20 * second)
		*size /= 2
		w.measure(8 * second)
		wantServed(t, w, 12*second, 0.85, m.best/2)
		*size *= 2
		w.measure(15 * second)
		wantServed(t, w, 15*second, 0.85, m.best)
	})
}

func slowed(load workload, factor float64) workload {
	return func(r *rand.Rand) (string, time.Duration) {
		path, work := load(r)
		return path, scaled(work, factor)
	}
}

func TestEveryRequestSlowsAndRecovers(t *testing.T) {
	eachModel(t, 1, func(t *testing.T, m model, w *world, _ *int) {
		w.patience = 5 * second
		w.open(stream{perSecond: 1.5 * m.best})
		w.measure(20 * second)
		w.workload = slowed(m.load, 2)
		w.measure(10 * second)
		wantServed(t, w, 20*second, 0.8, m.best/2)
		w.workload = m.load
		w.measure(15 * second)
		wantHeld(t, w, 15*second, 0.85, m.best)
	})
}

func TestAFloodDelaysOnlyTheFlooder(t *testing.T) {
	eachModel(t, 1, func(t *testing.T, m model, w *world, _ *int) {
		w.patience = 2 * second
		w.open(stream{name: "flood", perSecond: 3 * m.best, clients: 1})
		w.open(stream{name: "light", perSecond: m.best / 2, clients: 100})
		got := w.measure(12 * second)
		if lost := got.refused["light"] + got.wasted["light"]; lost*100 > got.sent["light"] {
			t.Errorf("%d of %d light requests were lost", lost, got.sent["light"])
		}
	})
}

// burst sends half the capacity on average: 0.3 of it for four seconds, then 1.3 times it for one.
func burst(w *world, best float64) {
	s := w.open(stream{})
	var lull, rush func()
	lull = func() {
		s.perSecond = 0.3 * best
		w.after(4*second, rush)
	}
	rush = func() {
		s.perSecond = 1.3 * best
		w.after(second, lull)
	}
	lull()
}

func TestBurstsAtHalfTheCapacityAreServed(t *testing.T) {
	eachModel(t, 1, func(t *testing.T, m model, w *world, _ *int) {
		burst(w, m.best)
		wantFewRefused(t, w.measure(40*second))
	})
}

func TestSeveralNodesConverge(t *testing.T) {
	for _, nodes := range []int{2, 4} {
		t.Run(fmt.Sprint(nodes, " nodes"), func(t *testing.T) {
			eachModel(t, nodes, func(t *testing.T, m model, w *world, size *int) {
				if *size < 2*nodes {
					return // each node sends at least one request, and now and then tries two
				}
				w.open(stream{perSecond: 1.5 * m.best})
				w.measure(40 * second)
				if *size == 2*nodes {
					// One slot more on each node is half as much again, so p99 can pass its target.
					wantServed(t, w, 20*second, 0.85, m.best)
					return
				}
				wantHeld(t, w, 20*second, 0.85, m.best)
			})
		})
	}
}

func TestAVeryLargePool(t *testing.T) {
	size := 2000.0
	eachSeed(t, func(t *testing.T, seed uint64) {
		w := newWorld(seed, 1, &pool{workers: int(size), drag: 0.4 / size}, noisy(500*ms, 0.3))
		w.open(stream{perSecond: 3 * size})
		w.measure(12 * second)
		wantHeld(t, w, 15*second, 0.9, 2*size)
	})
}

func TestALargeOriginIsNotThrottledAtTheStart(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		w := newWorld(seed, 1, &pool{workers: 400}, noisy(200*ms, 0.5))
		w.open(stream{perSecond: 1000})
		wantFewRefused(t, w.measure(10*second))
	})
}

func TestALuckyReplyDoesNotRuinTheBaseline(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		usual, count := steady(100*ms), 0
		w := newWorld(seed, 1, &pool{workers: 20}, func(r *rand.Rand) (string, time.Duration) {
			count++
			if count%200 == 1 {
				return "/", 50 * time.Microsecond
			}
			return usual(r)
		})
		w.open(stream{perSecond: 400})
		w.measure(5 * second)
		wantHeld(t, w, 30*second, 0.93, 200)
	})
}

func TestAShiftToDearRoutesIsNotOverload(t *testing.T) {
	for name, path := range map[string]string{"two paths": "/report", "one path": "/"} {
		t.Run(name, func(t *testing.T) {
			eachSeed(t, func(t *testing.T, seed uint64) {
				w := newWorld(seed, 1, &pool{workers: 200}, mixed(0.02, path))
				w.open(stream{perSecond: 200})
				w.measure(10 * second)
				w.workload = mixed(0.5, path)
				if path == "/" {
					w.measure(15 * second) // only lowering the limit can show that this is not overload
				}
				wantFewRefused(t, w.measure(20*second))
			})
		})
	}
}

func TestCheapRoutesDoNotHideAnOverloadedDearOne(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		w := newWorld(seed, 1, &pool{workers: 10, bypass: 10 * ms}, mixed(0.1, "/report"))
		w.open(stream{perSecond: 600})
		w.measure(20 * second)
		wantHeld(t, w, 30*second, 0.88, 200)
	})
}

func TestTheBaselineDoesNotDriftInALongOverload(t *testing.T) {
	for _, nodes := range []int{1, 4} {
		t.Run(fmt.Sprint(nodes, " nodes"), func(t *testing.T) {
			eachSeed(t, func(t *testing.T, seed uint64) {
				w := newWorld(seed, nodes, &pool{workers: 12}, noisy(200*ms, 0.2))
				w.open(stream{perSecond: 90})
				w.measure(20 * time.Minute)
				wantHeld(t, w, time.Minute, 0.9, 60)
			})
		})
	}
}

func TestLoadThatCreepsUpDoesNotRaiseTheBaseline(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		w := newWorld(seed, 1, &processor{cores: 8, switching: 0.03}, noisy(100*ms, 0.3))
		s := w.open(stream{perSecond: 20})
		for s.perSecond < 120 {
			w.measure(3 * second)
			s.perSecond++
		}
		wantHeld(t, w, 30*second, 0.9, 80)
	})
}

func TestProbingRefusesNobody(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		w := newWorld(seed, 1, &pool{workers: 20}, steady(100*ms))
		s := w.open(stream{perSecond: 100})
		w.measure(5 * second)
		s.perSecond = 190
		got := w.measure(3 * time.Minute)
		if w.gates[0].probeTook == 0 || total(got.refused) > 0 {
			t.Errorf("the last probe took %v, and %d were refused", w.gates[0].probeTook, total(got.refused))
		}
	})
}

func TestSlownessThatIsNotFromLoadRefusesNobody(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		w := newWorld(seed, 1, &pool{workers: 1000}, noisy(50*ms, 0.3))
		w.open(stream{perSecond: 300})
		w.measure(10 * second)
		w.workload = noisy(200*ms, 0.3)
		wantFewRefused(t, w.measure(20*second))
	})
}

func TestWorkIsNotStartedForClientsThatWouldLeave(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		w := newWorld(seed, 1, &pool{workers: 10, drag: 0.005}, steady(100*ms))
		w.patience = 400 * ms
		w.open(stream{perSecond: 1000})
		w.measure(10 * second)
		wantServed(t, w, 40*second, 0.85, 100)
	})
}

func TestHigherRanksAreServedFirst(t *testing.T) {
	w := newWorld(1, 1, &pool{workers: 10}, steady(100*ms))
	w.open(stream{name: "crowd", perSecond: 500})
	w.open(stream{name: "inside", perSecond: 60, rank: passRank})
	got := w.measure(20 * second)
	if got.refused["inside"] > 0 || got.served["crowd"] < 500 {
		t.Errorf("served %v, and refused %v", got.served, got.refused)
	}
}

func TestOneSlowdownAfterAnother(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		w := newWorld(seed, 1, &pool{workers: 1000}, steady(10*ms))
		w.open(stream{perSecond: 300})
		for _, work := range []time.Duration{10 * ms, 50 * ms, 125 * ms, 300 * ms} {
			w.workload = steady(work)
			w.measure(15 * second)
			wantFewRefused(t, w.measure(5*second))
		}
	})
}

func TestAnUpstreamIsUsedFullyAgainAfterAnOutage(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		site := &pool{workers: 30, rejects: true}
		w := newWorld(seed, 1, site, noisy(50*ms, 0.3))
		w.open(stream{perSecond: 300})
		w.measure(5 * second)
		site.workers = 0
		w.measure(20 * second)
		site.workers = 30
		w.measure(15 * second)
		wantFewRefused(t, w.measure(5*second))
	})
}

func TestNoSamplesPutTheControllerOutOfOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := newController(func(now time.Duration) time.Duration { return now })
		c.setBounds(2, 500)
		var now time.Duration
		for range 30 {
			s := sample{
				kind:        kindID(rapid.IntRange(0, 2).Draw(t, "kind")),
				latency:     rapid.SampledFrom([]time.Duration{0, ms, 100 * ms, second, time.Hour}).Draw(t, "latency"),
				concurrency: rapid.IntRange(1, 600).Draw(t, "concurrency"),
				waited:      rapid.Bool().Draw(t, "waited"),
				failed:      rapid.IntRange(0, 4).Draw(t, "failed") == 4,
			}
			for range 20 {
				now += max(s.latency/2, 50*ms)
				c.observe(now, s, &flight{})
			}
			baseline := c.kinds[s.kind].baseline
			if c.limit < 2 || c.limit > 500 || math.IsNaN(baseline) || math.IsInf(baseline, 0) || baseline < 0 {
				t.Fatalf("the limit is %d, and the baseline %v", c.limit, baseline)
			}
		}
	})
}

func TestASingleCore(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		usual := noisy(15*ms, 0.05)
		w := newWorld(seed, 1, &processor{cores: 1}, usual)
		w.patience = 2 * second
		w.open(stream{perSecond: 667})
		w.measure(8 * second)
		wantHeld(t, w, 12*second, 0.9, 66.7)
		w.workload = slowed(usual, 2)
		w.measure(5 * second)
		wantServed(t, w, 10*second, 0.85, 33.3)
		w.workload = usual
		w.measure(10 * second)
		wantHeld(t, w, 10*second, 0.9, 66.7)
	})
}

func TestSeveralNodesMeetASuddenOverload(t *testing.T) {
	eachModel(t, 3, func(t *testing.T, m model, w *world, size *int) {
		if *size < 12 {
			return // with two or three slots for each node, one more on each is too coarse a step
		}
		s := w.open(stream{perSecond: m.best / 2})
		w.measure(10 * second)
		s.perSecond = 3 * m.best
		w.measure(10 * second)
		wantHeld(t, w, 15*second, 0.8, m.best)
	})
}

// statements take from 30 to 90 ms.
func statements(r *rand.Rand) (string, time.Duration) { return "/", scaled(30*ms, 1+2*r.Float64()) }

// The first baseline is measured under load here, and the readings that follow the first cut are rough.
func TestASmallPoolIsFoundWithinSecondsOfAnOverloadedStart(t *testing.T) {
	norace.Only(t)
	for seed := range 3 * *seeds {
		w := newWorld(seed, 1, &pool{workers: 4}, statements)
		w.patience = 2 * second
		w.open(stream{perSecond: 640})
		w.measure(8 * second)
		wantHeld(t, w, 12*second, 0.9, 66.6)
	}
}

// Few replies come from a small pool, so single runs vary, and each round at too low a limit is long.
func TestASmallPoolThatSlowsIsKeptBusy(t *testing.T) {
	norace.Only(t)
	const runs, workers = 20, 4
	busy := 0.0
	for seed := range uint64(runs) {
		w := newWorld(seed, 1, &pool{workers: workers}, statements)
		w.patience = 2 * second
		w.open(stream{perSecond: 2 * workers / 0.06})
		w.measure(8 * second)
		w.workload = slowed(statements, 2)
		w.measure(5 * second)
		got := w.measure(5 * second)
		busy += got.work.Seconds() / got.seconds / workers / runs
	}
	if busy < 0.93 {
		t.Errorf("from 5 to 10 s after, the pool did %.1f%% of its best", 100*busy)
	}
}
