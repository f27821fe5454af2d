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

// grow moves a locked shard's keys into a larger block.
func (t *table) grow(s *shard) {
	t.move(s, s.block.Load().meter, func(keys []survivor) []survivor { return keys })
}

// rebuild moves a locked shard's keys under meter. It drops those that are as good
// as new, and forgets light spenders until at most keep remain.
func (t *table) rebuild(s *shard, meter *Meter, keep int) {
	earlier := s.block.Load().meter
	t.move(s, meter, func(keys []survivor) []survivor {
		now, live := t.clock.now(), keys[:0]
		for _, key := range keys {
			var u Usage
			if earlier.read(&u, &key.state, now); u.Spent == 0 && u.Earlier == 0 {
				continue
			}
			key.share = float32(earlier.load(&u)) / float32(max(earlier.Capacity, 1))
			if meter != earlier && meter.Shape != Log {
				meter.write(&key.state, meter.carryOver(&u, earlier))
			}
			live = append(live, key)
		}
		s.sweepAt = now + max(meter.Period, minSweepMicros)
		return forgetLightest(live, len(live)-keep)
	})
}

// move locks every key's cell for good, and puts the keys that choose returns in a new block.
func (t *table) move(s *shard, meter *Meter, choose func([]survivor) []survivor) {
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

// carryOver restates a usage that was counted under an earlier limit.
func (m *Meter) carryOver(u *Usage, earlier *Meter) *Usage {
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
