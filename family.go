package weir

import (
	"math"
	"slices"
	"sync/atomic"
	"time"
)

// A family is the tables of one name: one table for each rate that the name is used
// with. A key's state lives in one of them, and moves to whichever decides it next.
// So each check follows its own limiter's rate, and keeps what was spent under others.
type family struct {
	memory *Memory
	// tables is replaced under Memory.mu, and read without it.
	tables atomic.Pointer[[]*table]
}

type familyName struct {
	limit   string
	shape   Shape
	sliding bool
}

// tableName holds everything that gives a key's state its meaning.
type tableName struct {
	familyName
	period, scale, refill, capacity int64
	zone                            string
}

func tableNameOf(m *Meter) tableName {
	name := tableName{
		familyName: familyName{m.Limit.Name, m.Shape, m.Limit.Algorithm == SlidingWindow},
		period:     m.Period, scale: m.Scale, refill: m.Refill, capacity: m.Capacity,
	}
	if zone := m.Limit.Zone; zone != nil { // a fixed zone may have an offset and no name
		name.zone = zone.String() + time.Unix(0, 0).In(zone).Format(" -07:00")
	}
	return name
}

func (f *family) members() []*table {
	if tables := f.tables.Load(); tables != nil {
		return *tables
	}
	return nil
}

func (f *family) add(t *table) {
	tables := append(f.members(), t)
	f.tables.Store(&tables)
}

func (f *family) dropRetired() {
	tables := slices.DeleteFunc(slices.Clone(f.members()), func(t *table) bool { return t.retired.Load() })
	f.tables.Store(&tables)
}

// fetch fills a locked cell that has no state from the rest of its family. With
// onlyCopy the state stays where it is, and h becomes a scratch cell. fetch returns
// false, and changes nothing, if it would have to wait for a lock.
func (h *heldKey) fetch(c *Check, onlyCopy bool) bool {
	members := h.table.family.members()
	// Among three tables, a move could carry the state past someone who is searching for it.
	if len(members) > 2 && h.isHeldElsewhere(c.Key, members) {
		return false
	}
	for _, other := range members {
		if other == h.table {
			continue
		}
		source := heldKey{table: other, cell: other.find(other.tag(c.Key))}
		if source.block == nil {
			continue
		}
		if !source.tryLock(&source.state) {
			return false
		}
		if source.state.mark == absentMark {
			source.unlock(&source.state)
			continue
		}
		h.takeOver(&source, c.Op, onlyCopy)
		source.unlock(&source.state)
		return true
	}
	if !onlyCopy {
		h.state.mark = 0
	}
	return true
}

// isHeldElsewhere reports whether the key's cell is locked in another of the tables.
func (h *heldKey) isHeldElsewhere(key string, tables []*table) bool {
	for _, other := range tables {
		theirs := heldKey{table: other, cell: other.find(other.tag(key))}
		if other == h.table || theirs.block == nil {
			continue
		}
		if !theirs.tryLock(&theirs.state) {
			return true
		}
		theirs.unlock(&theirs.state)
	}
	return false
}

func (h *heldKey) takeOver(source *heldKey, op Op, onlyCopy bool) {
	earlier, now := source.table.meter, h.table.clock.now()
	var overflow int64
	if h.meter.Shape == Schedule && (op == OpTake || op == OpPeek) {
		overflow = h.meter.overflowTime(earlier.debt(source.state.mark, now), earlier)
		onlyCopy = onlyCopy || overflow > 0
	}
	if onlyCopy {
		h.unlock(&h.state)
		h.cell = h.table.scratchCell()
		h.tryLock(&h.state)
	}
	h.meter.carryOver(&h.state, &source.state, earlier, now)
	h.state.mark += overflow * h.meter.Refill
	if !onlyCopy {
		source.state.clear(absentMark)
		source.noteChange(wholeLog)
		h.noteChange(wholeLog)
	}
}

// overflowTime is how long an earlier bucket's debt needs to drain until this bucket can
// hold it. Till then it stays where it is: cut down to this bucket's size, it would be
// forgiven on the way back. A debt that would outlast a full bucket here gives 0, and is cut.
func (m *Meter) overflowTime(debt int64, earlier *Meter) int64 {
	const rounding = 1.01 // rates of one period may drain up to 0.1% apart
	excess := float64(debt) - float64(float64(m.Size)*float64(earlier.Scale))
	outlasts := float64(debt)/float64(earlier.Refill) > float64(m.Capacity)/float64(m.Refill)*rounding
	if excess <= 0 || debt > earlier.Capacity || outlasts {
		return 0
	}
	return int64(math.Ceil(excess / float64(earlier.Refill)))
}

// carryOver restates, under this meter, a state that was counted under an earlier one.
func (m *Meter) carryOver(to, from *state, earlier *Meter, now int64) {
	var u Usage
	switch m.Shape {
	case Schedule:
		earlier.read(&u, from, now)
		restate := func(ticks, most int64) int64 {
			return int64(min(math.Ceil(float64(ticks)/float64(earlier.Scale)*float64(m.Scale)), float64(most)))
		}
		// What was spent is cut down to this bucket's size, but what OpCharge took beyond it stays owed.
		owed := max(u.Spent-earlier.Capacity, 0)
		u.Spent = restate(u.Spent-owed, m.Capacity) + restate(owed, maxDebtTicks)
	case Window:
		m.read(&u, from, now)
		u.End = m.WindowEnd(now)
	default:
		to.mark = 0
		*to.log = hitLog{hits: slices.Clone(from.log.hits), spent: from.log.spent}
	}
	m.write(to, &u)
}
