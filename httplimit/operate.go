package httplimit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weir/weir"
)

// ErrNoSuchRule means that no rule has the name given.
var ErrNoSuchRule = errors.New("httplimit: no rule has this name")

func (m *Middleware) ruleNamed(name string) (*rule, error) {
	if i := slices.IndexFunc(m.rules, func(r *rule) bool { return r.Name == name }); i >= 0 {
		return m.rules[i], nil
	}
	return nil, ErrNoSuchRule
}

// KeyOf returns the key under which a rule counts a client, given the client's
// address or the value of the rule's key.
func (m *Middleware) KeyOf(rule, client string) (string, error) {
	r, err := m.ruleNamed(rule)
	if err != nil {
		return "", err
	}
	switch addr, text := parseHop(client); {
	case r.Key.name == "global":
		return "=", nil
	case addr.IsValid() && r.Key.parts == nil:
		return m.clients.group(addr, text, nil), nil
	case r.Key.read == nil || client == "":
		return "", fmt.Errorf("httplimit: the rule %q counts by %v, and this is not one", rule, r.Key)
	case r.Key.parts != nil:
		return "", fmt.Errorf("httplimit: the rule %q has a key of several parts, which one value cannot name", rule)
	case r.Key.fold != nil:
		return "=" + r.Key.fold(client), nil
	default:
		return "=" + client, nil
	}
}

// A Standing is where a key stands under one plan of a rule.
type Standing struct {
	Plan string
	// Decision is what the key's next request would get, a Ban included.
	Decision weir.Decision
}

// Peek returns a key's standing under each plan of a rule, and spends nothing.
func (m *Middleware) Peek(ctx context.Context, rule, key string) (standings []Standing, err error) {
	r, err := m.ruleNamed(rule)
	if err != nil {
		return nil, err
	}
	for _, plan := range slices.Sorted(maps.Keys(r.plans)) {
		decision, err := r.plans[plan].limiter.Peek(ctx, key)
		if err == nil && r.ban != nil {
			var ban weir.Decision
			if ban, err = r.ban.Peek(ctx, key); !ban.Allowed {
				decision.Allowed, decision.RetryAfter = false, max(decision.RetryAfter, ban.RetryAfter)
			}
		}
		if err != nil {
			return nil, err
		}
		standings = append(standings, Standing{plan, decision})
	}
	return standings, nil
}

// Reset makes a key as good as new under a rule, and ends its Ban.
func (m *Middleware) Reset(ctx context.Context, rule, key string) error {
	r, err := m.ruleNamed(rule)
	if err != nil {
		return err
	}
	for _, p := range r.plans {
		err = errors.Join(err, p.limiter.Reset(ctx, key))
	}
	if r.ban != nil {
		err = errors.Join(err, r.strikes.Reset(ctx, key), r.ban.Reset(ctx, key))
	}
	return err
}
