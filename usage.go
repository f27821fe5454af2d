package weir

import (
	"math"
	"time"
)

// Usage is a key's state at one instant, from which a Meter derives every
// figure of a Decision. Times are Unix microseconds on the store's clock.
type Usage struct {
	Now int64
	// Spent is a schedule's debt, or the count in a window or a log. It can pass Capacity
	// through OpCharge, or for a key that spent more under another limit of the name.
	Spent int64
	// Earlier is a sliding window's count for the window before.
	Earlier int64
	// Owed is what OpCharge has left for later windows, which each take up to Size of it.
	Owed int64
	// End is when the window ends, or when a log's newest entry expires.
	End int64
	// FreeAt is when a log will have room for the cost, if it has none now.
	FreeAt int64
}

func (u *Usage) isUnused() bool { return u.Spent == 0 && u.Earlier == 0 && u.Owed == 0 }

// An Outcome is what happened to one Check.
type Outcome uint8

const (
	// Refused means that the cost did not fit.
	Refused Outcome = iota
	// Fitted means that the cost fitted but was not charged.
	Fitted
	// Charged means that the cost fitted and is part of the Usage.
	Charged
)

// inFlightRetry is a guess: nobody knows when a place will be released.
const inFlightRetry = time.Second

// Decide returns the decision for a check of this cost, given the usage after it.
func (m *Meter) Decide(u Usage, cost int64, outcome Outcome) (d Decision) {
	m.decide(&d, &u, cost, outcome)
	return d
}

func (m *Meter) decide(d *Decision, u *Usage, cost int64, outcome Outcome) {
	var remaining, reset, delay, stamp int64
	switch {
	case m.Shape == Schedule:
		reset = m.drainTime(u.Spent)
		remaining = max(m.Capacity-u.Spent, 0) / m.Scale
		stamp = u.Now + reset
		if m.Limit.Algorithm == LeakyBucket && outcome == Charged {
			delay = m.drainTime(u.Spent - cost*m.Scale)
		} else if m.Limit.Algorithm == LeakyBucket && outcome == Fitted {
			delay = reset
		}
	case u.Spent == 0 && u.Earlier == 0:
		remaining = m.Size
	default:
		remaining = max(m.Size-m.load(u), 0)
		reset = u.End - u.Now
		stamp = u.End
		if m.Shape == Log {
			stamp = u.Now + m.Period
		} else if u.Owed > 0 && m.Size > 0 {
			reset = m.lastOwingWindow(u).End - u.Now
		}
		if u.Spent > 0 && m.Limit.Algorithm == SlidingWindow {
			reset += m.Period
		}
	}
	d.Allowed = outcome != Refused
	d.Limit, d.Remaining = m.Size, remaining
	d.ResetAfter, d.Delay = micros(reset), micros(delay)
	d.RetryAfter, d.Stamp = 0, 0
	switch outcome {
	case Refused:
		d.RetryAfter = m.retryAfter(u, cost)
	case Charged:
		d.Stamp = stamp
	}
}

// retryAfter returns the time until a cost that does not fit now will.
func (m *Meter) retryAfter(u *Usage, cost int64) time.Duration {
	switch {
	case cost > m.Size:
		return Never
	case m.Shape == Schedule:
		return micros(m.drainTime(u.Spent + cost*m.Scale - m.Capacity))
	case m.Limit.Algorithm == InFlight:
		return inFlightRetry
	case m.Shape == Log:
		return micros(u.FreeAt - u.Now)
	case u.Owed > 0:
		last := m.lastOwingWindow(u)
		if m.fits(m.load(&last), cost) {
			return micros(last.Now - u.Now)
		}
		return micros(last.Now-u.Now) + m.retryAfter(&last, cost)
	case m.Limit.Algorithm == FixedWindow:
		return micros(u.End - u.Now)
	case u.Spent+cost <= m.Size:
		return micros(u.End - m.longestOverlap(u.Earlier, m.Size-u.Spent-cost) - u.Now)
	default:
		return micros(u.End + m.Period - m.longestOverlap(u.Spent, m.Size-cost) - u.Now)
	}
}

// load is what counts against Capacity.
func (m *Meter) load(u *Usage) int64 {
	if u.Earlier == 0 {
		return u.Spent
	}
	return u.Spent + m.weigh(u.Earlier, u.End-u.Now)
}

func (m *Meter) fits(load, cost int64) bool {
	return cost <= m.Size && load+cost*m.Scale <= m.Capacity
}

// weigh is the part of the last window's count that still counts. It uses
// doubles so that Lua gets the very same result.
func (m *Meter) weigh(count, overlap int64) int64 {
	return int64(math.Ceil(float64(count) * float64(overlap) / float64(m.Period)))
}

// longestOverlap inverts weigh: the longest overlap at which count weighs room or less.
func (m *Meter) longestOverlap(count, room int64) int64 {
	overlap := int64(float64(room) * float64(m.Period) / float64(count))
	for overlap > 0 && m.weigh(count, overlap) > room {
		overlap--
	}
	return overlap
}

func (m *Meter) drainTime(debt int64) int64 {
	if m.Refill == 1 { // true of most rates, and spares a division
		return debt
	}
	return ceilDiv(debt, m.Refill)
}

func micros(n int64) time.Duration { return time.Duration(n) * time.Microsecond }
