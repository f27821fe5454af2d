package background

import (
	"math"
	"runtime/metrics"
	"testing"
	"time"
)

func TestABackoffGrowsWithTheQuietAndStartsAgainWithWork(t *testing.T) {
	var b Backoff
	start := time.Now()
	check := func(at, want time.Duration) {
		t.Helper()
		if got := b.Wait(start.Add(at), time.Second, 10*time.Second); got != want {
			t.Errorf("at %v the wait is %v, want %v", at, got, want)
		}
	}
	check(0, time.Second)
	check(20*time.Second, 5*time.Second)
	check(time.Hour, 10*time.Second)
	b.Reset(start.Add(time.Hour))
	check(time.Hour, time.Second)
}

func TestARushTakesPeopleWhoAreHeldUpAndEndsByItself(t *testing.T) {
	var r Rush
	now := time.Now()
	check := func(what string, cpuWait time.Duration, want bool) {
		t.Helper()
		if r.IsOn(now, cpuWait) != want {
			t.Errorf("%s: want %v", what, want)
		}
	}
	check("short of CPU, with nobody to serve", time.Second, false)
	r.Served(now, time.Millisecond)
	check("serving with ease", 0, false)
	check("serving, and short of CPU", longCPUWait, true)
	r.Served(now, longDatabaseWait)
	check("someone waited for the database", 0, true)
	now = now.Add(rushMemory)
	check("they have gone", time.Second, false)
	r.Crowded(now)
	check("many waited at once", 0, true)
}

func TestTheCPUWaitIsThatOfTheSlowestTenthSinceTheLastReading(t *testing.T) {
	buckets := []float64{math.Inf(-1), 0, 0.125, 0.5, math.Inf(1)}
	before := []uint64{0, 0, 0, 1000}
	for want, counts := range map[time.Duration][][]uint64{
		0:                      {{0, 0, 0, 1000}, {0, 1, 0, 1002}, {0, 950, 50, 1000}},
		125 * time.Millisecond: {{0, 900, 50, 1050}},
		500 * time.Millisecond: {{0, 900, 0, 1100}},
	} {
		for _, counts := range counts {
			if got := slowestTenth(&metrics.Float64Histogram{Counts: counts, Buckets: buckets}, before); got != want {
				t.Errorf("%v gives %v, want %v", counts, got, want)
			}
		}
	}
}
