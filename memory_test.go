package weir_test

import (
	"errors"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testenv/norace"
	"github.com/weir/weir/storetest"
)

func TestMemoryConforms(t *testing.T) {
	storetest.Run(t, func(_ *testing.T, clock func() time.Time) weir.Store {
		return weir.NewMemory(weir.MemoryOptions{Clock: clock})
	})
}

func openMemory(limit weir.Limit, maxKeys int) (*weir.Limiter, *weir.Memory, *storetest.Clock) {
	clock := &storetest.Clock{}
	store := weir.NewMemory(weir.MemoryOptions{MaxKeys: maxKeys, Clock: clock.Now})
	return weir.Must(weir.New(limit, weir.WithStore(store))), store, clock
}

func forEachAlgorithm(t *testing.T, test func(*testing.T, weir.Algorithm)) {
	for _, algorithm := range storetest.Algorithms {
		t.Run(algorithm.String(), func(t *testing.T) { test(t, algorithm) })
	}
}

func TestFloodOfNewKeysPardonsNobodyAndLocksNobodyOut(t *testing.T) {
	norace.Only(t)
	forEachAlgorithm(t, func(t *testing.T, algorithm weir.Algorithm) {
		l, store, _ := openMemory(weir.Limit{Count: 3, Period: time.Minute, Algorithm: algorithm}, 10_000)
		weir.Must(l.AllowN(t.Context(), "spent", 3))
		weir.Must(l.AllowN(t.Context(), "mostly spent", 2))
		flood := 100_000
		if algorithm == weir.TokenBucket {
			flood = 1_000_000
		}
		for i := range flood {
			if d, err := l.Allow(t.Context(), strconv.Itoa(i)); !d.Allowed {
				t.Fatalf("newcomer %d was refused: %v", i, err)
			}
		}
		if keys := store.Len(); keys > 10_000 {
			t.Errorf("%d keys are held", keys)
		}
		for key, want := range map[string]int64{"spent": 0, "mostly spent": 1} {
			if got := weir.Must(l.Peek(t.Context(), key)).Remaining; got != want {
				t.Errorf("%s has %d left, want %d", key, got, want)
			}
		}
	})
}

func TestStoreFullOfSpentKeysRefusesNewOnesUntilThereIsRoom(t *testing.T) {
	l, _, clock := openMemory(weir.PerMinute(1), 10)
	for i := range 10 {
		weir.Must(l.Allow(t.Context(), strconv.Itoa(i)))
	}
	if d, err := l.Allow(t.Context(), "new"); d.Allowed || !errors.Is(err, weir.ErrTooManyKeys) {
		t.Fatalf("got %+v, %v", d, err)
	}
	if d := weir.Must(weir.AllowAll(t.Context(), weir.Check{Limiter: l, Key: "new", Shadow: true})); !d.Allowed {
		t.Fatal("a shadow check refused")
	}
	clock.Advance(time.Minute)
	if !weir.Must(l.Allow(t.Context(), "new")).Allowed {
		t.Fatal("refused after the others had expired")
	}
}

func TestKeyIsDroppedOnlyOnceAsGoodAsNew(t *testing.T) {
	forEachAlgorithm(t, func(t *testing.T, algorithm weir.Algorithm) {
		l, store, clock := openMemory(weir.Limit{Count: 3, Period: time.Hour, Algorithm: algorithm}, 0)
		clock.Advance(weir.Must(l.AllowN(t.Context(), "k", 2)).ResetAfter - time.Microsecond)
		store.Sweep()
		if store.Len() != 1 {
			t.Fatal("dropped early")
		}
		clock.Advance(time.Microsecond)
		store.Sweep()
		if store.Len() != 0 {
			t.Fatal("kept too long")
		}
	})
}

func TestNewKeysSweepOldOnes(t *testing.T) {
	l, store, clock := openMemory(weir.PerSecond(5), 0)
	for i := range 50_000 {
		clock.Advance(time.Millisecond)
		weir.Must(l.Allow(t.Context(), strconv.Itoa(i)))
	}
	if keys := store.Len(); keys > 11_000 {
		t.Fatalf("%d keys are held, more than ten seconds of them", keys)
	}
}

func heapInUse() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties pools
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func TestMemoryPerKey(t *testing.T) {
	norace.Only(t)
	const keys = 200_000
	forEachAlgorithm(t, func(t *testing.T, algorithm weir.Algorithm) {
		before := heapInUse()
		l, _, _ := openMemory(weir.Limit{Count: 1_000_000, Period: time.Hour, Algorithm: algorithm}, 0)
		for i := range keys {
			weir.Must(l.Allow(t.Context(), strconv.Itoa(i)))
		}
		budget := 40.0
		if algorithm == weir.SlidingLog {
			budget = 110
		}
		if perKey := (heapInUse() - before) / keys; perKey > budget {
			t.Errorf("%.0f bytes a key", perKey)
		}
		runtime.KeepAlive(l)
	})
}

func TestDecisionsDoNotAllocate(t *testing.T) {
	for _, algorithm := range storetest.Algorithms[:4] {
		limit := weir.Limit{Count: 100, Period: time.Hour, Algorithm: algorithm}
		a, b, ctx := weir.Must(weir.New(limit)), weir.Must(weir.New(limit)), t.Context()
		allocations := testing.AllocsPerRun(200, func() {
			_, _ = a.Allow(ctx, "k")
			_, _ = weir.AllowAll(ctx, weir.Check{Limiter: a, Key: "k"}, weir.Check{Limiter: b, Key: "k"})
		})
		if allocations != 0 {
			t.Errorf("%v: %v allocations", algorithm, allocations)
		}
	}
}

// Growth, sweeps and reloads move keys while other goroutines spend them.
func TestCountsStayExactWhileKeysMove(t *testing.T) {
	forEachAlgorithm(t, func(t *testing.T, algorithm weir.Algorithm) {
		limit := weir.Limit{Name: "a", Count: 5, Period: time.Hour, Algorithm: algorithm}
		l, store, _ := openMemory(limit, 0)
		other := weir.Must(weir.New(weir.Limit{Count: 1000, Period: time.Hour}, weir.WithStore(store)))
		const keys = 3000
		var admitted atomic.Int64
		var workers sync.WaitGroup
		for worker := range 8 {
			workers.Go(func() {
				for i := range keys {
					checks := []weir.Check{{Limiter: l, Key: strconv.Itoa(i)}, {Limiter: other, Key: strconv.Itoa(i)}}
					if worker%2 == 1 {
						checks[0], checks[1] = checks[1], checks[0]
					} else if worker%4 == 0 {
						checks = checks[:1]
					}
					if weir.Must(weir.AllowAll(t.Context(), checks...)).Allowed {
						admitted.Add(1)
					}
					changed := limit
					if i%1000 == worker {
						changed.OnFailure = weir.FailureMode(worker % 3)
						weir.Must(weir.New(changed, weir.WithStore(store)))
						store.Sweep()
					}
				}
			})
		}
		workers.Wait()
		if admitted.Load() != 5*keys {
			t.Errorf("admitted %d, want %d", admitted.Load(), 5*keys)
		}
	})
}
