package weir

import (
	"runtime"
	"slices"
	"sync/atomic"
)

// heldKey is a key's cell, and its state while the cell is locked.
type heldKey struct {
	table *table
	// meter is that of the check. It counts as the table's does, but may answer differently.
	meter *Meter
	cell
	state state
	usage Usage
	fits  bool
}

// applyInMemory uses each limiter's own store or, if into is set, that one.
func applyInMemory(checks []Check, into *Memory) error {
	first := &checks[0]
	if len(checks) == 1 && first.Op == OpTake && into == nil {
		if first.Limiter.takeKnown(&first.Decision, first.Key, first.Cost) {
			return nil
		}
	}
	var few [4]heldKey
	held := few[:min(len(checks), len(few))]
	if len(checks) > len(few) {
		held = make([]heldKey, len(checks))
	}
	if err := lockAll(checks, held, into); err != nil {
		return err
	}
	// Reading the clock under the locks keeps each key's time in order.
	clock := held[0].table.clock
	now, admitted := clock.now(), true
	for i := range held {
		if other := held[i].table.clock; other != clock {
			clock, now = other, other.now()
		}
		held[i].prepare(checks[i].Op, checks[i].Cost, checks[i].Decision.Stamp, now)
		admitted = admitted && (held[i].fits || checks[i].Shadow)
	}
	for i := range held {
		c := &checks[i]
		held[i].finish(&c.Decision, c.Cost, admitted && (c.Op == OpTake || c.Op == OpRenew))
	}
	return nil
}

// lockAll never waits while it holds a lock, so groups cannot deadlock.
func lockAll(checks []Check, held []heldKey, into *Memory) error {
	// A table smaller than the group would evict the group's own keys for ever.
	insertsLeft := 16 * len(held)
	for attempt := 0; ; attempt++ {
		for i := range held {
			if !held[i].locate(&checks[i], into, len(held), &insertsLeft) {
				return ErrTooManyKeys
			}
		}
		busy := tryLockAll(checks, held)
		if busy < 0 {
			return nil
		}
		for i := range held {
			if i != busy && held[i].table.family == held[busy].table.family && checks[i].Key == checks[busy].Key {
				return repeatError(held[i].meter)
			}
		}
		if attempt >= spinsBeforeYield {
			runtime.Gosched()
		}
	}
}

// locate finds or makes the key's cell, and returns false if there is no room for one.
func (h *heldKey) locate(c *Check, store *Memory, groupSize int, insertsLeft *int) bool {
	if store == nil {
		store = c.Limiter.memory
	}
	h.meter = c.Limiter.meter
	for {
		h.table = store.tableOf(c.Limiter, groupSize)
		tag := h.table.tag(c.Key)
		h.cell = h.table.find(tag)
		if h.block != nil {
			return true
		}
		*insertsLeft--
		if *insertsLeft < 0 {
			return false
		}
		h.cell = h.table.insert(tag)
		switch {
		case h.block != nil:
			return true
		case h.table.retired.Load():
			continue
		case c.Shadow:
			h.cell = h.table.scratchCell()
		}
		return c.Shadow
	}
}

// tryLockAll returns -1 with every key locked and its state at hand, or the index of
// a key that is busy, with none locked.
func tryLockAll(checks []Check, held []heldKey) (busy int) {
	for i := range held {
		if !held[i].tryLock(&held[i].state) {
			unlockAll(held[:i])
			return i
		}
	}
	for i := range held {
		if held[i].state.mark == absentMark && !held[i].fetch(&checks[i], onlyPeeks(checks)) {
			unlockAll(held)
			return i
		}
	}
	return -1
}

func unlockAll(held []heldKey) {
	for i := range held {
		held[i].unlock(&held[i].state)
	}
}

func onlyPeeks(checks []Check) bool {
	return !slices.ContainsFunc(checks, func(c Check) bool { return c.Op != OpPeek })
}

func (h *heldKey) prepare(op Op, cost, stamp, now int64) {
	m := h.meter
	if op == OpReset {
		h.state.clear(0)
		h.noteChange(wholeLog)
	}
	m.read(&h.usage, &h.state, now)
	if op == OpRefund || op == OpRenew {
		h.noteChange(min(stamp, h.usage.End) - m.Period)
		m.refund(&h.usage, h.state.log, min(cost, m.Size+1), stamp)
	}
	if op == OpCharge {
		h.noteChange(now)
		m.chargeAnyway(&h.usage, h.state.log, cost)
	}
	h.fits = op == OpRefund || op == OpReset || op == OpCharge || m.fits(m.load(&h.usage), cost)
}

func (h *heldKey) finish(d *Decision, cost int64, charge bool) {
	m, outcome := h.meter, Fitted
	switch {
	case !h.fits:
		outcome = Refused
		if m.Shape == Log && cost <= m.Size {
			h.usage.FreeAt = h.state.log.clearedBy(h.usage.Spent+cost-m.Size) + m.Period
		}
	case charge:
		outcome = Charged
		m.charge(&h.usage, h.state.log, cost)
		h.noteChange(h.usage.Now)
	}
	if h.state.mark != absentMark { // a peek leaves it so
		m.write(&h.state, &h.usage)
	}
	h.unlock(&h.state)
	m.decide(d, &h.usage, cost, outcome)
}

// takeKnown is the short way for the commonest check: one take, by a key that is
// already held. It returns false if the check needs the general path.
func (l *Limiter) takeKnown(d *Decision, key string, cost int64) bool {
	t, m := l.table.Load(), l.meter
	if t == nil || t.family.memory != l.memory {
		return false
	}
	tag := t.tag(key)
	b := t.shardOf(tag).block.Load()
	word, found := b.probe(tag)
	if !found || t.shape != Schedule {
		return found && t.takeLocked(d, m, cell{b, word}, cost)
	}
	// A schedule's whole state is one word, so it needs no lock.
	cell := &b.words[word+1]
	seen := atomic.LoadInt64(cell)
	for now := t.clock.now(); ; {
		mark := atomic.LoadInt64(cell)
		debt := m.debt(mark, now)
		switch {
		case mark == lockedMark || mark == absentMark:
			return false
		case m.fits(debt, cost):
			debt += cost * m.Scale
			if atomic.CompareAndSwapInt64(cell, mark, now*m.Refill+debt) {
				m.decide(d, &Usage{Now: now, Spent: debt}, cost, Charged)
				if t.changes != nil {
					t.noteChange(tag, wholeLog)
				}
				return true
			}
			backOff()
		case mark == seen:
			m.decide(d, &Usage{Now: now, Spent: debt}, cost, Refused)
			return true
		default:
			// The mark is newer than our time, which makes the debt look too large.
			seen, now = mark, t.clock.now()
		}
	}
}

func (t *table) takeLocked(d *Decision, m *Meter, c cell, cost int64) bool {
	var h heldKey
	h.table, h.meter, h.cell = t, m, c
	if !h.tryLock(&h.state) {
		backOff()
		return false
	}
	if h.state.mark == absentMark {
		h.unlock(&h.state)
		return false
	}
	h.prepare(OpTake, cost, 0, t.clock.now())
	h.finish(d, cost, true)
	return true
}

// backOff leaves a contested key to the other core for a moment. Passing its cache
// line back and forth costs more than a decision, and the scheduler more again.
func backOff() {
	var spins atomic.Int32
	for spins.Add(1) < 256 { // about a microsecond
	}
}
