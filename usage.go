package weir

import (
	"math"
	"time"
)

// Usage is a key's state at one instant, from which a Meter derives every
// figure of a Decision. Times are Unix microseconds on the store's clock.
type Usage struct {
	Now int64
	// Spent is a schedule's debt, or the count in a window or a log.
	Spent int64
	// Earlier is a sliding window's count for the window before.
	Earlier int64
	// End is when the window ends, or when a log's newest entry expires.
	End int64
	// FreeAt is when a log will have room for the cost, if it has none now.
	FreeAt int64
}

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
func (m *Meter) Decide(u Usage, cost int64, outcome Outcome) Decision {
	if m.Shape == Schedule {
		return m.decideSchedule(u.Now, u.Spent, cost, outcome)
	}
	d := Decision{Allowed: outcome != Refused, Limit: m.Size, Remaining: max(m.Size-m.load(u), 0)}
	switch {
	case u.Spent > 0 && m.Limit.Algorithm == SlidingWindow:
		d.ResetAfter = micros(u.End + m.Period - u.Now)
	case u.Spent > 0 || u.Earlier > 0:
		d.ResetAfter = micros(u.End - u.Now)
	}
	switch outcome {
	case Refused:
		d.RetryAfter = m.RetryAfter(u, cost)
	case Charged:
		d.Stamp = u.End
	}
	return d
}

func (m *Meter) decideSchedule(now, debt, cost int64, outcome Outcome) Decision {
	reset := m.drainTime(debt)
	var retryAfter, delay time.Duration
	var stamp int64
	switch outcome {
	case Refused:
		retryAfter = m.RetryAfter(Usage{Spent: debt}, cost)
	case Charged:
		stamp = now + reset
		if m.Limit.Algorithm == LeakyBucket {
			delay = micros(m.drainTime(debt - cost*m.Scale))
		}
	case Fitted:
		if m.Limit.Algorithm == LeakyBucket {
			delay = micros(reset)
		}
	}
	return Decision{
		Allowed: outcome != Refused, Limit: m.Size, Remaining: (m.Capacity - debt) / m.Scale,
		ResetAfter: micros(reset), RetryAfter: retryAfter, Delay: delay, Stamp: stamp,
	}
}

// RetryAfter returns the time until cost fits, which is zero if it fits now.
func (m *Meter) RetryAfter(u Usage, cost int64) time.Duration {
	switch {
	case cost > m.Size:
		return Never
	case m.fits(m.load(u), cost):
		return 0
	case m.Shape == Schedule:
		return micros(m.drainTime(u.Spent + cost*m.Scale - m.Capacity))
	case m.Limit.Algorithm == InFlight:
		return inFlightRetry
	case m.Shape == Log:
		return micros(u.FreeAt - u.Now)
	case m.Limit.Algorithm == FixedWindow:
		return micros(u.End - u.Now)
	case u.Spent+cost <= m.Size:
		return micros(u.End - m.longestOverlap(u.Earlier, m.Size-u.Spent-cost) - u.Now)
	default:
		return micros(u.End + m.Period - m.longestOverlap(u.Spent, m.Size-cost) - u.Now)
	}
}

// load is what counts against Capacity.
func (m *Meter) load(u Usage) int64 {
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
