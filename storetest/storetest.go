// Package storetest checks that a weir.Store behaves as every other does.
//
//	func TestStore(t *testing.T) {
//		storetest.Run(t, func(t *testing.T, clock func() time.Time) weir.Store { return newEmptyStore(t, clock) })
//	}
package storetest

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir"
)

// Open returns an empty store that takes its time from clock.
type Open func(t *testing.T, clock func() time.Time) weir.Store

// Start is where every Clock starts: a Monday, at midnight UTC.
var Start = time.Date(2027, time.March, 1, 0, 0, 0, 0, time.UTC)

// A Clock moves only when told to. The zero value reads Start.
type Clock struct{ elapsed atomic.Int64 }

// Now returns the clock's time.
func (c *Clock) Now() time.Time { return Start.Add(time.Duration(c.elapsed.Load())) }

// Advance moves the clock, backwards too.
func (c *Clock) Advance(by time.Duration) { c.elapsed.Add(int64(by)) }

// Algorithms are those that count over time.
var Algorithms = []weir.Algorithm{weir.TokenBucket, weir.LeakyBucket, weir.FixedWindow, weir.SlidingWindow, weir.SlidingLog}

// Run runs the whole suite.
func Run(t *testing.T, open Open) {
	run := func(t *testing.T, name string, algorithm weir.Algorithm, test func(*fixture)) {
		t.Run(name, func(t *testing.T) {
			f := &fixture{T: t, algorithm: algorithm}
			f.store = open(t, f.clock.Now)
			test(f)
		})
	}
	for _, algorithm := range Algorithms {
		t.Run(algorithm.String(), func(t *testing.T) {
			for _, c := range slices.Concat(everyAlgorithm, settlement) {
				run(t, c.name, algorithm, c.test)
			}
		})
	}
	for _, c := range particular {
		run(t, c.name, weir.TokenBucket, c.test)
	}
	run(t, "a debt is carried through calendar months", weir.FixedWindow, carriesDebtThroughMonths)
	run(t, "agrees with a naive model", weir.TokenBucket, agreesWithModel)
}

type testCase struct {
	name string
	test func(*fixture)
}

type fixture struct {
	*testing.T
	algorithm weir.Algorithm
	clock     Clock
	store     weir.Store
}

func (f *fixture) open(limit weir.Limit) *weir.Limiter {
	f.Helper()
	limiter, err := weir.New(limit, weir.WithStore(f.store))
	if err != nil {
		f.Fatal(err)
	}
	return limiter
}

// limiter uses the fixture's algorithm.
func (f *fixture) limiter(name string, count int64, period time.Duration) *weir.Limiter {
	f.Helper()
	return f.open(weir.Limit{Name: name, Count: count, Period: period, Algorithm: f.algorithm})
}

func (f *fixture) must(d weir.Decision, err error) weir.Decision {
	f.Helper()
	f.check(err)
	return d
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) take(l *weir.Limiter, key string, cost int64) weir.Decision {
	f.Helper()
	return f.must(l.AllowN(f.Context(), key, cost))
}

// admitted tries a key several times at one instant.
func (f *fixture) admitted(l *weir.Limiter, key string, tries int) (count int) {
	f.Helper()
	for range tries {
		if f.take(l, key, 1).Allowed {
			count++
		}
	}
	return count
}

func (f *fixture) remaining(l *weir.Limiter, key string) int64 {
	f.Helper()
	return f.must(l.Peek(f.Context(), key)).Remaining
}

func equal[V comparable](f *fixture, what string, got, want V) {
	f.Helper()
	if got != want {
		f.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
