package redisstore_test

import (
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/redisstore"
	"github.com/weir/weir/storetest"
)

func admitted(t *testing.T, l *weir.Limiter, key string, tries int) (count int) {
	t.Helper()
	for range tries {
		d, err := l.Allow(t.Context(), key)
		if err != nil {
			t.Fatal(err)
		}
		if d.Allowed {
			count++
		}
	}
	return count
}

func TestFlooderCostsFewCallsAndLosesNothing(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t)
	for _, algorithm := range storetest.Algorithms {
		var clock storetest.Clock
		store := open(t, redisstore.Options{URL: server.URL(), Clock: clock.Now})
		limit := weir.Limit{Count: 10, Period: time.Second, Algorithm: algorithm}
		shared, exact := limiterOn(store, limit), limiterOn(weir.NewMemory(weir.MemoryOptions{Clock: clock.Now}), limit)
		const requests = 20_000
		for i := range requests {
			clock.Advance(time.Millisecond)
			if admitted(t, shared, "k", 1) != admitted(t, exact, "k", 1) {
				t.Fatalf("%v: request %d was decided differently", algorithm, i)
			}
		}
		if calls := store.Stats().Calls; calls > requests*15/1000 {
			t.Errorf("%v: %d calls for %d requests", algorithm, calls, requests)
		}
	}
}

func TestResetOnAnotherNodeShowsWithinTheStatedDelay(t *testing.T) {
	t.Parallel()
	var clock storetest.Clock
	options := redisstore.Options{URL: testenv.StartRedis(t).URL(), Clock: clock.Now}
	a, b := limiterOn(open(t, options), weir.PerHour(3)), limiterOn(open(t, options), weir.PerHour(3))
	admitted(t, a, "k", 4)
	if err := b.Reset(t.Context(), "k"); err != nil {
		t.Fatal(err)
	}
	clock.Advance(redisstore.LocalRefusalTime)
	if admitted(t, a, "k", 4) != 3 {
		t.Error("the reset did not show")
	}
}

func TestConcurrentDecisionsShareRoundTrips(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t)
	store := open(t, redisstore.Options{URL: server.URL()})
	l := limiterOn(store, weir.PerHour(150))
	var started, passed atomic.Int64
	var callers sync.WaitGroup
	awaitUp(t, store) // or the callers would wait for the first contact, and not for a round trip
	server.Signal(syscall.SIGSTOP)
	for range 200 {
		callers.Go(func() {
			started.Add(1)
			passed.Add(int64(admitted(t, l, "k", 1)))
		})
	}
	testenv.Eventually(t, "all have asked", func() bool { return started.Load() == 200 })
	server.Signal(syscall.SIGCONT)
	callers.Wait()
	// On a busy machine, some callers ask only after Redis has woken.
	if calls := store.Stats().Calls; passed.Load() != 150 || calls > 100 {
		t.Errorf("%d passed, in %d calls", passed.Load(), calls)
	}
}

func TestLeasesStayWithinTheirBound(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t)
	const nodes, block, count = 5, 20, 1000
	for _, algorithm := range []weir.Algorithm{weir.TokenBucket, weir.FixedWindow, weir.SlidingWindow, weir.SlidingLog} {
		var clock storetest.Clock
		limit := weir.Limit{Count: count, Period: time.Hour, Algorithm: algorithm, Lease: block}
		var stores []*redisstore.Store
		var limiters []*weir.Limiter
		for range nodes {
			stores = append(stores, open(t, redisstore.Options{URL: server.URL(), Clock: clock.Now}))
			limiters = append(limiters, limiterOn(stores[len(stores)-1], limit))
		}
		// Four nodes each strand most of a block while the fifth is flooded.
		total := 0
		for _, l := range limiters[1:] {
			total += admitted(t, l, "hot", 1)
		}
		total += admitted(t, limiters[0], "hot", 2*count)
		if calls := stores[0].Stats().Calls; total > count || total < count-nodes*block || calls > 3*count/block {
			t.Errorf("%v: admitted %d, in %d calls", algorithm, total, calls)
		}
		testenv.Eventually(t, "the unused quota comes back", func() bool {
			clock.Advance(10 * time.Millisecond)
			total += admitted(t, limiters[0], "hot", count)
			return total >= count
		})
		if refilled := int(clock.Now().Sub(storetest.Start) * count / time.Hour); total > count+refilled {
			t.Errorf("%v: admitted %d in the end", algorithm, total)
		}
	}
}

func TestLeasedQuotaDoesNotOutliveItsWindow(t *testing.T) {
	t.Parallel()
	var clock storetest.Clock
	store := open(t, redisstore.Options{URL: testenv.StartRedis(t).URL(), Clock: clock.Now})
	l := limiterOn(store, weir.Limit{Count: 100, Period: time.Minute, Algorithm: weir.FixedWindow, Lease: 50})
	clock.Advance(time.Minute - time.Millisecond)
	admitted(t, l, "k", 1)
	clock.Advance(time.Millisecond)
	if admitted(t, l, "k", 200) != 100 {
		t.Error("the new window did not admit exactly its count")
	}
}
