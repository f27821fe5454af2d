package weir

import (
	"runtime"
	"sync/atomic"
)

// heldKey is a key's cell, and its state while the cell is locked.
type heldKey struct {
	table *table
	cell
	state state
	usage Usage
	fits  bool
}

// applyInMemory uses each limiter's own table or, if into is set, that store's.
func applyInMemory(checks []Check, into *Memory) error {
	if c := &checks[0]; len(checks) == 1 && c.Op == OpTake && into == nil && c.Limiter.table.takeKnown(&c.Decision, c.Key, c.Cost) {
		return nil
	}
	var few [4]heldKey
	held := few[:min(len(checks), len(few))]
	if len(checks) > len(few) {
		held = make([]heldKey, len(checks))
	}
	for i := range checks {
		if held[i].table = checks[i].Limiter.table; into != nil {
			held[i].table = into.open(checks[i].Limiter.meter)
		}
	}
	if err := lockAll(checks, held); err != nil {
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
func lockAll(checks []Check, held []heldKey) error {
	for attempt, inserts := 0, 0; ; attempt++ {
		for i := range held {
			t := held[i].table
			tag := t.tag(checks[i].Key)
			if held[i].cell = t.find(tag); held[i].block != nil {
				continue
			}
			// A table smaller than the group would evict the group's own keys for ever.
			if inserts++; inserts > 16*len(held) {
				return ErrTooManyKeys
			}
			if held[i].cell = t.insert(tag); held[i].block == nil && !checks[i].Shadow {
				return ErrTooManyKeys
			} else if held[i].block == nil {
				held[i].cell = t.scratchCell()
			}
		}
		locked := 0
		for locked < len(held) && held[locked].tryLock(&held[locked].state) {
			locked++
		}
		if locked == len(held) {
			return nil
		}
		for i := range locked {
			held[i].unlock(&held[i].state)
		}
		for i := range locked {
			if held[i].cell == held[locked].cell {
				return repeatError(checks[i].Limiter.meter)
			}
		}
		if attempt >= spinsBeforeYield {
			runtime.Gosched()
		}
	}
}

func (h *heldKey) prepare(op Op, cost, stamp, now int64) {
	m := h.block.meter
	if op == OpReset {
		if h.state = (state{log: h.state.log}); h.state.log != nil {
			*h.state.log = hitLog{}
		}
	}
	m.read(&h.usage, &h.state, now)
	if op == OpRefund || op == OpRenew {
		m.refund(&h.usage, h.state.log, min(cost, m.Size+1), stamp)
	}
	h.fits = op == OpRefund || op == OpReset || m.fits(m.load(&h.usage), cost)
}

func (h *heldKey) finish(d *Decision, cost int64, charge bool) {
	m, outcome := h.block.meter, Fitted
	switch {
	case !h.fits:
		outcome = Refused
		if m.Shape == Log && cost <= m.Size {
			h.usage.FreeAt = h.state.log.clearedBy(h.usage.Spent+cost-m.Size) + m.Period
		}
	case charge:
		outcome = Charged
		m.charge(&h.usage, h.state.log, cost)
	}
	m.write(&h.state, &h.usage)
	h.unlock(&h.state)
	m.decide(d, &h.usage, cost, outcome)
}

// takeKnown is the short way for the commonest check: one take, by a key that is
// already held. It returns false if the check needs the general path.
func (t *table) takeKnown(d *Decision, key string, cost int64) bool {
	tag := t.tag(key)
	b := t.shardOf(tag).block.Load()
	word, found := b.probe(tag)
	if !found || t.shape != Schedule {
		return found && t.takeLocked(d, cell{b, word}, cost)
	}
	// A schedule's whole state is one word, so it needs no lock.
	m, cell := b.meter, &b.words[word+1]
	seen := atomic.LoadInt64(cell)
	for now := t.clock.now(); ; {
		mark := atomic.LoadInt64(cell)
		debt := m.debt(mark, now)
		switch {
		case mark == lockedMark:
			return false
		case m.fits(debt, cost):
			debt += cost * m.Scale
			if atomic.CompareAndSwapInt64(cell, mark, now*m.Refill+debt) {
				m.decide(d, &Usage{Now: now, Spent: debt}, cost, Charged)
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

func (t *table) takeLocked(d *Decision, c cell, cost int64) bool {
	var h heldKey
	if h.cell = c; !h.tryLock(&h.state) {
		backOff()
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
