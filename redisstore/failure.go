package redisstore

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/weir/weir"
)

// A charge made in the fallback store has its Stamp negated, so that its refund
// goes there too.

func (s *Store) failureMode(e *entry) weir.FailureMode {
	return cmp.Or(e.meter().Limit.OnFailure, s.options.OnFailure)
}

// mirror copies what Redis said of each key to the fallback store, so that an outage
// starts from what all nodes had spent. A full fallback store only starts emptier.
func (s *Store) mirror(c *call) {
	if c.onlyPeeks() {
		return
	}
	for i := range c.entries {
		e := &c.entries[i]
		switch {
		case s.failureMode(e) != weir.FailLocal:
		case e.meter().Limit.Algorithm != weir.InFlight:
			_ = s.fallback.Mirror(e.Limiter, e.Key, e.usage)
		case e.outcome == weir.Charged || e.Op == weir.OpRefund || e.Op == weir.OpReset:
			// Only this node's own places are copied, as it would never see the others released.
			copied := [1]weir.Check{*e.Check}
			copied[0].Decision.Stamp = weir.LatestCharge
			_ = s.fallback.Apply(context.Background(), copied[:])
		}
	}
}

// fallBack decides a call without Redis.
func (s *Store) fallBack(c *call, cause error) error {
	entries := c.entries
	s.failures.Add(1)
	var local []entry
	incomplete := false
	for i := range entries {
		e := &entries[i]
		mode := s.failureMode(e)
		switch {
		case e.Op == weir.OpReset || e.Op == weir.OpRefund:
			incomplete = true
			if mode == weir.FailLocal {
				local = append(local, *e)
			}
		case e.Op == weir.OpCharge: // the work has been done, so there is nothing to refuse
			s.oweCharge(e, c.doubt)
			e.Decision = e.meter().Decide(weir.Usage{}, e.Cost, weir.Fitted)
			if mode == weir.FailLocal {
				local = append(local, *e)
			}
		case mode == weir.FailLocal || e.Cost > e.meter().Size: // no outage admits what can never fit
			local = append(local, *e)
		case mode == weir.FailOpen || e.Shadow:
			e.Decision = e.meter().Decide(weir.Usage{}, e.Cost, weir.Fitted)
		default:
			return fmt.Errorf("%w: %w", weir.ErrUnavailable, cause)
		}
	}
	if err := s.decideLocally(local, c.doubt); err != nil {
		return err
	}
	s.oweForOpenLimits(c)
	if !incomplete {
		return nil
	}
	return fmt.Errorf("%w: %w", weir.ErrUnavailable, cause)
}

// oweForOpenLimits stamps what a lasting limit let through, so that a refund can undo the debt.
func (s *Store) oweForOpenLimits(c *call) {
	refused := func(e entry) bool { return e.onlyAsks() && !e.Decision.Allowed && !e.Shadow }
	if slices.ContainsFunc(c.entries, refused) {
		return
	}
	for i := range c.entries {
		e := &c.entries[i]
		if s.failureMode(e) == weir.FailOpen && e.Op == weir.OpTake && e.Decision.Allowed && e.meter().Lasting() {
			e.Decision.Stamp = -s.countsUntil(e.meter())
			s.owe(e, c.doubt)
		}
	}
}

func (s *Store) decideLocally(entries []entry, doubt *receipt) error {
	if len(entries) == 0 {
		return nil
	}
	checks := make([]weir.Check, len(entries))
	for i, e := range entries {
		checks[i] = *e.Check
		checks[i].Decision.Stamp = -e.Decision.Stamp
		if e.Decision.Stamp > 0 {
			checks[i].Decision.Stamp = weir.LatestCharge
		}
	}
	if err := s.fallback.Apply(context.Background(), checks); err != nil {
		return err
	}
	for i, e := range entries {
		if e.Op == weir.OpRefund { // while the check still has the stamp of its charge
			s.owe(&e, nil)
		}
		e.Decision = checks[i].Decision
		e.Decision.Stamp = -e.Decision.Stamp
		if e.Op != weir.OpRefund {
			s.owe(&e, doubt)
		}
	}
	return nil
}
