package weir

import "math"

// Mirror sets a key's state to a usage that another store has reported. A shared
// store uses it to keep a local copy, with which to go on through an outage.
func (m *Memory) Mirror(l *Limiter, key string, reported Usage) error {
	checks := [1]Check{{Limiter: l, Key: key}}
	var held [1]heldKey
	if err := lockAll(checks[:], held[:], m); err != nil {
		return err
	}
	h, u := &held[0], reported
	u.Now = m.clock.now()
	switch l.meter.Shape {
	case Schedule:
		u.Spent = min(u.Spent, l.meter.Capacity+maxDebtTicks)
	case Window:
		if l.meter.Limit.Algorithm == SlidingWindow { // its two counts share a word
			u.Spent, u.Earlier = min(u.Spent, math.MaxUint32), min(u.Earlier, math.MaxUint32)
		}
	case Log:
		sinceNewest := reported.Now - (reported.End - l.meter.Period)
		if u.Spent <= l.meter.Size { // only a debt is dated in the future
			sinceNewest = max(sinceNewest, 0)
		}
		h.state.log.expire(u.Now - l.meter.Period)
		h.state.log.setTotal(u.Spent, u.Now-sinceNewest)
	}
	l.meter.write(&h.state, &u)
	h.noteChange(wholeLog)
	h.unlock(&h.state)
	return nil
}

// setTotal drops the oldest admissions, or adds the missing ones at newest, until
// the log holds total.
func (l *hitLog) setTotal(total, newest int64) {
	for l.spent > total {
		l.remove(l.hits[0].at, l.spent-total)
	}
	if l.spent < total {
		l.add(max(newest, l.newest()), total-l.spent)
	}
}
