package accounts

import (
	"iter"
	"slices"
)

// linesAtOnce is how many rows are written to a journal in one call.
const linesAtOnce = 4096

func (t *table) holdersOf(ref rowRef) *holders {
	if ref.isKey {
		return &t.keys[ref.index].held
	}
	return &t.accounts[ref.index].held
}

// changed notes that no journal but from holds a row any longer.
func (t *table) changed(ref rowRef, from holders) {
	t.drop(ref, t.journals&^from)
	*t.holdersOf(ref) = from
}

func (t *table) drop(ref rowRef, journals holders) {
	held := t.holdersOf(ref)
	for _, journal := range [...]holders{inFile, inRedis} {
		if *held&journals&journal != 0 {
			t.lacks[journal] = append(t.lacks[journal], ref)
		}
	}
	*held &^= journals
}

// rows needs writer. Accounts come first, so that a reader never has a key without its plan.
func (t *table) rows() iter.Seq[rowRef] {
	return func(yield func(rowRef) bool) {
		for i := range t.accounts {
			if t.accounts[i].version != 0 && !yield(rowRef{index: int32(i)}) {
				return
			}
		}
		for i := range t.keys {
			if !yield(rowRef{index: int32(i), isKey: true}) {
				return
			}
		}
	}
}

// distrust forgets what a journal was known to hold, before it is read from its start.
func (t *table) distrust(journal holders) {
	t.writer.Lock()
	defer t.writer.Unlock()
	for ref := range t.rows() {
		t.drop(ref, journal)
	}
}

// lackedBy returns the rows that have not been read from a journal as they now are.
func (t *table) lackedBy(journal holders) []rowRef {
	t.writer.Lock()
	defer t.writer.Unlock()
	lacked := slices.DeleteFunc(t.lacks[journal], func(ref rowRef) bool { return *t.holdersOf(ref)&journal != 0 })
	if len(lacked) == 0 {
		lacked = nil
	}
	t.lacks[journal] = lacked
	return slices.Clone(lacked)
}

func (t *table) everyRow() []rowRef {
	t.writer.Lock()
	defer t.writer.Unlock()
	return slices.Collect(t.rows())
}

// encode yields the rows' lines, some at a time.
func (t *table) encode(refs []rowRef) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for some := range slices.Chunk(refs, linesAtOnce) {
			var text []byte
			t.writer.Lock()
			for _, ref := range some {
				r := t.recordAt(ref)
				text = r.appendTo(text)
			}
			t.writer.Unlock()
			if !yield(text) {
				return
			}
		}
	}
}
