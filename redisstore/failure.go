package redisstore

import (
	"cmp"
	"context"
	"fmt"

	"github.com/weir/weir"
)

// A charge made in the fallback store has its Stamp negated, so that its refund
// goes there too.

func (s *Store) failureMode(e *entry) weir.FailureMode {
	return cmp.Or(e.meter().Limit.OnFailure, s.options.OnFailure)
}

// mirror repeats in the fallback store what Redis did, so that an outage starts
// from what this node has admitted and not from nothing.
func (s *Store) mirror(entries []entry) {
	for i := range entries {
		e := &entries[i]
		if s.failureMode(e) == weir.FailLocal && (e.outcome == weir.Charged || e.Op == weir.OpRefund || e.Op == weir.OpReset) {
			copied := [1]weir.Check{*e.Check}
			copied[0].Decision.Stamp = weir.LatestCharge
			_ = s.fallback.Apply(context.Background(), copied[:]) // a full fallback store only starts emptier
		}
	}
}

// fallBack decides a group without Redis.
func (s *Store) fallBack(entries []entry, cause error) error {
	s.failures.Add(1)
	var local []entry
	incomplete := false
	for i := range entries {
		e := &entries[i]
		switch mode := s.failureMode(e); {
		case e.Op == weir.OpReset || e.Op == weir.OpRefund:
			incomplete = true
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
	if err := s.decideLocally(local); err != nil || !incomplete {
		return err
	}
	return fmt.Errorf("%w: %w", weir.ErrUnavailable, cause)
}

func (s *Store) decideLocally(entries []entry) error {
	if len(entries) == 0 {
		return nil
	}
	checks := make([]weir.Check, len(entries))
	for i, e := range entries {
		checks[i] = *e.Check
		if checks[i].Decision.Stamp = -e.Decision.Stamp; e.Decision.Stamp > 0 {
			checks[i].Decision.Stamp = weir.LatestCharge
		}
	}
	if err := s.fallback.Apply(context.Background(), checks); err != nil {
		return err
	}
	for i, e := range entries {
		e.Decision = checks[i].Decision
		e.Decision.Stamp = -e.Decision.Stamp
	}
	return nil
}
