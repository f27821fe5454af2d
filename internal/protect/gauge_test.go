package protect

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/internal/stage"
)

func TestTuning(t *testing.T) {
	for name, c := range map[string]struct {
		every             int // one request in this many is of the kind below
		uploadSeconds     int
		answer            time.Duration
		status            int
		clientLeft, wants bool
	}{
		"healthy":       {every: 1, answer: 900 * ms, status: 404},
		"a few slow":    {every: 20, answer: 2 * second, status: 200},
		"slow":          {every: 5, answer: 2 * second, status: 200, wants: true},
		"slow posts":    {every: 5, uploadSeconds: 1, answer: 2 * second, status: 200, wants: true},
		"hanging":       {every: 1, answer: time.Hour, status: 200, wants: true},
		"failing":       {every: 5, status: 502, wants: true},
		"limited":       {every: 2, status: 429},
		"slow uploads":  {every: 1, uploadSeconds: 3, status: 200},
		"clients leave": {every: 2, status: 502, clientLeft: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var strained atomic.Bool
				gauge := NewGauge(&Tuning{Latency: second, Errors: 0.05}, func() { strained.Store(true) })
				for i := range 200 {
					time.Sleep(100 * ms)
					if i%c.every != 0 {
						stage.Handler(gauge, http.NotFoundHandler()).ServeHTTP(httptest.NewRecorder(), get(""))
						continue
					}
					ctx, leave := context.WithCancel(t.Context())
					r := httptest.NewRequestWithContext(ctx, http.MethodPost, "/", &slowBody{left: c.uploadSeconds})
					r.ContentLength = int64(c.uploadSeconds)
					go stage.Handler(gauge, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
						defer leave()
						_, _ = io.ReadAll(r.Body)
						time.Sleep(c.answer)
						if c.clientLeft {
							leave()
						}
						w.WriteHeader(c.status)
					})).ServeHTTP(httptest.NewRecorder(), r)
				}
				if strained.Load() != c.wants {
					t.Errorf("strained: %v", strained.Load())
				}
				time.Sleep(2 * time.Hour)
			})
		})
	}
}

func TestAnUpstreamThatNeverAnswersLowersThePace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gauge := NewGauge(nil, nil)
		for range stuckRequests {
			gauge.Decide(stage.View(get("")), &stage.Outcome{})
		}
		time.Sleep(stuckAfter + second)
		if pace := gauge.Pace(time.Now(), 100, true); pace >= 100 {
			t.Errorf("the pace is %v", pace)
		}
	})
}

// openRoom lets an endless line into a guarded world. Each person sends a request at once, and another
// ten seconds later.
func openRoom(w *world) {
	pace := FirstPace
	pacers := map[*gate]*pacer{}
	for _, g := range w.gates {
		p := &pacer{}
		pacers[g] = p
		var adjust func()
		adjust = func() {
			pace = p.next(w.now, pace, true, false)
			w.after(second, adjust)
		}
		w.after(time.Duration(w.random.Int64N(int64(second))), adjust)
	}
	w.onReply = func(g *gate, s sample) { pacers[g].observe(w.now, s) }
	inside := &stream{name: "inside", rank: passRank}
	var admit func()
	admit = func() {
		w.send(inside)
		w.after(10*second, func() { w.send(inside) })
		w.after(fromSeconds(1/pace), admit)
	}
	admit()
}

func TestARoomFindsItsPace(t *testing.T) {
	// Each of several nodes has a small share of the slots and of the evidence, so together they do worse.
	for nodes, want := range map[int]struct{ served, lost float64 }{1: {0.7, 0.02}, 3: {0.6, 0.08}} {
		for _, m := range []model{models[1], models[2], models[4]} {
			t.Run(fmt.Sprint(m.name, " on ", nodes), func(t *testing.T) {
				eachSeed(t, func(t *testing.T, seed uint64) {
					o, _ := m.build()
					w := newWorld(seed, nodes, o, m.load)
					openRoom(w)
					for _, factor := range []float64{1, 2} {
						w.workload = slowed(m.load, factor)
						w.measure(90 * second)
						got := wantServed(t, w, 90*second, want.served, m.best/factor)
						if lost := total(got.sent) - total(got.served); float64(lost) > want.lost*float64(total(got.sent)) {
							t.Errorf("%d of %d requests from inside were lost", lost, total(got.sent))
						}
					}
				})
			})
		}
	}
}
