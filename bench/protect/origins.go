package main

import (
	"context"
	"crypto/sha256"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/internal/loadtest/origin"
	"github.com/weir/weir/internal/testenv"
)

// A kind is a sort of origin. Like most real ones, each goes on working for a client that has left.
type kind struct {
	name string
	// slots is the concurrency at which it does its best.
	slots int
	// usesCPU means that copies cannot run side by side.
	usesCPU bool
	// build returns a new copy, which stops working when ctx ends, and the switch that halves its capacity.
	build func(ctx context.Context, r *rig.Run) (http.Handler, func(halved bool))
	// draw returns a path, and its work as a multiple of the mean. It is nil if all requests are alike.
	draw func(*rand.Rand) (path string, weight float64)
}

var kinds = []kind{
	{name: "fragile", slots: 6, build: fragile},
	{name: "cpu", slots: 2, usesCPU: true, build: cpuBound},
	{name: "postgres", slots: databasePool, build: databaseBacked},
	{name: "mixed", slots: mixedWorkers, build: mixedRoutes, draw: drawMixed},
}

func (k kind) request(random *rand.Rand) (path string, weight float64) {
	if k.draw == nil {
		return "/", 1
	}
	return k.draw(random)
}

func fragile(context.Context, *rig.Run) (http.Handler, func(bool)) {
	site := origin.New(origin.Options{Capacity: 60, Workers: 6, Backlog: 400, Slowdown: 3})
	return site, site.Halve
}

// acquire takes a place in a pool, unless the origin has been stopped.
func acquire(ctx context.Context, pool chan struct{}) bool {
	select {
	case pool <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// cpuBound hashes on one core, which its requests share in slices, as threads would.
func cpuBound(ctx context.Context, _ *rig.Run) (http.Handler, func(bool)) {
	const slices = 20
	core := make(chan struct{}, 1)
	block := make([]byte, 1<<20)
	var halved atomic.Bool
	return http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		for range slices {
			if !acquire(ctx, core) {
				return
			}
			sha256.Sum256(block)
			if halved.Load() {
				sha256.Sum256(block)
			}
			<-core
		}
	}), halved.Store
}

const databasePool = 4

// databaseURL is set by startDatabase.
var databaseURL string

func startDatabase(r *rig.Run) {
	databaseURL = testenv.StartPostgres(r, "max_connections=200").NewDatabase(r)
	pool, err := pgxpool.New(context.Background(), databaseURL)
	r.Check(err)
	defer pool.Close()
	_, err = pool.Exec(context.Background(), "CREATE TABLE visits (id bigserial PRIMARY KEY, path text)")
	r.Check(err)
}

// databaseBacked commits a row, in a statement that also waits 30 to 90 ms as if for a disk.
func databaseBacked(ctx context.Context, r *rig.Run) (http.Handler, func(bool)) {
	config, err := pgxpool.ParseConfig(databaseURL)
	r.Check(err)
	config.MaxConns = databasePool
	pool, err := pgxpool.NewWithConfig(ctx, config)
	r.Check(err)
	context.AfterFunc(ctx, pool.Close)
	var halved atomic.Bool
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		seconds := 0.03 + 0.06*rand.Float64()
		if halved.Load() {
			seconds *= 2
		}
		const insert = "INSERT INTO visits (path) SELECT $1::text FROM pg_sleep($2)"
		if _, err := pool.Exec(ctx, insert, request.URL.Path, seconds); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}), halved.Store
}

const (
	mixedWorkers = 8
	cheapWork    = 5 * time.Millisecond
	dearWork     = 500 * time.Millisecond
	dearShare    = 0.2
)

func drawMixed(random *rand.Rand) (path string, weight float64) {
	const mean = dearShare*float64(dearWork) + (1-dearShare)*float64(cheapWork)
	if random.Float64() < dearShare {
		return "/report", float64(dearWork) / mean
	}
	return "/", float64(cheapWork) / mean
}

// mixedRoutes serves both routes from one pool of workers. Halving takes half of them away.
func mixedRoutes(ctx context.Context, _ *rig.Run) (http.Handler, func(bool)) {
	workers, fewerWorkers := make(chan struct{}, mixedWorkers), make(chan struct{}, mixedWorkers/2)
	var halved atomic.Bool
	return http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		if halved.Load() && acquire(ctx, fewerWorkers) {
			defer func() { <-fewerWorkers }()
		}
		if !acquire(ctx, workers) {
			return
		}
		work := cheapWork
		if request.URL.Path == "/report" {
			work = dearWork
		}
		time.Sleep(work)
		<-workers
	}), halved.Store
}

// A site is a running copy of an origin, which times its own replies.
type site struct {
	url   string
	halve func(bool)

	mu        sync.Mutex
	latencies []time.Duration
}

func (k kind) start(r *rig.Run) *site {
	ctx, stop := context.WithCancel(context.Background())
	handler, halve := k.build(ctx, r)
	s := &site{halve: halve}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		began := time.Now()
		handler.ServeHTTP(w, request)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.latencies = append(s.latencies, time.Since(began))
	}))
	s.url = server.URL
	r.Cleanup(func() {
		stop()
		_ = server.Config.Close() // without waiting for the backlog
	})
	return s
}

// takeLatencies returns those since it was last called.
func (s *site) takeLatencies() []time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := s.latencies
	s.latencies = nil
	return taken
}
