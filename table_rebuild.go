package weir

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// survivor is a key on its way to a new block.
type survivor struct {
	tag   int64
	state state
	share float32 // of its allowance that it has spent
}

var survivorPool = sync.Pool{New: func() any { return new([]survivor) }}

// grow moves a locked shard's keys into a larger block.
func (t *table) grow(s *shard) {
	t.move(s, func(keys []survivor) []survivor { return keys })
}

// sweep drops a locked shard's keys that are as good as new.
func (t *table) sweep(s *shard) {
	if s.keys > 0 {
		t.rebuild(s, t.maxShardKeys)
	}
}

// retireIfUnused sweeps only as far as the first shard that keeps a key.
func (t *table) retireIfUnused() bool {
	for i := range t.shards {
		s := &t.shards[i]
		s.mu.Lock()
		defer s.mu.Unlock() // no key may enter a shard that has been found empty
		t.sweep(s)
		if s.keys > 0 {
			return false
		}
	}
	t.retired.Store(!t.hasChanges())
	return t.retired.Load()
}

// rebuild drops a locked shard's keys that are as good as new, and forgets light
// spenders until at most keep remain.
func (t *table) rebuild(s *shard, keep int) {
	meter := t.meter
	t.move(s, func(keys []survivor) []survivor {
		now, live := t.clock.now(), keys[:0]
		for _, key := range keys {
			var u Usage
			meter.read(&u, &key.state, now)
			if u.isUnused() {
				continue
			}
			key.share = float32(meter.load(&u)) / float32(max(meter.Capacity, 1))
			live = append(live, key)
		}
		s.sweepAt = now + max(meter.Period, minSweepMicros)
		return forgetLightest(live, len(live)-keep)
	})
}

// move locks every key's cell for good, and puts the keys that choose returns in a new block.
func (t *table) move(s *shard, choose func([]survivor) []survivor) {
	meter := t.meter
	buffer, old := survivorPool.Get().(*[]survivor), s.block.Load()
	all := slices.Grow((*buffer)[:0], s.keys)
	for word := 0; word < len(old.words); word += old.stride {
		if tag := atomic.LoadInt64(&old.words[word]); tag != 0 {
			all = append(all, survivor{tag: tag})
			for !(cell{old, word}).tryLock(&all[len(all)-1].state) {
				runtime.Gosched()
			}
		}
	}
	live := choose(all)

	// Windows have larger cells, so they are packed tighter to stay under 40 bytes a key.
	startLoad, endLoad := 0.46, 0.66
	if meter.Shape != Schedule {
		startLoad, endLoad = 0.66, 0.85
	}
	b := newBlock(meter, int(min(float64(len(live))/startLoad+8, float64(t.maxShardKeys)/endLoad+2)))
	for _, key := range live {
		word, _ := b.probe(key.tag)
		b.words[word], b.words[word+1] = key.tag, key.state.mark
		switch meter.Shape {
		case Window:
			b.words[word+2] = int64(key.state.counts)
			cell{b, word}.setOwed(key.state.owed)
		case Log:
			b.logs[word/b.stride] = *key.state.log
		}
	}
	s.keys, s.growAt = len(live), int(float64(b.cells)*endLoad)
	s.block.Store(b)

	clear(all)
	*buffer = all
	survivorPool.Put(buffer)
}

// forgetLightest drops up to excess keys, none of which has spent over half its allowance.
func forgetLightest(keys []survivor, excess int) []survivor {
	if excess <= 0 {
		return keys
	}
	shares := make([]float32, len(keys))
	for i, key := range keys {
		shares[i] = key.share
	}
	slices.Sort(shares)
	cutoff := min(shares[excess-1], 0.5)
	lighter, _ := slices.BinarySearch(shares, cutoff)
	ties := excess - lighter
	// Ties are thinned evenly: taking the first ones would crowd the keys that
	// stay into one end of the block.
	tied := 0
	for _, share := range shares[lighter:] {
		if share == cutoff {
			tied++
		}
	}
	seen := 0
	return slices.DeleteFunc(keys, func(key survivor) bool {
		if key.share != cutoff {
			return key.share < cutoff
		}
		seen++
		return seen*ties/tied > (seen-1)*ties/tied
	})
}
