package weir

import (
	"hash/maphash"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	maxShards        = 64
	minShardKeys     = 2048
	spinsBeforeYield = 16
	// lockedMark in a cell means that someone is changing it or, once its block
	// has been replaced, that it has moved.
	lockedMark = -1
	// absentMark in a cell means that the key's state, if it has one, is in another
	// table of the family.
	absentMark = -2
	// A full shard of heavy spenders is not searched for room again sooner than this.
	fullPauseMicros = 100_000
	// Arriving keys sweep a shard once a period, and at most this often. Growing
	// does not sweep, or light clients would be dropped and added again all the time.
	minSweepMicros = 10_000_000
)

// table holds the keys of one name at one rate. Lookups take no lock: a cell never
// changes its owner, and keys leave only when a shard is copied into a new block.
type table struct {
	seed         maphash.Seed
	shape        Shape
	clock        *clock
	shards       []shard
	maxShardKeys int
	// salt and changes, one for each shard, are set if the table is saved.
	salt    *Salt
	changes []changeSet

	name   tableName
	meter  *Meter
	family *family
	// retired means that the table was empty and has left its Memory. It takes no more keys.
	retired atomic.Bool
}

type shard struct {
	block atomic.Pointer[block]

	mu                 sync.Mutex // held to add or remove keys
	keys, growAt       int
	sweepAt, fullUntil int64
}

// block is an open-addressed array without pointers, which the garbage collector
// skips. A cell is a tag, a mark and, for a window, its counts.
type block struct {
	meter  *Meter
	words  []int64
	cells  uint64
	stride int
	logs   []hitLog
	// debts has what each window owes. Few keys ever do, so it is made when the first does.
	debts atomic.Pointer[[]int64]
}

type cell struct {
	block *block
	word  int // index of the tag
}

func newTable(name tableName, meter *Meter, clock *clock, maxKeys int) *table {
	shards := 1
	for shards < maxShards && maxKeys/shards >= 2*minShardKeys {
		shards *= 2
	}
	t := &table{
		seed: maphash.MakeSeed(), shape: meter.Shape, clock: clock, name: name, meter: meter,
		shards: make([]shard, shards), maxShardKeys: maxKeys / shards,
	}
	empty := newBlock(meter, 1)
	for i := range t.shards {
		t.shards[i].block.Store(empty)
	}
	return t
}

func newBlock(meter *Meter, cells int) *block {
	b := &block{meter: meter, cells: uint64(cells), stride: 2}
	switch meter.Shape {
	case Window:
		b.stride = 3
	case Log:
		b.logs = make([]hitLog, cells)
	}
	// Grow rounds up to the allocator's size, so the spare room costs nothing.
	b.words = slices.Grow(b.words, cells*b.stride)
	if meter.Shape != Log {
		b.cells = uint64(cap(b.words) / b.stride)
	}
	b.words = b.words[:int(b.cells)*b.stride]
	return b
}

// tag is never zero, which marks an empty cell.
func (t *table) tag(key string) int64 {
	if t.salt != nil {
		return t.salt.stableTag(key)
	}
	return int64(maphash.String(t.seed, key) | 1)
}

func (t *table) shardIndex(tag int64) int { return int(tag>>1) & (len(t.shards) - 1) }

func (t *table) shardOf(tag int64) *shard { return &t.shards[t.shardIndex(tag)] }

func (t *table) eachShard(visit func(*shard)) {
	for i := range t.shards {
		s := &t.shards[i]
		s.mu.Lock()
		visit(s)
		s.mu.Unlock()
	}
}

// find returns the tag's cell, or one with a nil block.
func (t *table) find(tag int64) cell {
	b := t.shardOf(tag).block.Load()
	if word, found := b.probe(tag); found {
		return cell{b, word}
	}
	return cell{}
}

// probe returns the tag's cell or the empty one where it belongs.
func (b *block) probe(tag int64) (word int, found bool) {
	home, _ := bits.Mul64(uint64(tag), b.cells)
	for word = int(home) * b.stride; ; {
		if seen := atomic.LoadInt64(&b.words[word]); seen == tag || seen == 0 {
			return word, seen != 0
		}
		word += b.stride
		if word == len(b.words) {
			word = 0
		}
	}
}

// insert returns a cell for the tag, or one with a nil block if the table is
// full or retired.
func (t *table) insert(tag int64) cell {
	s := t.shardOf(tag)
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := t.find(tag); c.block != nil || t.retired.Load() {
		return c
	}
	now := t.clock.now()
	switch {
	case s.keys >= t.maxShardKeys && now >= s.fullUntil:
		t.rebuild(s, t.maxShardKeys*3/4)
		if s.keys > t.maxShardKeys*15/16 {
			s.fullUntil = now + fullPauseMicros
		}
	case s.keys >= t.maxShardKeys:
	case now >= s.sweepAt:
		t.rebuild(s, t.maxShardKeys)
	case s.keys >= s.growAt:
		t.grow(s)
	}
	if s.keys >= t.maxShardKeys {
		return cell{}
	}
	b := s.block.Load()
	word, _ := b.probe(tag)
	atomic.StoreInt64(&b.words[word+1], absentMark)
	atomic.StoreInt64(&b.words[word], tag)
	s.keys++
	return cell{b, word}
}

// scratchCell belongs to no key. It lets a shadow check go on when the table is full.
func (t *table) scratchCell() cell {
	return cell{block: newBlock(t.meter, 1)}
}

func (c cell) tag() int64 { return atomic.LoadInt64(&c.block.words[c.word]) }

func (c cell) mark() *int64 { return &c.block.words[c.word+1] }

func (c cell) tryLock(into *state) bool {
	mark := atomic.LoadInt64(c.mark())
	if mark == lockedMark || !atomic.CompareAndSwapInt64(c.mark(), mark, lockedMark) {
		return false
	}
	into.mark = mark
	switch c.block.meter.Shape {
	case Window:
		into.counts = uint64(c.block.words[c.word+2])
		into.owed = c.owed()
	case Log:
		into.log = &c.block.logs[c.word/c.block.stride]
	}
	return true
}

func (c cell) unlock(s *state) {
	if c.block.meter.Shape == Window {
		c.block.words[c.word+2] = int64(s.counts)
		c.setOwed(s.owed)
	}
	atomic.StoreInt64(c.mark(), s.mark)
}

func (c cell) owed() int64 {
	if debts := c.block.debts.Load(); debts != nil {
		return (*debts)[c.word/c.block.stride]
	}
	return 0
}

func (c cell) setOwed(owed int64) {
	if owed == c.owed() {
		return
	}
	if c.block.debts.Load() == nil {
		debts := make([]int64, c.block.cells)
		c.block.debts.CompareAndSwap(nil, &debts)
	}
	(*c.block.debts.Load())[c.word/c.block.stride] = owed
}
