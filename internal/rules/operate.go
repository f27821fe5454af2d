package rules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/stage"
)

// ErrNoSuchRule means that no rule has the name given.
var ErrNoSuchRule = errors.New("no rule has this name")

func (e *Engine) ruleNamed(name string) (*rule, error) {
	if i := slices.IndexFunc(e.rules, func(r *rule) bool { return r.Name == name }); i >= 0 {
		return e.rules[i], nil
	}
	return nil, ErrNoSuchRule
}

// KeyOf returns the key under which a rule counts a client, given the value of the rule's key: an
// address for a rule by address and, for an API key, either the key or its account's name.
func (e *Engine) KeyOf(rule, client string) (string, error) {
	r, err := e.ruleNamed(rule)
	if err != nil {
		return "", err
	}
	address, isAddress := e.AddressKey(client)
	switch {
	case r.Key.name == "global":
		return "=", nil
	case isAddress && r.Key.read == nil:
		return address, nil
	case r.Key.read == nil || client == "":
		return "", fmt.Errorf("the rule %q counts by %v, and this is not one", rule, r.Key)
	case r.Key.parts != nil:
		return "", fmt.Errorf("the rule %q has a key of several parts, which one value cannot name", rule)
	default:
		return r.Key.counting(client), nil
	}
}

// AddressKey returns the key of a client's address, which stands in when a rule's key is missing.
func (e *Engine) AddressKey(client string) (key string, isAddress bool) {
	address := e.clients.Parse(client)
	if !address.Addr.IsValid() {
		return "", false
	}
	return address.Key(), true
}

// counting returns the key under which a value is counted.
func (k *Key) counting(value string) string {
	switch {
	case k.fold != nil:
		return "=" + k.fold(value)
	case k.apiKeys == nil:
		return "=" + value
	}
	value = Credential(value)
	if holder := k.apiKeys.find(value, &stage.Request{}, &stage.Texts{}); holder.state == KeyValid {
		return holder.value
	}
	if k.accountCountedAs(accountPrefix+value) != nil {
		return accountPrefix + value
	}
	return "=" + value
}

// accountCountedAs returns nil unless the key is that of an account.
func (k *Key) accountCountedAs(key string) *Account {
	name, isAccount := strings.CutPrefix(key, accountPrefix)
	if !isAccount || k.apiKeys == nil || k.apiKeys.Issued == nil {
		return nil
	}
	return k.apiKeys.Issued.Named(name)
}

// policiesOf returns the one policy that an account is under, none if it has no limit, and otherwise each plan's.
func (r *rule) policiesOf(key string) (policies []*policy, err error) {
	account := r.Key.accountCountedAs(key)
	plans := slices.Sorted(maps.Keys(r.plans))
	if account != nil && (r.Plan.read == nil || r.Plan.apiKeys != nil) {
		plans = []string{cmp.Or(r.plans[account.Plan], r.defaultPlan).plan}
	}
	for _, plan := range plans {
		p, err := r.plans[plan].replacedBy(r.plans[plan].limitOf(account))
		if err != nil {
			return nil, err
		}
		if p != nil {
			policies = append(policies, p)
		}
	}
	return policies, nil
}

// A Standing is where a key stands under one plan of a rule.
type Standing struct {
	Plan string
	// Decision is what the key's next request would get, a Ban included.
	Decision weir.Decision
}

// Peek returns a key's standing under each plan of a rule, and spends nothing. An account has
// only that of its own plan or rate, and none if it has no limit.
func (e *Engine) Peek(ctx context.Context, rule, key string) (standings []Standing, err error) {
	r, err := e.ruleNamed(rule)
	if err != nil {
		return nil, err
	}
	policies, err := r.policiesOf(key)
	if err != nil {
		return nil, err
	}
	for _, p := range policies {
		decision, err := p.limiter.Peek(ctx, key)
		if err == nil && r.ban != nil {
			var ban weir.Decision
			ban, err = r.ban.Peek(ctx, key)
			if !ban.Allowed {
				decision.Allowed = false
				decision.RetryAfter = max(decision.RetryAfter, ban.RetryAfter)
			}
		}
		if err != nil {
			return nil, err
		}
		standings = append(standings, Standing{p.plan, decision})
	}
	return standings, nil
}

// Reset makes a key as good as new under a rule, and ends its Ban.
func (e *Engine) Reset(ctx context.Context, rule, key string) error {
	r, err := e.ruleNamed(rule)
	if err != nil {
		return err
	}
	_, err = r.policiesOf(key) // this node may not yet have met the account's own rate
	for _, limiter := range r.limiters() {
		err = errors.Join(err, limiter.Reset(ctx, key))
	}
	if r.ban != nil {
		err = errors.Join(err, r.strikes.Reset(ctx, key), r.ban.Reset(ctx, key))
	}
	return err
}
