// Command decisions compares in-memory limiters and their HTTP middleware.
package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/bench/internal/rig"
)

var (
	length = flag.Duration("length", 300*time.Millisecond, "of one measurement")
	rounds = flag.Int("rounds", 5, "to take the median of")
)

// A load either admits everything or, once each key has been used, refuses everything.
type load struct {
	name   string
	count  int
	period time.Duration
}

var loads = []load{{"admitted", 1e9, time.Second}, {"refused", 1, 24 * time.Hour}}

func main() {
	flag.Parse()
	parts := map[string]func(*rig.Run){"keyed": compareDecisions, "memory": compareMemory, "middleware": compareMiddleware}
	rig.Main(func(r *rig.Run) {
		for _, name := range []string{"keyed", "memory", "middleware"} {
			if flag.NArg() == 0 || slices.Contains(flag.Args(), name) {
				parts[name](r)
			}
		}
	})
}

// addresses returns distinct IPv4 addresses.
func addresses(count int) []string {
	keys := make([]string, count)
	for i := range keys {
		n := uint32(i) * 2654435761
		keys[i] = fmt.Sprintf("%d.%d.%d.%d", n>>24, n>>16&255, n>>8&255, n&255)
	}
	return keys
}

// arrivals draws keys at random and lays the copies end to end. Like a key that a
// server has just parsed, each is then cheap to read, and the cache misses that
// are measured are the limiter's own.
func arrivals(keys []string) []string {
	drawn := make([]string, 1<<21)
	for i := range drawn {
		drawn[i] = keys[rand.IntN(len(keys))]
	}
	return strings.Fields(strings.Join(drawn, " "))
}

// nanosPerCall runs one worker on each core, and returns the wall time divided by
// the calls of all of them.
func nanosPerCall(r *rig.Run, cores int, arrivals []string, l load, newWorker func() allowFunc) float64 {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
	var mu sync.Mutex
	var calls, admitted int
	var workers sync.WaitGroup
	start := time.Now()
	for range cores {
		workers.Go(func() {
			allow, done, passed := newWorker(), 0, 0
			for ; time.Since(start) < *length; done += 1000 {
				for _, key := range arrivals[rand.IntN(len(arrivals)-1000):][:1000] {
					if allow(key) {
						passed++
					}
				}
			}
			mu.Lock()
			defer mu.Unlock()
			calls, admitted = calls+done, admitted+passed
		})
	}
	workers.Wait()
	if share := float64(admitted) / float64(calls); (l.name == "admitted") != (share > 0.5) || min(share, 1-share) > 0.01 {
		r.Fatalf("%.1f%% passed under the %s load", 100*share, l.name)
	}
	return float64(time.Since(start).Nanoseconds()) / float64(calls)
}

// costRow prints costs, ours first, then how many times lower ours is than the best peer's.
func costRow(labels []string, unit string, costs []float64, extras ...float64) {
	for _, cost := range costs {
		labels = append(labels, fmt.Sprintf("%.0f %s", cost, unit))
	}
	labels = append(labels, rig.Times(slices.Min(costs[1:])/costs[0]))
	for _, cost := range extras {
		labels = append(labels, fmt.Sprintf("%.0f %s", cost, unit))
	}
	rig.Row(labels...)
}
