package batch

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestCallersWhoComeStraightBackAreNotHeldByARest(t *testing.T) {
	for _, callers := range []int{1, 2, 7, 40} {
		synctest.Test(t, func(t *testing.T) {
			const calls, trip, rest = 100, time.Millisecond, 50 * time.Millisecond
			options := Options{Lanes: 1, MaxBatch: 100, MaxWaiting: 100, Rest: rest, RestBelow: 16}
			b := New(options, func([]int) { time.Sleep(trip) })
			start := time.Now()
			var all sync.WaitGroup
			for range callers {
				all.Go(func() {
					for i := range calls {
						_ = b.Do(t.Context(), i) // there is room for all
					}
				})
			}
			all.Wait()
			// Each call waits for at most two round trips. The lane rests in vain only as callers finish.
			if took := time.Since(start); took > 2*calls*trip+2*rest {
				t.Errorf("%d callers took %v", callers, took)
			}
			time.Sleep(2 * rest)
		})
	}
}

func TestAQueueAllowsForAShortageOfCPUWithinABound(t *testing.T) {
	for cpuWait, want := range map[time.Duration]time.Duration{
		0: 3 * time.Second, 100 * time.Millisecond: 5 * time.Second, time.Hour: 9 * time.Second,
	} {
		synctest.Test(t, func(t *testing.T) {
			options := Options{Lanes: 1, MaxBatch: 1, MaxWaiting: 1, CPUWait: func() time.Duration { return cpuWait }}
			q := NewQueue(options, 3*time.Second, func(ctx context.Context, _ []int) { <-ctx.Done() })
			start := time.Now()
			if err := q.Do(0); err != nil || time.Since(start) != want {
				t.Errorf("with a wait of %v for the CPU: %v after %v, want %v", cpuWait, err, time.Since(start), want)
			}
		})
	}
}
