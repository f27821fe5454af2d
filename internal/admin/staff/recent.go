package staff

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/weir/weir/internal/admin/store"
)

const (
	// grace is how long accounts and sessions keep working while the store is away. It is also
	// the longest that one which has been ended can work on a node that has been cut off.
	grace = 15 * time.Minute
	// retryAfter keeps each call from waiting for a store that has just failed.
	retryAfter = 3 * time.Second
	// refreshInterval is how soon every node has a change, and so could put it back if Redis lost it.
	refreshInterval = time.Second
)

// A recent is a section of the store, and what it held when it could last be read.
type recent[Value any] struct {
	saved   store.Store
	section string

	mu       sync.Mutex
	lastRead map[string]Value
	readAt   time.Time
	failedAt time.Time
}

// read returns a map that must not be changed.
func (r *recent[Value]) read(ctx context.Context) (map[string]Value, error) {
	started := time.Now()
	values, err := store.Read[Value](ctx, r.saved, r.section)
	if err != nil {
		r.noteFailure(ctx)
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failedAt = time.Time{}
	if !started.Before(r.readAt) {
		r.lastRead = values
		r.readAt = started
	}
	return values, nil
}

func (r *recent[Value]) noteFailure(ctx context.Context) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if ctx.Err() == nil {
		r.failedAt = time.Now()
	}
}

func (r *recent[Value]) isAway() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Since(r.failedAt) < retryAfter
}

// last is nil once the grace is over.
func (r *recent[Value]) last() map[string]Value {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.readAt) > grace {
		return nil
	}
	return r.lastRead
}

// known returns the values in the store or, if it is away, those that it lately had.
func (r *recent[Value]) known(ctx context.Context) (values map[string]Value, isCurrent bool) {
	if !r.isAway() {
		values, err := r.read(ctx)
		if err == nil {
			return values, true
		}
	}
	return r.last(), false
}

// named is known for one value, which is zero if there is none.
func (r *recent[Value]) named(ctx context.Context, name string) (value Value, isCurrent bool) {
	if r.isAway() {
		return r.last()[name], false
	}
	text, err := r.saved.Get(ctx, r.section, name)
	if err == nil && text != nil {
		err = json.Unmarshal(text, &value)
	}
	if err != nil {
		r.noteFailure(ctx)
		return r.last()[name], false
	}
	return value, true
}
