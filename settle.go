package weir

import (
	"context"
	"fmt"
)

// Settle puts the true cost of some work in the place of the reserve that AllowN charged
// for it, and returns the key's new standing. Call it once for each charge.
//
// What was not needed is refunded. A higher cost is charged even if it does not fit, and the
// key is refused until the limit's rate has paid the debt. So a key can get ahead of its limit
// only by what its work under way costs beyond its reserves.
func (l *Limiter) Settle(ctx context.Context, key string, reserved, cost int64, charged Decision) (Decision, error) {
	if reserved < 1 {
		return Decision{}, costError(reserved)
	}
	if cost < 0 {
		return Decision{}, fmt.Errorf("weir: the cost %d is negative", cost)
	}
	reservation := Check{Limiter: l, Key: key, Cost: reserved, Decision: charged}
	correction, needed := reservation.Settlement(cost)
	if !needed {
		return charged, nil
	}
	checks := [1]Check{correction}
	// The work was done, even if its caller has since given up.
	if err := apply(context.WithoutCancel(ctx), checks[:]); err != nil {
		return Decision{}, err
	}
	return checks[0].Decision, nil
}

// Settlement returns the check that corrects this one, which AllowAll has decided, to its true
// cost. None is needed if the cost is what was charged, or if the check was refused.
func (c *Check) Settlement(cost int64) (correction Check, needed bool) {
	correction = *c
	reserved := max(c.Cost, 1)
	if cost < reserved {
		correction.Op = OpRefund
		correction.Cost = reserved - max(cost, 0)
		return correction, c.Decision.Stamp != 0
	}
	correction.Op = OpCharge
	correction.Cost = cost - reserved
	return correction, c.Decision.Allowed && cost > reserved
}
