package registry

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/weir/weir/internal/sleep"
)

const (
	upkeepInterval = 2 * time.Second
	upkeepTimeout  = time.Minute
	// Above rushRate submissions a second, people come first, and a census is taken only when it is needed.
	rushRate = 1000
)

// Upkeep is the background work on the registers of one Store.
type Upkeep struct {
	Registers []*Register
	// ForStaff keeps the counts and the phones ready, on a node that has an admin listener.
	ForStaff bool
	Log      *slog.Logger
}

// Run works until ctx ends.
func (u Upkeep) Run(ctx context.Context) {
	store := u.Registers[0].store
	var chores sync.WaitGroup
	defer chores.Wait()
	chores.Go(func() { u.every(ctx, "merge the list of changed rows", bounded(store.MergeBlockChanges)) })
	for _, r := range u.Registers {
		chores.Go(func() {
			u.every(ctx, "erase expired answers", func(ctx context.Context) error { return u.expire(ctx, r) })
		})
		if r.hasDraw() {
			lapse := func(ctx context.Context) error {
				now := time.Now()
				if err := r.NoteServing(ctx, now); err != nil {
					return err
				}
				return r.LapsePlaces(ctx, now)
			}
			chores.Go(func() { u.every(ctx, "pass on the places that lapsed", bounded(lapse)) })
			chores.Go(func() { u.every(ctx, "queue the draw's results", r.TellResults) })
		}
		if u.ForStaff {
			chores.Go(func() { u.every(ctx, "count the registrations", bounded(censusTaker(r))) })
		}
	}
}

func (u Upkeep) every(ctx context.Context, what string, chore func(context.Context) error) {
	for {
		err := chore(ctx)
		if err != nil && ctx.Err() == nil {
			u.Log.Warn("could not "+what, "cause", err.Error())
		}
		if sleep.For(ctx, upkeepInterval) != nil {
			return
		}
	}
}

func bounded(chore func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, upkeepTimeout)
		defer cancel()
		return chore(ctx)
	}
}

func (u Upkeep) expire(ctx context.Context, r *Register) error {
	erased, err := r.ApplyRetention(ctx, time.Now())
	if erased > 0 {
		u.Log.Info("erased the answers whose date has come", "form", r.Name, "rows", erased)
	}
	return err
}

// censusTaker's first turn only notes the newest ID, as a node may start in a rush.
func censusTaker(r *Register) func(context.Context) error {
	var mark int64
	var markedAt time.Time
	return func(ctx context.Context) error {
		newest, err := r.store.newestID(ctx)
		if err != nil {
			return err
		}
		isCalm := !markedAt.IsZero() && float64(newest-mark) < rushRate*time.Since(markedAt).Seconds()
		mark = newest
		markedAt = time.Now()
		if !isCalm || r.InRush() {
			return nil
		}
		return r.TakeCensus(ctx)
	}
}
