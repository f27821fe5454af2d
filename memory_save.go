package weir

import (
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
)

// SaveAll writes every key that has spent something under a Lasting limit, as a hash
// and its state. See Track. Decisions go on meanwhile, and SaveChanges covers them.
func (m *Memory) SaveAll(w io.Writer) error {
	return m.save(w, (*table).saveShard)
}

// SaveChanges writes the keys that have changed since it was last called, or nothing
// if none has. Its output belongs after that of SaveAll and of its own earlier calls.
// After an error, start again with SaveAll.
func (m *Memory) SaveChanges(w io.Writer) error {
	return m.save(w, func(t *table, shard int, out *frameWriter) {
		changed, overflowed := t.changes[shard].take()
		for tag, from := range changed {
			if !t.saveKey(tag, from, out) && !t.family.holdsSaved(tag) {
				out.add(&savedKey{tag: tag})
			}
		}
		if overflowed {
			t.saveShard(shard, out)
		}
	})
}

func (m *Memory) save(w io.Writer, saveShard func(t *table, shard int, out *frameWriter)) error {
	for _, t := range m.allTables() {
		if t.changes == nil {
			continue
		}
		out := &frameWriter{to: w, table: t}
		for shard := range t.shards {
			saveShard(t, shard, out)
		}
		if err := out.flush(); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) saveShard(shard int, out *frameWriter) {
	b := t.shards[shard].block.Load()
	var tags []int64
	for word := 0; word < len(b.words); word += b.stride {
		if tag := atomic.LoadInt64(&b.words[word]); tag != 0 {
			tags = append(tags, tag)
		}
	}
	// In the block's own order, they would all probe one end of the small block that loads them.
	rand.Shuffle(len(tags), func(i, j int) { tags[i], tags[j] = tags[j], tags[i] })
	for _, tag := range tags {
		t.saveKey(tag, wholeLog, out)
	}
}

// saveKey returns false if the table holds nothing for the key.
func (t *table) saveKey(tag, from int64, out *frameWriter) bool {
	h := t.lock(tag)
	if h.block == nil {
		return false
	}
	var u Usage
	t.meter.read(&u, &h.state, t.clock.now())
	key := savedKey{tag: tag, mark: h.state.mark, counts: h.state.counts, from: from}
	if log := h.state.log; log != nil {
		first, _ := log.search(from)
		key.hits = slices.Clone(log.hits[first:])
	}
	if h.state.owed > 0 {
		key.hits = []hit{{cost: h.state.owed}}
	}
	h.unlock(&h.state)
	if u.isUnused() {
		return false
	}
	out.add(&key)
	return true
}

// holdsSaved reports whether the key has spent something in a table that is saved.
// It looks twice, since a key can move to a table that has just been looked at.
func (f *family) holdsSaved(tag int64) bool {
	for range 2 {
		for _, t := range f.members() {
			if t.changes != nil && t.saveKey(tag, LatestCharge, &frameWriter{to: io.Discard, table: t}) {
				return true
			}
		}
	}
	return false
}

// lock waits for the tag's cell. It returns a nil block if the table has none.
func (t *table) lock(tag int64) (h heldKey) {
	h.table = t
	for {
		h.cell = t.find(tag)
		if h.block == nil || h.tryLock(&h.state) {
			return h
		}
		runtime.Gosched()
	}
}

// Load reads what SaveAll and SaveChanges wrote, and returns how many bytes it had to
// skip as torn or damaged. A key that has unsaved changes here keeps its own state.
func (m *Memory) Load(r io.Reader) (skipped int64, err error) {
	return readFrames(r, func(f *frame) {
		for i := range f.keys {
			m.restore(f, &f.keys[i])
		}
	})
}

func (m *Memory) restore(f *frame, key *savedKey) {
	for {
		if f.table == nil || f.table.retired.Load() {
			f.table = m.open(f.name, f.meter, 1)
		}
		t := f.table
		if t.changes == nil || !t.family.makeWayFor(t, key.tag) {
			return
		}
		if t.insert(key.tag).block == nil && !t.retired.Load() { // full of heavier spenders
			return
		}
		if h := t.lock(key.tag); h.block != nil {
			t.meter.restore(&h.state, key, f.savedAt, m.clock.now())
			h.unlock(&h.state)
			return
		}
	}
}

// makeWayFor removes the key from every table but home, unless it has unsaved changes.
func (f *family) makeWayFor(home *table, tag int64) bool {
	tables := f.members()
	if slices.ContainsFunc(tables, func(t *table) bool { return t.changes != nil && t.hasChanged(tag) }) {
		return false
	}
	for _, t := range tables {
		if t == home || t.changes == nil {
			continue
		}
		if h := t.lock(tag); h.block != nil {
			h.state.clear(absentMark)
			h.unlock(&h.state)
		}
	}
	return true
}

// restore treats a clock that has stepped back since the save as no time passing.
func (m *Meter) restore(s *state, key *savedKey, savedAt, now int64) {
	switch m.Shape {
	case Schedule:
		at := min(savedAt, now)
		s.mark = at*m.Refill + min(m.debt(key.mark, savedAt), m.Capacity+maxDebtTicks)
	case Window:
		s.mark, s.counts = key.mark, key.counts
		s.owed = 0
		if len(key.hits) > 0 {
			s.owed = key.hits[0].cost
		}
	default:
		s.mark = 0
		s.log.dropFrom(key.from)
		for _, h := range key.hits {
			latest := now + max(h.at-savedAt, 0) // a debt is dated after the save
			s.log.add(max(min(h.at, latest), s.log.newest()), h.cost)
		}
	}
}
