package proxy

import (
	"errors"
	"sync/atomic"
)

// shareOfFree is how many times the free connections one upstream may hold. So one that stalls takes two
// thirds of them, and two take two fifths each, while an upstream that holds few is never refused.
const shareOfFree = 2

var errCrowded = errors.New("the upstream holds its whole share of the connections")

// Bulkheads keep a slow upstream from taking the connections that forms, rooms and other upstreams need.
// They count the requests that await a reply's header, as the listener cannot close those to make room.
type Bulkheads struct {
	capacity atomic.Int64
	waiting  atomic.Int64
	// unattended counts the replies that are being read for their cost alone.
	unattended atomic.Int64
}

// SetCapacity says how many requests the listener can hold. Until then, there is no bound.
func (b *Bulkheads) SetCapacity(connections int) { b.capacity.Store(int64(connections)) }

// addUnattended reports false if such replies already hold a quarter of the connections.
func (b *Bulkheads) addUnattended() bool {
	capacity := b.capacity.Load()
	if b.unattended.Add(1) > capacity/4 && capacity > 0 {
		b.unattended.Add(-1)
		return false
	}
	return true
}

// A bulkhead is one upstream's part.
type bulkhead struct {
	all     *Bulkheads
	waiting atomic.Int64
}

func (b *bulkhead) isFull() bool {
	capacity := b.all.capacity.Load()
	own := b.waiting.Load()
	return capacity > 0 && own > 0 && own >= shareOfFree*(capacity-b.all.waiting.Load())
}

func (b *bulkhead) add(requests int64) {
	b.waiting.Add(requests)
	b.all.waiting.Add(requests)
}
