package weir

// maxDebtTicks leaves room under 2^53 for a full bucket and the time of day beside a debt.
const maxDebtTicks = maxExact / 2

// largestDebt is what the rate pays in the longest period, if that can be counted exactly.
func (m *Meter) largestDebt() int64 {
	if m.Size == 0 || m.Limit.Algorithm == InFlight {
		return 0
	}
	periods := int64(maxPeriod / m.Limit.Period)
	if countable := maxDebtTicks / m.Scale; countable/m.Limit.Count < periods {
		return countable
	}
	return periods * m.Limit.Count
}

// chargeAnyway is the transition for OpCharge.
func (m *Meter) chargeAnyway(u *Usage, log *hitLog, cost int64) {
	cost = min(cost, m.Size+m.MaxDebt)
	switch m.Shape {
	case Schedule:
		u.Spent = min(u.Spent+cost*m.Scale, max(m.Capacity+m.MaxDebt*m.Scale, u.Spent))
	case Window:
		u.Owed += cost
		m.payInWindow(u)
		u.Owed = min(u.Owed, m.MaxDebt)
	default:
		m.chargeLog(log, u.Now, cost)
		u.Spent = log.spent
		u.End = log.newest() + m.Period
	}
}

// payInWindow moves as much of a window's debt into its count as there is room for.
func (m *Meter) payInWindow(u *Usage) {
	paid := min(u.Owed, max(m.Size-u.Spent, 0))
	u.Spent += paid
	u.Owed -= paid
}

// payBefore lets the windows between an ended one and the usage's own pay their part of a debt.
func (m *Meter) payBefore(u *Usage, ended int64) {
	between := (u.End-ended+m.Period/2)/m.Period - 1 // rounded, as a calendar's windows differ in length
	if between < 1 || m.Size == 0 {
		return
	}
	if between > ceilDiv(u.Owed, m.Size) {
		u.Owed = 0
		return
	}
	owedInLast := u.Owed - (between-1)*m.Size
	if m.Limit.Algorithm == SlidingWindow {
		u.Earlier = min(owedInLast, m.Size)
	}
	u.Owed = max(owedInLast-m.Size, 0)
}

// lastOwingWindow returns the usage at the start of the window that pays the last of a debt.
func (m *Meter) lastOwingWindow(u *Usage) Usage {
	// A debt from a larger plan could last for longer than a Duration can say.
	between := min((u.Owed-1)/m.Size, maxDebtTicks/m.Period)
	last := Usage{Now: u.End, Spent: (u.Owed-1)%m.Size + 1}
	if between > 0 {
		last.Now = m.WindowEnd(u.End + between*m.Period - m.Period/2 - 1)
	}
	last.End = m.WindowEnd(last.Now)
	if m.Limit.Algorithm == SlidingWindow {
		last.Earlier = m.Size
		if between == 0 {
			last.Earlier = u.Spent
		}
	}
	return last
}

// chargeLog dates what does not fit in the periods to come, Size to each. An entry counts
// from when it is made, so the whole periods need only one.
func (m *Meter) chargeLog(log *hitLog, now, cost int64) {
	fitting := min(cost, max(m.Size-log.spent, 0))
	log.add(now, fitting)
	excess := min(cost-fitting, m.Size+m.MaxDebt-log.spent)
	if excess <= 0 {
		return
	}
	owed := log.spent + excess - m.Size
	periods := ceilDiv(owed, m.Size)
	inLastPeriod := min(excess, owed-(periods-1)*m.Size)
	log.add(now+(periods-1)*m.Period, excess-inLastPeriod)
	log.add(now+periods*m.Period, inLastPeriod)
}
