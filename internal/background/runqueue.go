package background

import (
	"runtime/metrics"
	"sync"
	"time"
)

const (
	// runQueueWindow is the least time over which waits are gathered.
	runQueueWindow = 500 * time.Millisecond
	// Fewer waits than this are a hiccup, whatever their share.
	fewestWaits = 4
)

var runQueue struct {
	sync.Mutex
	readAt time.Time
	counts []uint64 // of the runtime's histogram, at readAt
	wait   time.Duration
}

// CPUWait returns how long the slowest tenth of this process's goroutines have lately waited to run.
func CPUWait() time.Duration {
	runQueue.Lock()
	defer runQueue.Unlock()
	if time.Since(runQueue.readAt) < runQueueWindow {
		return runQueue.wait
	}
	sample := []metrics.Sample{{Name: "/sched/latencies:seconds"}}
	metrics.Read(sample)
	waits := sample[0].Value.Float64Histogram()
	if runQueue.counts != nil {
		runQueue.wait = slowestTenth(waits, runQueue.counts)
	}
	runQueue.readAt = time.Now()
	runQueue.counts = waits.Counts
	return runQueue.wait
}

func slowestTenth(waits *metrics.Float64Histogram, countsBefore []uint64) time.Duration {
	var all, slower uint64
	for i, count := range waits.Counts {
		all += count - countsBefore[i]
	}
	for i := len(waits.Counts) - 1; i > 0; i-- { // the first bucket starts at minus infinity
		slower += waits.Counts[i] - countsBefore[i]
		if slower >= max(all/10, fewestWaits) {
			return time.Duration(waits.Buckets[i] * float64(time.Second))
		}
	}
	return 0
}
