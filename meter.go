package weir

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"
)

const (
	maxPeriod = 10 * 366 * day
	// maxExact keeps sums exact in the doubles that Lua computes with.
	maxExact = 1 << 52
	// maxRefill keeps Unix microseconds times Refill inside an int64 until 2255.
	maxRefill = 1024
)

var errPeriod = errors.New("the period must be between a microsecond and ten years")

// A Meter is a valid Limit in the whole numbers that stores compute with. Only
// the author of a Store needs it, and must not change it.
type Meter struct {
	Limit Limit
	// Shape is the kind of state kept for each key.
	Shape Shape
	// Size is what an unused key can spend at once.
	Size int64
	// Period is in microseconds.
	Period int64
	// A schedule keeps a debt. Each unit of cost adds Scale, each microsecond
	// takes off Refill, and it may not pass Capacity. For the other shapes Scale
	// is 1 and Capacity is Size.
	Scale, Refill, Capacity int64
	// MaxDebt is the most that OpCharge lets a key owe beyond Size.
	MaxDebt int64
	// FormerNames are those given to WithFormerNames.
	FormerNames []string
}

// A Shape is one of the three kinds of state behind the algorithms.
type Shape uint8

const (
	// Schedule is a debt that drains steadily: TokenBucket and LeakyBucket.
	Schedule Shape = iota
	// Window is a count for this period and the last: FixedWindow and SlidingWindow.
	Window
	// Log is a list of admissions: SlidingLog and InFlight.
	Log
)

func newMeter(limit Limit) (*Meter, error) {
	if err := checkFields(limit); err != nil {
		return nil, err
	}
	m := &Meter{Limit: limit, Size: limit.Count, Period: limit.Period.Microseconds(), Scale: 1, Refill: 1}
	switch limit.Algorithm {
	case FixedWindow, SlidingWindow:
		m.Shape, m.Capacity = Window, m.Size
	case SlidingLog, InFlight:
		m.Shape, m.Capacity = Log, m.Size
	default:
		if err := m.planSchedule(); err != nil {
			return nil, err
		}
	}
	m.MaxDebt = m.largestDebt()
	if limit.Lease > m.Size {
		return nil, fmt.Errorf("a lease of %d is more than the %d that the limit holds", limit.Lease, m.Size)
	}
	if limit.Name == "" {
		m.Limit.Name = fmt.Sprintf("%v,%v,%d", limit.Algorithm, limit.Rate(), m.Size)
	}
	return m, nil
}

func checkFields(l Limit) error {
	switch {
	case l.Algorithm > InFlight:
		return fmt.Errorf("the algorithm is %v", l.Algorithm)
	case l.Period < time.Microsecond || l.Period > maxPeriod:
		return errPeriod
	case l.Period%time.Microsecond != 0:
		return fmt.Errorf("the period %v is not a whole number of microseconds", l.Period)
	case min(l.Count, l.Burst, l.Queue, l.Lease, int64(l.MaxWait)) < 0:
		return errors.New("the count, burst, queue, wait and lease cannot be negative")
	case max(l.Count, l.Burst, l.Queue) >= maxExact:
		return errors.New("the count, burst and queue must be below 2^52")
	case l.Algorithm == SlidingWindow && l.Count > math.MaxUint32:
		return errors.New("a sliding window counts to 4,294,967,295 at most; use a fixed window or a token bucket")
	case l.Burst > 0 && l.Algorithm > LeakyBucket:
		return fmt.Errorf("a burst is for token-bucket and leaky-bucket, not %v", l.Algorithm)
	case (l.Queue > 0 || l.MaxWait > 0) && l.Algorithm != LeakyBucket:
		return fmt.Errorf("a queue and its wait are for leaky-bucket, not %v", l.Algorithm)
	case l.Queue > 0 && l.Burst > 0:
		return errors.New("give a burst or a queue, not both")
	case l.Lease > 0 && (l.Algorithm == LeakyBucket || l.Algorithm == InFlight):
		return fmt.Errorf("%v cannot be leased in blocks", l.Algorithm)
	case l.Zone != nil && !l.FollowsCalendar():
		return errors.New("a time zone is for a fixed-window of one day or one month")
	}
	return nil
}

// planSchedule writes the rate as Refill/Scale per microsecond. Round rates are
// exact; any other gets the nearest fraction below it.
func (m *Meter) planSchedule() error {
	l := m.Limit
	if l.Count == 0 {
		return nil
	}
	m.Size = cmp.Or(l.Burst, l.Count)
	if l.Queue > 0 {
		m.Size = l.Queue + 1
	}
	shortfall := 1.0
	for refill := int64(1); refill <= maxRefill && shortfall > 0; refill++ {
		scale := ceilDiv(refill*m.Period, l.Count)
		if scale > maxExact/(m.Size+1) {
			break
		}
		if s := float64(scale*l.Count-refill*m.Period) / float64(scale*l.Count); s < shortfall {
			m.Scale, m.Refill, shortfall = scale, refill, s
		}
	}
	if shortfall == 1 {
		return fmt.Errorf("a burst of %d at %v takes decades to refill; lower it", m.Size, l.Rate())
	}
	if shortfall > 0.001 {
		return fmt.Errorf("%v cannot be kept to within 0.1%%; use a rounder count, and at most a billion a second", l.Rate())
	}
	m.Capacity = m.Size * m.Scale
	if l.MaxWait > 0 {
		m.Capacity = min(m.Capacity, min(l.MaxWait, maxPeriod).Microseconds()*m.Refill+m.Scale)
		m.Size = m.Capacity / m.Scale
	}
	return nil
}

// LastingPeriod is the shortest over which what was spent is worth keeping through a
// restart or an outage.
const LastingPeriod = time.Hour

// Lasting reports whether the limit counts over a LastingPeriod or longer.
func (m *Meter) Lasting() bool {
	return m.Limit.Algorithm != InFlight && m.Limit.Period >= LastingPeriod
}

// Calendar reports whether windows follow a calendar, and so differ in length.
func (m *Meter) Calendar() bool {
	return m.Limit.Algorithm == FixedWindow && (m.Limit.Period == Month || m.Limit.Zone != nil)
}

// WindowEnd returns when the window that holds now ends, in Unix microseconds.
func (m *Meter) WindowEnd(now int64) int64 {
	if !m.Calendar() {
		return now - now%m.Period + m.Period
	}
	zone := cmp.Or(m.Limit.Zone, time.UTC)
	year, month, date := time.UnixMicro(now).In(zone).Date()
	if m.Limit.Period == Month {
		month, date = month+1, 0
	}
	end := time.Date(year, month, date+1, 0, 0, 0, 0, zone)
	if end.Hour() != 0 && end.Day() != time.Date(year, month, date+1, 12, 0, 0, 0, zone).Day() {
		// The clocks skip midnight there, so the day starts when they change.
		_, end = end.ZoneBounds()
	}
	return end.UnixMicro()
}

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }
