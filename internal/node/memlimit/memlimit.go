// Package memlimit keeps the process within its memory limit, and paces the garbage collector.
package memlimit

import (
	"context"
	"log/slog"
	"math"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	interval = 50 * time.Millisecond
	// headroom keeps the collector from running hundreds of times a second on a small heap.
	headroom = 40 << 20
	// The runtime never aims below this much for each 100 of GOGC.
	smallestHeap = 4 << 20
	// Beyond largeHeap, a little more of the collector's time saves hundreds of megabytes.
	largeHeap, largeHeapPercent = 256 << 20, 70
	// The rest of a container's memory is for socket buffers, SQLite and the program itself.
	shareOfContainer = 0.75
	// Above this share of the limit, the collector has too little room to work in.
	crowdedShare = 0.7
)

// Set gives the runtime its limit, and returns it: GOMEMLIMIT, or else a share of the container's
// or the machine's memory.
func Set() int64 {
	provider := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)
	limit, _ := memlimit.Set(memlimit.WithRatio(shareOfContainer), memlimit.WithProvider(provider))
	return limit
}

// Enforce runs until ctx ends. After each collection that leaves the process near the limit, it calls shed.
func Enforce(ctx context.Context, limit int64, log *slog.Logger, shed func()) {
	samples := []metrics.Sample{
		{Name: "/gc/cycles/total:gc-cycles"}, {Name: "/gc/gogc:percent"},
		{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"},
	}
	cycles, gogc, heap, stacks := &samples[0].Value, &samples[1].Value, &samples[2].Value, &samples[3].Value
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for seen := uint64(math.MaxUint64); ctx.Err() == nil; <-ticker.C {
		metrics.Read(samples)
		if cycles.Uint64() == seen {
			continue
		}
		seen = cycles.Uint64()
		held := heap.Uint64() + stacks.Uint64()
		percent := gcPercent(held)
		if percent != gogc.Uint64() && os.Getenv("GOGC") == "" {
			debug.SetGCPercent(int(percent))
		}
		if float64(held) > crowdedShare*float64(limit) {
			log.Warn("memory is short, so idle and slow connections are being closed",
				"in_use_mb", held/1e6, "limit_mb", limit/1e6)
			shed()
		}
	}
}

// gcPercent moves in large steps, because each change of GOGC stops the world.
func gcPercent(held uint64) uint64 {
	if held > largeHeap {
		return largeHeapPercent
	}
	return 100 * max(1, headroom/max(held, smallestHeap))
}
