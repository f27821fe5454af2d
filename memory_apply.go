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
	if c := &checks[0]; len(checks) == 1 && c.Op == OpTake && into == nil {
		if m, now, debt, outcome := c.Limiter.table.takeWithoutLock(c.Key, c.Cost); m != nil {
			c.Decision = m.decideSchedule(now, debt, c.Cost, outcome)
			return nil
		}
	}
	var few [4]heldKey
	held := few[:0]
	for i := range checks {
		t := checks[i].Limiter.table
		if into != nil {
			t = into.open(checks[i].Limiter.meter)
		}
		held = append(held, heldKey{table: t})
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
		held[i].prepare(&checks[i], now)
		admitted = admitted && (held[i].fits || checks[i].Shadow)
	}
	for i := range held {
		held[i].finish(&checks[i], admitted)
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
			held[i].unlock(held[i].state)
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

func (h *heldKey) prepare(c *Check, now int64) {
	m := h.block.meter
	if c.Op == OpReset {
		if h.state = (state{log: h.state.log}); h.state.log != nil {
			*h.state.log = hitLog{}
		}
	}
	h.usage = m.usage(h.state, now)
	if c.Op == OpRefund || c.Op == OpRenew {
		m.refund(&h.usage, h.state.log, min(c.Cost, m.Size+1), c.Decision.Stamp)
	}
	h.fits = c.Op == OpRefund || c.Op == OpReset || m.fits(m.load(h.usage), c.Cost)
}

func (h *heldKey) finish(c *Check, admitted bool) {
	m, outcome := h.block.meter, Fitted
	switch {
	case !h.fits:
		outcome = Refused
		if m.Shape == Log && c.Cost <= m.Size {
			h.usage.FreeAt = h.state.log.clearedBy(h.usage.Spent+c.Cost-m.Size) + m.Period
		}
	case admitted && (c.Op == OpTake || c.Op == OpRenew):
		outcome = Charged
		m.charge(&h.usage, h.state.log, c.Cost)
	}
	h.unlock(m.pack(h.usage))
	c.Decision = m.Decide(h.usage, c.Cost, outcome)
}

// takeWithoutLock decides for a known key under a schedule, whose whole state is
// one word. It returns a nil meter if the check needs the general path.
func (t *table) takeWithoutLock(key string, cost int64) (m *Meter, now, debt int64, outcome Outcome) {
	if t.shape != Schedule {
		return nil, 0, 0, Refused
	}
	c := t.find(t.tag(key))
	if c.block == nil {
		return nil, 0, 0, Refused
	}
	m, word := c.block.meter, c.mark()
	seen := atomic.LoadInt64(word)
	now = t.clock.now()
	for {
		mark := atomic.LoadInt64(word)
		debt = m.debt(mark, now)
		switch {
		case mark == lockedMark:
			return nil, 0, 0, Refused
		case m.fits(debt, cost):
			debt += cost * m.Scale
			if atomic.CompareAndSwapInt64(word, mark, now*m.Refill+debt) {
				return m, now, debt, Charged
			}
		case mark == seen:
			return m, now, debt, Refused
		default:
			// The mark is newer than our time, which makes the debt look too large.
			seen, now = mark, t.clock.now()
		}
	}
}
