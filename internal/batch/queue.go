package batch

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// ErrStalled means that the database is not answering in time.
var ErrStalled = errors.New("the database is not answering in time")

// A Queue is a Batcher with a deadline. Once a batch has run out of time, one
// caller at a time tries the database and the others are refused at once.
type Queue[T any] struct {
	batcher *Batcher[*queued[T]]
	stalled atomic.Bool
	probing atomic.Bool
}

type queued[T any] struct {
	item  T
	since time.Time
	tried bool
}

// NewQueue returns a Queue whose callers wait no longer than patience, or up to three times
// that in a process that is short of CPU.
func NewQueue[T any](bounds Options, patience time.Duration, flush func(context.Context, []T)) *Queue[T] {
	q := &Queue[T]{}
	bounds.Rest = min(bounds.Rest, patience/20) // nobody is turned away for a rest
	q.batcher = New(bounds, func(waiting []*queued[T]) {
		allowed := patience + bounds.cpuAllowance(patience)
		// Whoever has waited half their time is turned away, which leaves the rest the other half.
		now := time.Now()
		for len(waiting) > 0 && now.Sub(waiting[0].since) > allowed/2 {
			waiting = waiting[1:]
		}
		if len(waiting) == 0 {
			return
		}
		items := make([]T, len(waiting))
		for i, entry := range waiting {
			items[i], entry.tried = entry.item, true
		}
		ctx, cancel := context.WithDeadline(context.Background(), waiting[0].since.Add(allowed))
		defer cancel()
		flush(ctx, items)
		q.stalled.Store(ctx.Err() != nil)
	})
	return q
}

// turnsPerBatch is about how often a batch's goroutines queue for the CPU, over its own round trips and the last one's.
const turnsPerBatch = 20

// cpuAllowance is time that is not the database's fault. Refusing people for it would only bring them back as more work.
func (o Options) cpuAllowance(patience time.Duration) time.Duration {
	if o.CPUWait == nil {
		return 0
	}
	return min(turnsPerBatch*o.CPUWait(), 2*patience)
}

// Do returns nil once item has been flushed. After an error it was not.
func (q *Queue[T]) Do(item T) error {
	if q.stalled.Load() {
		if !q.probing.CompareAndSwap(false, true) {
			return ErrStalled
		}
		defer q.probing.Store(false)
	}
	entry := &queued[T]{item: item, since: time.Now()}
	if err := q.batcher.Do(context.Background(), entry); err != nil {
		return err
	}
	if !entry.tried {
		return ErrStalled
	}
	return nil
}
