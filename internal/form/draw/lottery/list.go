package lottery

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/internal/form/draw"
	"github.com/weir/weir/internal/form/registry"
)

var errUnchecked = errors.New("seal again once the workers have finished, or add --without-unchecked")

// list returns what sealing would give now, and changes nothing.
func (l Lottery) list(ctx context.Context, rules draw.Rules, o SealOptions, now time.Time) (draw.Sealed, error) {
	entries, err := l.entries(ctx, rules, o)
	if err != nil {
		return draw.Sealed{}, err
	}
	unopposed, err := l.unopposedClaims(ctx, rules, o)
	if err != nil {
		return draw.Sealed{}, err
	}
	for _, claim := range unopposed {
		entries = append(entries, draw.Entry{Reference: claim.Reference, Group: claim.Group})
	}
	return draw.Close(rules, entries, now)
}

// unopposedClaims returns the claims that enter though the rest are left out.
func (l Lottery) unopposedClaims(ctx context.Context, rules draw.Rules, o SealOptions) ([]registry.Entrant, error) {
	if !o.WithoutClaims {
		return nil, nil
	}
	qualifies := func(e registry.Entrant) bool { return l.hasPassed(e) && (!e.Unproved || o.WithUnproved) }
	return l.Register.UnopposedClaims(ctx, rules.GroupBy, qualifies)
}

func (l Lottery) hasPassed(e registry.Entrant) bool {
	return e.Status == registry.Accepted || (e.Status == registry.Received && !l.Register.HasSteps)
}

// entries returns the registrations that enter, or why the operator must first decide something.
func (l Lottery) entries(ctx context.Context, rules draw.Rules, o SealOptions) (entries []draw.Entry, err error) {
	var unchecked, unconfirmed, unproved int
	claims, err := l.Register.Entrants(ctx, rules.GroupBy, func(e registry.Entrant) {
		switch {
		case e.Status == registry.Unconfirmed:
			unconfirmed++
		case e.Status == registry.Rejected, e.Unproved && o.WithoutUnproved:
		case e.Unproved && !o.WithUnproved:
			unproved++
		case l.hasPassed(e):
			entries = append(entries, draw.Entry{Reference: e.Reference, Group: e.Group})
		default:
			unchecked++
		}
	})
	switch {
	case err != nil:
		return nil, err
	case claims > 0 && !o.WithoutClaims:
		return nil, fmt.Errorf("undecided rival claims: %d; one may be an ID's true owner, "+
			"so decide them through the admin API, or add --without-claims", claims)
	case unconfirmed > 0 && !o.WithoutUnconfirmed:
		return nil, fmt.Errorf("unconfirmed registrations: %d; their phones were never proved, "+
			"so wait for their codes, let them in from the dashboard or with POST /api/forms/%s/unconfirmed/waive, "+
			"or add --without-unconfirmed", unconfirmed, l.Register.Name)
	case unproved > 0:
		return nil, fmt.Errorf("registrations that were let in though their phones were never proved: %d; "+
			"add --with-unproved or --without-unproved", unproved)
	case unchecked > 0 && !o.WithoutUnchecked:
		return nil, fmt.Errorf("registrations still being checked: %d; %w", unchecked, errUnchecked)
	}
	return entries, nil
}
