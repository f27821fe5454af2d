package main

import (
	"sync"
	"time"

	"github.com/weir/weir/bench/internal/rig"
)

// A profile is what an origin does with nothing in front of it, and just enough load.
type profile struct {
	kind
	best, halvedBest float64
	idleP99          time.Duration
}

func measureProfile(r *rig.Run, k kind) profile {
	const length = 3 * time.Second
	p := profile{kind: k}
	s := k.start(r)
	newSender(k, s.url).keepBusy(length, 1)
	p.idleP99 = p99(s.takeLatencies())
	p.best = newSender(k, s.url).keepBusy(length, k.slots)
	s.halve(true)
	p.halvedBest = newSender(k, s.url).keepBusy(length, k.slots)
	return p
}

// A trial is one front before its own copy of an origin.
type trial struct {
	profile
	site *site
	url  string
}

// A target is a row of the table.
type target struct {
	what, wanted string
	format       func(float64) string
	isMet        func(figures map[string]float64) bool
}

func atLeast(share float64) func(map[string]float64) bool {
	return func(figures map[string]float64) bool { return figures["weir"] >= share }
}

// A scenario returns a figure for each of its targets.
type scenario struct {
	name string
	// isHeavy means that only one kind of origin is tried at a time.
	isHeavy bool
	targets []target
	run     func(trial) []float64
}

var scenarios = []scenario{
	{name: "overload", isHeavy: true, run: overload, targets: []target{
		{"ten times the capacity: useful throughput", "90% of the best", percent, atLeast(0.9)},
		{"ten times the capacity: the origin's p99", "3x its idle p99", rig.Times,
			func(figures map[string]float64) bool { return figures["weir"] <= 3 }},
	}},
	{name: "halving", run: halving, targets: []target{
		{"halved: from 5 to 10 s after", "85% of the new best", percent, atLeast(0.85)},
		{"halved: all 15 s", "twice nginx's", percent,
			func(figures map[string]float64) bool { return figures["weir"] >= 2*figures["nginx"] }},
		{"returned: from 10 to 20 s after", "85% of the best by 30 s", percent, atLeast(0.85)},
	}},
	{name: "flood", run: flood, targets: []target{
		{"one flooder: light requests served", "99%", percent, atLeast(0.99)},
	}},
	{name: "bursts", run: bursts, targets: []target{
		{"half the capacity, with bursts: not served", "under 0.1%", percent,
			func(figures map[string]float64) bool { return figures["weir"] < 0.001 }},
	}},
}

// overload starts on a front that has learnt nothing, and gives it a few seconds.
func overload(t trial) []float64 {
	const from, to = 8 * time.Second, 20 * time.Second
	s := newSender(t.kind, t.url)
	time.AfterFunc(from, func() { t.site.takeLatencies() })
	s.arrive(to, strangers, steadily(10*t.best))
	slowest := p99(t.site.takeLatencies())
	if slowest == 0 {
		slowest = to - from // nothing ended, so this is the least that it can be
	}
	return []float64{s.useful(from, to) / t.best, float64(slowest) / float64(t.idleP99)}
}

func halving(t trial) []float64 {
	const halves, returns, end = 8 * time.Second, 23 * time.Second, 43 * time.Second
	s := newSender(t.kind, t.url)
	time.AfterFunc(halves, func() { t.site.halve(true) })
	time.AfterFunc(returns, func() { t.site.halve(false) })
	s.arrive(end, strangers, steadily(2*t.best))
	return []float64{
		s.useful(halves+5*time.Second, halves+10*time.Second) / t.halvedBest,
		s.useful(halves, returns) / t.halvedBest,
		s.useful(end-10*time.Second, end) / t.best,
	}
}

// flood has a hundred light clients ask for half the capacity between them, and one for three times it.
func flood(t trial) []float64 {
	const length = 12 * time.Second
	var flooder sync.WaitGroup
	flooder.Go(func() { newSender(t.kind, t.url).arrive(length, crowd{0, 1}, steadily(3*t.best)) })
	light := newSender(t.kind, t.url)
	light.arrive(length, crowd{1, 100}, steadily(t.best/2))
	flooder.Wait()
	return []float64{light.servedShare()}
}

// bursts sends 1.3 times the capacity for one second in five, and 0.3 times it otherwise.
func bursts(t trial) []float64 {
	s := newSender(t.kind, t.url)
	s.arrive(15*time.Second, strangers, func(at time.Duration) float64 {
		if at/time.Second%5 == 3 {
			return 1.3 * t.best
		}
		return 0.3 * t.best
	})
	return []float64{1 - s.servedShare()}
}
