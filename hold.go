package weir

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Acquire takes one of the key's places under an InFlight limit, and keeps it
// until release is called. release is never nil and may be called twice.
func (l *Limiter) Acquire(ctx context.Context, key string) (decision Decision, release func(), err error) {
	decision, err = l.Allow(ctx, key)
	return decision, Hold(Check{Limiter: l, Key: key, Decision: decision}), err
}

// Hold keeps the InFlight places that AllowAll charged among these checks,
// renewing them for as long as it takes, until release is called.
func Hold(checks ...Check) (release func()) {
	h := &holding{interval: maxPeriod}
	for _, c := range checks {
		if limit := &c.Limiter.meter.Limit; limit.Algorithm == InFlight && c.Decision.Stamp != 0 {
			c.Op, c.Shadow = OpRenew, true
			h.places = append(h.places, c)
			h.interval = min(h.interval, limit.Period/3)
		}
	}
	if h.places == nil {
		return func() {}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.timer = time.AfterFunc(h.interval, h.renew)
	return h.release
}

type holding struct {
	interval time.Duration
	mu       sync.Mutex
	places   []Check
	timer    *time.Timer
}

func (h *holding) renew() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.places == nil {
		return
	}
	if renewed := slices.Clone(h.places); apply(context.Background(), renewed) == nil {
		h.places = renewed
	}
	h.timer.Reset(h.interval)
}

func (h *holding) release() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.timer.Stop()
	_ = RefundAll(context.Background(), h.places...) // a place that is not given back expires
	h.places = nil
}
