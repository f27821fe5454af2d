package rules

import (
	"time"

	"github.com/weir/weir"
)

// reports says whether a check appears in the reply: for a refusal those that
// refused, and otherwise the rates that were enforced.
func (v *visit) reports(i int, admitted bool) bool {
	c := &v.checks[i]
	if c.Shadow || c.Decision.Allowed != admitted {
		return false
	}
	if admitted {
		return c.Op == weir.OpTake && !v.policies[i].inFlight()
	}
	// A rule and its ban speak as one, through whichever has the longer wait.
	if c.Op == weir.OpPeek {
		return c.Decision.RetryAfter > v.checks[i-1].Decision.RetryAfter
	}
	return v.policies[i].rule.ban == nil || c.Decision.RetryAfter >= v.checks[i+1].Decision.RetryAfter
}

// tightest returns the reported check that holds the client back most, or -1.
func (v *visit) tightest(admitted bool) int {
	best := -1
	for i := range v.checks {
		if v.reports(i, admitted) && (best < 0 || isTighter(&v.checks[i].Decision, &v.checks[best].Decision)) {
			best = i
		}
	}
	return best
}

// isTighter puts the longer wait first, then less remaining and, of two that are spent, the later reset.
func isTighter(d, other *weir.Decision) bool {
	if d.RetryAfter != other.RetryAfter {
		return d.RetryAfter > other.RetryAfter
	}
	if d.Allowed && d.Remaining == 0 && other.Remaining == 0 {
		return d.ResetAfter > other.ResetAfter
	}
	return d.Remaining < other.Remaining
}

// reset is the time until a check's allowance is whole again or, when nothing
// remains, until the next request fits. Clients pause for that long.
func (v *visit) reset(i int) time.Duration {
	c := &v.checks[i]
	d, meter := &c.Decision, c.Limiter.Meter()
	switch {
	case !d.Allowed:
		return refusalWait(v.policies[i], d)
	case d.Remaining > 0 || d.ResetAfter <= time.Second:
		return d.ResetAfter
	case meter.Limit.Algorithm == weir.FixedWindow && d.ResetAfter <= meter.Limit.Period:
		return d.ResetAfter
	case meter.Shape == weir.Schedule:
		refillOfTheRest := time.Duration((meter.Capacity-meter.Scale)/meter.Refill) * time.Microsecond
		return max(d.ResetAfter-refillOfTheRest, 1)
	}
	// Only the store knows when a sliding window, a log or a window in debt next has room.
	next, err := c.Limiter.Peek(v.request.Context, c.Key)
	if err != nil {
		return d.ResetAfter
	}
	return min(max(next.RetryAfter, 1), d.ResetAfter)
}

func refusalWait(p *policy, d *weir.Decision) time.Duration {
	if d.RetryAfter == weir.Never {
		return p.limit.Period
	}
	return max(d.RetryAfter, 1)
}
