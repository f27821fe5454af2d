// Command decisions compares in-memory limiters and their HTTP middleware.
package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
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

// nanosPerCall runs one worker on each core, over keys in a random order, and
// returns the wall time divided by the calls of all of them.
func nanosPerCall(r *rig.Run, cores, keys int, l load, newWorker func() func(key int) bool) float64 {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
	runtime.GC()
	var mu sync.Mutex
	var calls, admitted int
	var workers sync.WaitGroup
	start := time.Now()
	for range cores {
		workers.Go(func() {
			call, random, done, passed := newWorker(), rand.Uint64()|1, 0, 0
			for ; time.Since(start) < *length; done += 1000 {
				for range 1000 {
					random = random*6364136223846793005 + 1442695040888963407
					if call(int((random >> 32) * uint64(keys) >> 32)) {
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
