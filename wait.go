package weir

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/weir/weir/internal/pause"
)

// Wait blocks until the key may go ahead. See WaitN.
func (l *Limiter) Wait(ctx context.Context, key string) error { return l.WaitN(ctx, key, 1) }

// WaitN blocks until cost fits, spends it, and waits out a LeakyBucket's delay.
// Callers in one process go in the order they came. After an error nothing is
// spent, and a wait that would pass the context's deadline fails at once.
func (l *Limiter) WaitN(ctx context.Context, key string, cost int64) error {
	decision, err := l.takeInTurn(ctx, key, cost)
	if err != nil {
		return err
	}
	if err := sleepWithin(ctx, decision.Delay); err != nil {
		_ = l.Refund(ctx, key, cost, decision) // a lost refund only errs on the safe side
		return err
	}
	return nil
}

func (l *Limiter) takeInTurn(ctx context.Context, key string, cost int64) (Decision, error) {
	if cost > l.meter.Size {
		return Decision{}, ErrNeverFits
	}
	leave, err := l.waiters.enter(ctx, key)
	if err != nil {
		return Decision{}, err
	}
	defer leave()
	for {
		decision, err := l.AllowN(ctx, key, cost)
		if err != nil || decision.Allowed {
			return decision, err
		}
		if decision.RetryAfter == Never {
			return decision, ErrNeverFits
		}
		if err := sleepWithin(ctx, decision.RetryAfter); err != nil {
			return decision, err
		}
	}
}

func sleepWithin(ctx context.Context, wait time.Duration) error {
	if deadline, ok := ctx.Deadline(); ok && wait > 0 && time.Until(deadline) < wait {
		return fmt.Errorf("weir: a wait of %v would pass the deadline: %w", wait, context.DeadlineExceeded)
	}
	return pause.For(ctx, wait)
}

// turnstiles lets one waiter for each key ask the store while the rest stand in
// line. It holds a key only while somebody waits for it.
type turnstiles struct {
	mu    sync.Mutex
	byKey map[string]*turnstile
}

type turnstile struct {
	front   chan struct{}
	waiters int
}

func (t *turnstiles) enter(ctx context.Context, key string) (leave func(), err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	line := t.count(key, +1)
	select {
	case line.front <- struct{}{}:
		return func() { <-line.front; t.count(key, -1) }, nil
	case <-ctx.Done():
		t.count(key, -1)
		return nil, ctx.Err()
	}
}

func (t *turnstiles) count(key string, change int) *turnstile {
	t.mu.Lock()
	defer t.mu.Unlock()
	line := t.byKey[key]
	if line == nil {
		if t.byKey == nil {
			t.byKey = map[string]*turnstile{}
		}
		line = &turnstile{front: make(chan struct{}, 1)}
		t.byKey[key] = line
	}
	if line.waiters += change; line.waiters == 0 {
		delete(t.byKey, key)
	}
	return line
}
