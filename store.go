package weir

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"
)

// A Store keeps the counters. Package storetest checks an implementation.
type Store interface {
	// Apply carries out the checks as one step and sets each one's Decision.
	//
	// Refunds, resets and OpCharge always happen. The other checks are charged only if
	// every one of them, shadows apart, fits. Costs are from 1 to the meter's Size plus one,
	// or plus MaxDebt for OpCharge. No key appears twice under one name. Each check follows
	// its own meter, even if the key was last counted under another of that name.
	// A group of peeks alone leaves a key as that other meter counted it.
	Apply(ctx context.Context, checks []Check) error
}

// An UnnamedCounter is a Store that keeps limiters without a Name apart. Such a limiter
// is named after its rate and, from the second of that rate on, its number. Processes
// that make their limiters in the same order therefore share them.
type UnnamedCounter interface {
	// CountUnnamed returns 1 or more, and never the same number twice for one name.
	CountUnnamed(defaultName string) uint64
}

// A Check is one limit's part in a decision.
type Check struct {
	Limiter *Limiter
	Key     string
	// Cost defaults to 1.
	Cost int64
	// Op defaults to OpTake.
	Op Op
	// Shadow makes a check that is counted but cannot refuse its group.
	Shadow bool
	// Decision is the result. A refund or renewal first reads the earlier
	// decision's Stamp from it.
	Decision Decision
}

// An Op is what a Check does.
type Op uint8

const (
	// OpTake charges the cost.
	OpTake Op = iota
	// OpPeek needs the cost to fit, but never charges it.
	OpPeek
	// OpRefund gives back an earlier charge.
	OpRefund
	// OpReset makes the key as good as new.
	OpReset
	// OpRenew is a refund and a take in one step.
	OpRenew
	// OpCharge charges the cost whether or not it fits, for work that has been done. What
	// does not fit is a debt, which the key pays at the limit's rate. It has no Stamp.
	OpCharge
)

// LatestCharge is a Stamp that stands for the key's most recent charge.
const LatestCharge = math.MaxInt64

// AllowAll decides several limits together: either all are charged or none is.
//
// It returns the refusal with the longest wait or, if all fit, the decision with
// least remaining and the longest Delay. To read each limit's own Decision, or
// to refund them later, pass a slice. The limiters must share one store, or all
// be in memory.
func AllowAll(ctx context.Context, checks ...Check) (Decision, error) {
	if err := apply(ctx, checks); err != nil {
		for i := range checks {
			checks[i].Decision = Decision{}
		}
		return Decision{}, err
	}
	tightest, delay := &unlimited, time.Duration(0)
	for i := range checks {
		if checks[i].Shadow {
			continue
		}
		d := &checks[i].Decision
		delay = max(delay, d.Delay)
		if d.tighterThan(tightest) {
			tightest = d
		}
	}
	if !tightest.Allowed {
		delay = 0
	}
	// Copying the whole struct here is slower: the CPU must wait for the writes above.
	return Decision{
		Allowed: tightest.Allowed, Limit: tightest.Limit, Remaining: tightest.Remaining,
		ResetAfter: tightest.ResetAfter, RetryAfter: tightest.RetryAfter, Delay: delay,
	}, nil
}

// unlimited is the decision of a group that enforces nothing.
var unlimited = Decision{Allowed: true, Limit: math.MaxInt64, Remaining: math.MaxInt64}

// RefundAll gives back what AllowAll charged for these checks, at most once.
func RefundAll(ctx context.Context, checks ...Check) error {
	refunds := make([]Check, 0, 4)
	for i := range checks {
		if checks[i].Decision.Stamp != 0 {
			refunds = append(refunds, checks[i])
			refunds[len(refunds)-1].Op = OpRefund
			checks[i].Decision.Stamp = 0
		}
	}
	// The usual reason for a refund is that the caller's context has just ended.
	return apply(context.WithoutCancel(ctx), refunds)
}

var errMixedStores = errors.New("weir: limits that are decided together must share one store")

func apply(ctx context.Context, checks []Check) error {
	if len(checks) == 0 {
		return nil
	}
	first := checks[0].Limiter
	for i := range checks {
		c := &checks[i]
		if c.Cost < 0 {
			return fmt.Errorf("weir: the cost %d is negative", c.Cost)
		}
		c.Cost = max(c.Cost, 1)
		if i > 0 && !sameStore(c.Limiter.shared, first.shared) {
			return errMixedStores
		}
	}
	if first.shared == nil {
		return applyInMemory(checks, nil)
	}
	if err := findRepeat(checks); err != nil {
		return err
	}
	// The store gets a copy, which keeps the checks of memory limiters on the stack.
	sent := make([]Check, len(checks))
	for i, c := range checks {
		highest := c.Limiter.meter.Size + 1
		if c.Op == OpCharge {
			highest = max(c.Limiter.meter.Size+c.Limiter.meter.MaxDebt, 1)
		}
		c.Cost = min(c.Cost, highest)
		sent[i] = c
	}
	if err := first.shared.Apply(ctx, sent); err != nil {
		return err
	}
	for i := range checks {
		checks[i].Decision = sent[i].Decision
	}
	return nil
}

func findRepeat(checks []Check) error {
	for i := range checks {
		for j := range i {
			a, b := checks[i].Limiter.meter, checks[j].Limiter.meter
			if checks[i].Key == checks[j].Key && a.Limit.Name == b.Limit.Name && a.Shape == b.Shape {
				return repeatError(a)
			}
		}
	}
	return nil
}

func repeatError(m *Meter) error {
	return errors.New("weir: one key is checked twice under the limit " + m.Limit.Name + "; add up the costs")
}
