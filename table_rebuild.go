package weir

import (
	"math"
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

// rebuild copies a locked shard's live keys into a new block under meter, and
// forgets light spenders until at most keep remain.
func (t *table) rebuild(s *shard, meter *Meter, keep int) {
	buffer := survivorPool.Get().(*[]survivor)
	live, now := s.block.Load().retire((*buffer)[:0], meter, t.clock)
	live = forgetLightest(live, len(live)-keep)

	// Windows have larger cells, so they are packed tighter to stay under 40 bytes a key.
	startLoad, endLoad := 0.46, 0.7
	if meter.Shape != Schedule {
		startLoad, endLoad = 0.66, 0.85
	}
	cells := min(float64(len(live))/startLoad+8, float64(t.maxShardKeys)/endLoad+2)
	b := newBlock(meter, int(cells))
	for _, key := range live {
		word, _ := b.probe(key.tag)
		b.words[word], b.words[word+1] = key.tag, key.state.mark
		switch meter.Shape {
		case Window:
			b.words[word+2] = int64(key.state.counts)
		case Log:
			b.logs[word/b.stride] = *key.state.log
		}
	}
	s.keys, s.growAt, s.sweepAt = len(live), int(float64(b.cells)*endLoad), now+sweepEveryMicros
	s.block.Store(b)

	clear(live)
	*buffer = live
	survivorPool.Put(buffer)
}

// retire locks every key's cell for good, and appends those that have spent something.
func (b *block) retire(live []survivor, next *Meter, clock *clock) ([]survivor, int64) {
	for word := 0; word < len(b.words); word += b.stride {
		if tag := atomic.LoadInt64(&b.words[word]); tag != 0 {
			key := survivor{tag: tag}
			for !(cell{b, word}).tryLock(&key.state) {
				runtime.Gosched()
			}
			live = append(live, key)
		}
	}
	now, kept := clock.now(), live[:0]
	for _, key := range live {
		u := b.meter.usage(key.state, now)
		if u.Spent == 0 && u.Earlier == 0 {
			continue
		}
		key.share = float32(b.meter.load(u)) / float32(max(b.meter.Capacity, 1))
		if next != b.meter && next.Shape != Log {
			key.state = next.pack(next.carryOver(u, b.meter))
		}
		kept = append(kept, key)
	}
	clear(live[len(kept):])
	return kept, now
}

// carryOver restates a usage that was counted under an earlier limit.
func (m *Meter) carryOver(u Usage, earlier *Meter) Usage {
	if m.Shape == Window {
		u.End = m.WindowEnd(u.Now)
		return u
	}
	debt := math.Ceil(float64(u.Spent) / float64(earlier.Scale) * float64(m.Scale))
	u.Spent = int64(min(debt, float64(m.Capacity)))
	return u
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
