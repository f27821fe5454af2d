package main

import (
	"context"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/httplimit"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/redisstore"
)

var (
	ctx = context.Background()
	// plenty admits everything, and forgets no key while it is timed.
	plenty = weir.Limit{Count: 1_000_000, Period: 365 * 24 * time.Hour}
)

func inMemory() weir.Store { return weir.NewMemory(weir.MemoryOptions{}) }

func (b *bench) inRedis() weir.Store {
	store := weir.Must(redisstore.Open(redisstore.Options{
		URL: testenv.StartRedis(b).URL(), Timeout: time.Minute, OnFailure: weir.FailClosed, AlwaysAsk: true,
	}))
	b.Cleanup(func() { _ = store.Close() })
	return store
}

func limiter(store weir.Store, name string, algorithm weir.Algorithm) *weir.Limiter {
	limit := plenty
	limit.Name, limit.Algorithm = name, algorithm
	return weir.Must(weir.New(limit, weir.WithStore(store)))
}

// inParallel does work for each number from 0 to n-1.
func inParallel(n int, work func(i int)) { inLanes(32, n, work) }

// fillingLanes lets many durable changes share each write.
const fillingLanes = 2000

func inLanes(lanes, n int, work func(i int)) {
	var all sync.WaitGroup
	for lane := range lanes {
		all.Go(func() {
			for i := lane; i < n; i += lanes {
				work(i)
			}
		})
	}
	all.Wait()
}

func clients(b *bench, n int, store weir.Store) {
	anyKey := func() string { return strconv.Itoa(rand.IntN(n)) }
	var l *weir.Limiter
	for _, algorithm := range []weir.Algorithm{weir.SlidingLog, weir.SlidingWindow, weir.TokenBucket} {
		l = limiter(store, algorithm.String(), algorithm)
		b.once(linear, "a first Allow for each, "+algorithm.String(), func() {
			inParallel(n, func(i int) { weir.Must(l.Allow(ctx, strconv.Itoa(i))) })
		})
		b.time(flat, "Allow, "+algorithm.String(), func() { weir.Must(l.Allow(ctx, anyKey())) })
	}
	b.time(flat, "Peek", func() { weir.Must(l.Peek(ctx, anyKey())) })
	b.time(flat, "Wait", func() { b.Check(l.Wait(ctx, anyKey())) })
	b.time(flat, "AllowN and Refund", func() {
		key := anyKey()
		b.Check(l.Refund(ctx, key, 5, weir.Must(l.AllowN(ctx, key, 5))))
	})
	b.time(flat, "Reset", func() { b.Check(l.Reset(ctx, anyKey())) })
	places := weir.Must(weir.New(weir.AtOnce(5), weir.WithStore(store)))
	b.time(flat, "Acquire and release", func() {
		_, release, err := places.Acquire(ctx, anyKey())
		b.Check(err)
		release()
	})
	switch store := store.(type) {
	case *weir.Memory:
		b.time(flat, "Len", func() { store.Len() })
		b.time(linear, "Sweep", store.Sweep)
	case *redisstore.Store:
		b.time(flat, "Ping and Stats", func() { b.Check(store.Ping(ctx)); store.Stats() })
		b.time(flat, "Open and Close", func() {
			b.Check(weir.Must(redisstore.Open(redisstore.Options{URL: "redis://127.0.0.1"})).Close())
		})
	}
}

func longLog(b *bench, n int, store weir.Store) {
	l := limiter(store, "log", weir.SlidingLog)
	first := weir.Must(l.Allow(ctx, "key"))
	b.once(linear, "filling it", func() {
		for range n {
			weir.Must(l.Allow(ctx, "key"))
		}
	})
	b.time(flat, "Peek", func() { weir.Must(l.Peek(ctx, "key")) })
	b.time(flat, "Allow and Refund", func() { b.Check(l.Refund(ctx, "key", 1, weir.Must(l.Allow(ctx, "key")))) })
	b.time(flat, "Refund of the oldest", func() { b.Check(l.Refund(ctx, "key", 1, first)) })
	b.time(linear, "AllowN of the whole limit, refused", func() { weir.Must(l.AllowN(ctx, "key", plenty.Count)) })
}

func group(b *bench, n int, store weir.Store) {
	var checks []weir.Check
	b.time(linear, "New", func() {
		checks = each(n, func(i int) weir.Check {
			return weir.Check{Limiter: limiter(store, strconv.Itoa(i), weir.TokenBucket), Key: "key"}
		})
	})
	b.time(linear, "AllowAll and RefundAll", func() {
		weir.Must(weir.AllowAll(ctx, checks...))
		b.Check(weir.RefundAll(ctx, checks...))
	})
	places := weir.Must(weir.New(weir.AtOnce(5), weir.WithStore(store)))
	for i := range checks {
		checks[i] = weir.Check{Limiter: places, Key: strconv.Itoa(i)}
	}
	b.time(linear, "AllowAll and Hold", func() {
		weir.Must(weir.AllowAll(ctx, checks...))
		weir.Hold(checks...)()
	})
}

// advising is a server that answers at once, with RateLimit fields.
type advising struct{}

func (advising) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody,
		Header: http.Header{"Ratelimit": {"limit=100, remaining=99, reset=60"}}}, nil
}

func pacing(b *bench, n int) {
	paced := weir.Must(weir.New(weir.Limit{Count: 100_000, Period: time.Second, Burst: 100}))
	b.time(linear, "Wait, all on one key at 100,000 a second", func() {
		var waiters sync.WaitGroup
		for range n {
			waiters.Go(func() { b.Check(paced.Wait(ctx, "key")) })
		}
		waiters.Wait()
	})
	b.time(linear, "NewPool, Submit and Wait", func() {
		pool := weir.NewPool(ctx, weir.PoolOptions[int]{Workers: 8, Queue: 2 * n}, func(context.Context, int) error {
			return nil
		})
		for i := range n {
			b.Check(pool.Submit(ctx, i))
			b.Check(pool.TrySubmit(i))
		}
		b.Check(pool.Wait())
	})
	transport, request, host := &httplimit.Transport{Base: advising{}}, httptest.NewRequest(http.MethodGet, "/", nil), 0
	visit := func() {
		host++
		request.URL.Host = strconv.Itoa(host % (2 * n))
		b.Check(weir.Must(transport.RoundTrip(request)).Body.Close())
	}
	lap(n, visit)
	b.time(flat, "Transport.RoundTrip", visit)
}
