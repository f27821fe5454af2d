package registry

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/batch"
)

const (
	defaultPatience   = 3 * time.Second
	defaultMaxWaiting = 8192
	maxBatch          = 512
	// A statement and its commit cost the database as much as dozens of rows.
	minOverlap = 64
)

// ErrStalled means that the database is not answering in time.
var ErrStalled = errors.New("the database is not answering in time")

// A queue is a batcher with a deadline. Once a batch has run out of time, one
// caller at a time tries the database and the others are refused at once.
type queue[T any] struct {
	batcher  *batch.Batcher[*queued[T]]
	patience time.Duration
	stalled  atomic.Bool
	probing  atomic.Bool
}

type queued[T any] struct {
	item  T
	since time.Time
	tried bool
}

func newQueue[T any](lanes int, options Options, flush func(context.Context, []T)) *queue[T] {
	q := &queue[T]{patience: cmp.Or(options.Patience, defaultPatience)}
	bounds := batch.Options{Lanes: lanes, MaxBatch: maxBatch, MinOverlap: minOverlap, MaxWaiting: cmp.Or(options.MaxWaiting, defaultMaxWaiting)}
	q.batcher = batch.New(bounds, func(waiting []*queued[T]) {
		// Whoever has waited half their time is turned away, which leaves the rest the other half.
		now := time.Now()
		for len(waiting) > 0 && now.Sub(waiting[0].since) > q.patience/2 {
			waiting = waiting[1:]
		}
		if len(waiting) == 0 {
			return
		}
		items := make([]T, len(waiting))
		for i, entry := range waiting {
			items[i], entry.tried = entry.item, true
		}
		ctx, cancel := context.WithDeadline(context.Background(), waiting[0].since.Add(q.patience))
		defer cancel()
		flush(ctx, items)
		q.stalled.Store(ctx.Err() != nil)
	})
	return q
}

func (q *queue[T]) do(item T) error {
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
