package storetest

import (
	"math/big"
	"slices"
	"sort"
	"time"

	"github.com/weir/weir"
)

// model is one key, worked out the slow and obvious way from each algorithm's
// definition: exact fractions, a list of every admission, and a search for times.
// It shares no code with the stores. Times are Unix microseconds.
type model struct {
	limit weir.Limit
	// A bucket held level at levelAt.
	level   big.Rat
	levelAt int64
	// A log has charges, and a window a count for each period since the epoch.
	charges []*charge
	counts  map[int64]int64
}

type charge struct{ at, cost, drainedAt int64 }

func (m *model) isBucket() bool { return m.limit.Algorithm <= weir.LeakyBucket }

func (m *model) size() int64 {
	if m.limit.Burst > 0 {
		return m.limit.Burst
	}
	return m.limit.Count
}

func (m *model) drained(micros int64) *big.Rat {
	return new(big.Rat).Mul(big.NewRat(max(micros, 0), 1), big.NewRat(m.limit.Count, m.limit.Period.Microseconds()))
}

func (m *model) used(now int64) *big.Rat {
	if m.isBucket() {
		return atLeastZero(new(big.Rat).Sub(&m.level, m.drained(now-m.levelAt)))
	}
	period := m.limit.Period.Microseconds()
	if m.limit.Algorithm == weir.SlidingLog {
		var sum int64
		for _, c := range m.charges {
			if now-c.at < period {
				sum += c.cost
			}
		}
		return big.NewRat(sum, 1)
	}
	used := big.NewRat(m.counts[now/period], 1)
	if m.limit.Algorithm == weir.SlidingWindow {
		used.Add(used, big.NewRat(m.counts[now/period-1]*(period-now%period), period))
	}
	return used
}

func (m *model) remaining(now int64) int64 {
	room := atLeastZero(new(big.Rat).Sub(big.NewRat(m.size(), 1), m.used(now)))
	return new(big.Int).Div(room.Num(), room.Denom()).Int64()
}

func (m *model) firstTime(now int64, holds func(at int64) bool) time.Duration {
	horizon := m.limit.Period.Microseconds()
	for !holds(now + horizon) {
		horizon *= 2
	}
	shortest := sort.Search(int(horizon), func(wait int) bool { return holds(now + int64(wait)) })
	return time.Duration(shortest) * time.Microsecond
}

func (m *model) untilNew(now int64) time.Duration {
	return m.firstTime(now, func(at int64) bool { return m.used(at).Sign() == 0 })
}

func (m *model) untilFits(now, cost int64) time.Duration {
	if cost > m.size() {
		return weir.Never
	}
	return m.firstTime(now, func(at int64) bool { return m.remaining(at) >= cost })
}

func (m *model) charge(now, cost int64) *charge {
	c := &charge{at: now, cost: cost}
	m.chargeAnyway(now, cost)
	c.drainedAt = now + m.untilNew(now).Microseconds()
	return c
}

// chargeAnyway leaves what does not fit to the periods that follow.
func (m *model) chargeAnyway(now, cost int64) {
	period := m.limit.Period.Microseconds()
	switch {
	case m.isBucket():
		m.level.Add(m.used(now), big.NewRat(cost, 1))
		m.levelAt = now
	case m.limit.Algorithm == weir.SlidingLog:
		m.chargeLog(now, cost)
	default:
		if m.counts == nil {
			m.counts = map[int64]int64{}
		}
		for window := now / period; cost > 0; window++ {
			fitting := min(cost, m.size()-m.counts[window])
			m.counts[window] += fitting
			cost -= fitting
		}
	}
}

// chargeLog numbers each unit after those that count, and dates it one period later for
// each whole limit before it. Of the periods that are ahead, only the last two are told apart.
func (m *model) chargeLog(now, cost int64) {
	period := m.limit.Period.Microseconds()
	m.charges = slices.DeleteFunc(m.charges, func(c *charge) bool { return now-c.at >= period })
	before := m.used(now).Num().Int64()
	lastPeriod := (before + cost - 1) / m.size()
	for unit := before; unit < before+cost; unit++ {
		ahead := unit / m.size()
		if ahead > 0 {
			ahead = max(ahead, lastPeriod-1)
		}
		m.charges = append(m.charges, &charge{at: now + ahead*period, cost: 1})
	}
}

// refund gives back part or all of a charge.
func (m *model) refund(now int64, c *charge, cost int64) {
	period := m.limit.Period.Microseconds()
	switch {
	case m.isBucket():
		credit := big.NewRat(cost, 1)
		if outstanding := m.drained(c.drainedAt - now); outstanding.Cmp(credit) < 0 {
			credit = outstanding
		}
		m.level.Set(atLeastZero(credit.Sub(m.used(now), credit)))
		m.levelAt = now
	case m.limit.Algorithm == weir.SlidingLog:
		for _, unit := range m.charges {
			if unit.at == c.at && unit.cost > 0 && cost > 0 {
				unit.cost = 0
				cost--
			}
		}
	case c.at/period < now/period:
		m.counts[c.at/period] -= cost
	default: // a debt moves up into the room that is made
		var owed int64
		for window := now / period; m.counts[window] > 0; window++ {
			owed += m.counts[window]
			m.counts[window] = 0
		}
		m.chargeAnyway(now, owed-cost)
	}
}

func atLeastZero(r *big.Rat) *big.Rat {
	if r.Sign() < 0 {
		return new(big.Rat)
	}
	return r
}
