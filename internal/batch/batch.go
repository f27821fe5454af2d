// Package batch lets concurrent callers share a round trip.
//
// A caller that finds a lane idle does its own round trip at once, on its own
// goroutine. Callers that arrive while every lane is busy are gathered and sent
// together when one frees. No timer delays anyone, unless the lanes are told to rest.
package batch

import (
	"context"
	"errors"
	"sync"
	"time"
)

// ErrFull means that the item was turned away because too many are waiting.
var ErrFull = errors.New("too many requests are waiting")

// Options bound a Batcher. The first three must be positive.
type Options struct {
	Lanes      int // round trips in flight at once
	MaxBatch   int // items in one round trip
	MaxWaiting int // items gathered but not yet sent
	// MinOverlap is how many items it takes to start a round trip while another is
	// in flight, for round trips that cost much more than an item. Fewer wait their turn.
	MinOverlap int
	// After a round trip that met other callers, a lane waits up to Rest for as many as it met, or for
	// RestBelow. A steady stream then makes few round trips, and callers who come straight back lose no time.
	Rest      time.Duration
	RestBelow int
	// CPUWait, if set, returns how long goroutines now wait to run. A Queue allows for that.
	CPUWait func() time.Duration
}

// A Batcher gathers items for a flush function.
type Batcher[T any] struct {
	flush   func([]T)
	options Options

	mu        sync.Mutex
	busyLanes int
	waiting   int
	queue     []*group[T]
	// While the only busy lane rests, rested is closed once expected items are waiting.
	rested   chan struct{}
	expected int
}

type group[T any] struct {
	items []T
	done  chan struct{}
}

// New returns a Batcher. flush gets items in arrival order and writes each
// one's result into it, so T is usually a pointer. flush must bound its own
// time: no caller's context reaches it, as no caller owns the batch.
func New[T any](options Options, flush func([]T)) *Batcher[T] {
	return &Batcher[T]{flush: flush, options: options}
}

// Do returns nil once item has been flushed. If ctx ends first, Do returns its
// error; the item is still flushed, so the caller must not touch it again.
func (b *Batcher[T]) Do(ctx context.Context, item T) error {
	b.mu.Lock()
	if b.worthALane(1) {
		b.busyLanes++
		b.mu.Unlock()
		defer b.handOver()
		b.flush([]T{item})
		return nil
	}
	if b.waiting >= b.options.MaxWaiting {
		b.mu.Unlock()
		return ErrFull
	}
	done := b.gather(item)
	if b.rested != nil && b.waiting >= b.expected {
		close(b.rested)
		b.rested = nil
	}
	if b.worthALane(b.waiting) {
		b.busyLanes++
		go b.drain(b.takeNext())
	}
	b.mu.Unlock()

	cancelled := ctx.Done()
	if cancelled == nil {
		<-done
		return nil
	}
	select {
	case <-done:
		return nil
	case <-cancelled:
		return ctx.Err()
	}
}

func (b *Batcher[T]) worthALane(items int) bool {
	return b.busyLanes == 0 || (b.busyLanes < b.options.Lanes && items >= b.options.MinOverlap)
}

func (b *Batcher[T]) gather(item T) <-chan struct{} {
	if n := len(b.queue); n == 0 || len(b.queue[n-1].items) >= b.options.MaxBatch {
		b.queue = append(b.queue, &group[T]{items: make([]T, 0, 32), done: make(chan struct{})})
	}
	last := b.queue[len(b.queue)-1]
	last.items = append(last.items, item)
	b.waiting++
	return last.done
}

// handOver passes the lane to a goroutine, so that the caller who opened it is
// not kept working for others.
func (b *Batcher[T]) handOver() {
	if rested := b.startRest(1); rested != nil {
		go func() {
			b.rest(rested)
			b.drain(b.nextOrIdle())
		}()
		return
	}
	if next := b.nextOrIdle(); next != nil {
		go b.drain(next)
	}
}

func (b *Batcher[T]) drain(next *group[T]) {
	for ; next != nil; next = b.nextOrIdle() {
		b.flush(next.items)
		rested := b.startRest(len(next.items)) // before any of them can come back and be counted twice
		close(next.done)
		if rested != nil {
			b.rest(rested)
		}
	}
}

// startRest returns what to pass to rest, or nil if there is nobody to wait for.
func (b *Batcher[T]) startRest(flushed int) <-chan struct{} {
	if b.options.Rest == 0 {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	expected := min(flushed+b.waiting, b.options.RestBelow)
	if b.busyLanes > 1 || expected <= max(b.waiting, 1) {
		return nil
	}
	b.expected = expected
	b.rested = make(chan struct{})
	return b.rested
}

func (b *Batcher[T]) rest(rested <-chan struct{}) {
	timer := time.NewTimer(b.options.Rest)
	defer timer.Stop()
	select {
	case <-rested:
	case <-timer.C:
		b.mu.Lock()
		defer b.mu.Unlock()
		b.rested = nil
	}
}

func (b *Batcher[T]) nextOrIdle() *group[T] {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.queue) == 0 || (b.busyLanes > 1 && b.waiting < b.options.MinOverlap) {
		b.busyLanes--
		return nil
	}
	return b.takeNext()
}

func (b *Batcher[T]) takeNext() *group[T] {
	next := b.queue[0]
	b.queue[0] = nil
	b.queue = b.queue[1:]
	b.waiting -= len(next.items)
	return next
}
