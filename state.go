package weir

import (
	"cmp"
	"math"
	"slices"
)

// state is what Memory keeps for a key; its zero value is an unused key. The
// functions here are the transitions, and redisstore's script mirrors them.
type state struct {
	// mark is, for a schedule, when its debt will have drained, in ticks of
	// 1/Refill microseconds. For a window it is the window's end.
	mark int64
	// counts is a window's count. A sliding window keeps the last window's in
	// the upper half.
	counts uint64
	// owed is a window's debt, which is left for later windows.
	owed int64
	log  *hitLog
}

// clear makes the state that of an unused key, with this mark.
func (s *state) clear(mark int64) {
	s.mark = mark
	s.counts = 0
	s.owed = 0
	if s.log != nil {
		*s.log = hitLog{}
	}
}

// read fills in a zero Usage with the state as it stands now. Here and below,
// structs go by pointer: copying them was a third of a decision's time.
func (m *Meter) read(u *Usage, s *state, now int64) {
	u.Now = now
	switch m.Shape {
	case Schedule:
		u.Spent = m.debt(s.mark, now)
	case Window:
		m.readWindow(u, s)
	default:
		s.log.expire(now - m.Period)
		u.Spent, u.End = s.log.spent, s.log.newest()+m.Period
	}
}

func (m *Meter) debt(mark, now int64) int64 { return max(mark-now*m.Refill, 0) }

func (m *Meter) readWindow(u *Usage, s *state) {
	sliding := m.Limit.Algorithm == SlidingWindow
	u.End = s.mark
	switch {
	case u.Now < s.mark && sliding:
		u.Spent, u.Earlier = int64(s.counts&math.MaxUint32), int64(s.counts>>32)
	case u.Now < s.mark:
		u.Spent = int64(s.counts)
	default:
		u.End = m.WindowEnd(u.Now)
		if sliding && s.mark >= u.End-m.Period {
			u.Earlier = int64(s.counts & math.MaxUint32)
		}
	}
	if s.owed > 0 {
		u.Owed = s.owed
		m.payBefore(u, s.mark)
		m.payInWindow(u)
	}
}

// write is the inverse of read. A log changes in place.
func (m *Meter) write(s *state, u *Usage) {
	switch m.Shape {
	case Schedule:
		s.mark = u.Now*m.Refill + u.Spent
	case Window:
		s.mark, s.counts = u.End, uint64(u.Earlier)<<32|uint64(u.Spent)
		s.owed = u.Owed
	}
}

func (m *Meter) charge(u *Usage, log *hitLog, cost int64) {
	u.Spent += cost * m.Scale
	if m.Shape == Log {
		log.add(u.Now, cost)
		u.End = log.newest() + m.Period
	}
}

// refund gives back as much of a charge as still counts against the key.
func (m *Meter) refund(u *Usage, log *hitLog, cost, stamp int64) {
	switch {
	case m.Shape == Schedule:
		// By stamp the debt that held this charge would have drained anyway.
		outstanding := min(max(stamp-u.Now, 0), maxExact) * m.Refill
		u.Spent -= min(cost*m.Scale, outstanding, u.Spent)
	case m.Shape == Log:
		if stamp == LatestCharge {
			stamp = u.End
		}
		log.remove(stamp-m.Period, cost)
		u.Spent, u.End = log.spent, log.newest()+m.Period
	case stamp >= u.End:
		u.Spent -= min(cost, u.Spent)
		m.payInWindow(u)
	case stamp == u.End-m.Period:
		u.Earlier -= min(cost, u.Earlier)
	}
}

// hitLog lists admissions, oldest first, one entry for each microsecond. A debt is dated in the future.
type hitLog struct {
	hits  []hit
	spent int64
}

type hit struct{ at, cost int64 }

func (l *hitLog) newest() int64 {
	if len(l.hits) == 0 {
		return 0
	}
	return l.hits[len(l.hits)-1].at
}

func (l *hitLog) expire(upTo int64) {
	for len(l.hits) > 0 && l.hits[0].at <= upTo {
		l.spent -= l.hits[0].cost
		l.hits = l.hits[1:]
	}
}

func (l *hitLog) add(at, cost int64) {
	if cost == 0 {
		return
	}
	l.spent += cost
	if len(l.hits) == 0 || l.newest() < at {
		l.hits = append(l.hits, hit{at, cost})
		return
	}
	i, found := l.search(at)
	if found {
		l.hits[i].cost += cost
		return
	}
	l.hits = slices.Insert(l.hits, i, hit{at, cost})
}

// search returns the index of the first entry at this time or later.
func (l *hitLog) search(at int64) (index int, found bool) {
	return slices.BinarySearchFunc(l.hits, at, func(h hit, at int64) int { return cmp.Compare(h.at, at) })
}

// dropFrom removes the entries at this time and later.
func (l *hitLog) dropFrom(at int64) {
	first, _ := l.search(at)
	for _, h := range l.hits[first:] {
		l.spent -= h.cost
	}
	l.hits = l.hits[:first]
}

func (l *hitLog) remove(at, cost int64) {
	i, found := l.search(at)
	if !found {
		return
	}
	cost = min(cost, l.hits[i].cost)
	l.spent -= cost
	l.hits[i].cost -= cost
	if l.hits[i].cost == 0 {
		l.hits = slices.Delete(l.hits, i, i+1)
	}
}

// clearedBy returns the time of the entry whose expiry frees excess.
func (l *hitLog) clearedBy(excess int64) int64 {
	for _, h := range l.hits {
		excess -= h.cost
		if excess <= 0 {
			return h.at
		}
	}
	return l.newest()
}
