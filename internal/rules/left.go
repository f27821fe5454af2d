package rules

import (
	"github.com/weir/weir"
	"github.com/weir/weir/internal/stage"
)

// Left is what the holder of an API key may still spend. Without a valid key it has only a State.
type Left struct {
	State KeyState
	// Account is empty for a listed key.
	Account, Plan string
	Unlimited     bool
	Limits        []Allowance
}

// An Allowance is where a key stands under one rule.
type Allowance struct {
	Rule     string
	Limit    weir.Limit
	Decision weir.Decision
}

// Left peeks at each enforced rule that counts by the request's API key alone, whatever paths it matches.
func (e *Engine) Left(r *stage.Request) (Left, error) {
	if e.keys == nil {
		return Left{State: KeyMissing}, nil
	}
	v := e.begin(r)
	defer v.end()
	holder := *v.keyHolder()
	left := Left{State: holder.state}
	if holder.state != KeyValid {
		return left, nil
	}
	left.Plan = e.keys.planOf(&holder)
	if holder.account != nil {
		left.Account = holder.account.Name
		left.Unlimited = holder.account.Unlimited
	}
	var checks []weir.Check
	for _, rule := range e.rules {
		if rule.Key.apiKeys == nil || rule.Shadow {
			continue
		}
		plan, _ := rule.planFor(v, &holder.identity)
		if p := v.choose(plan, holder.account); p != nil {
			left.Limits = append(left.Limits, Allowance{Rule: rule.Name, Limit: p.limit})
			checks = append(checks, weir.Check{Limiter: p.limiter, Key: holder.value, Op: weir.OpPeek, Shadow: true})
		}
	}
	_, err := weir.AllowAll(r.Context, checks...)
	for i := range checks {
		left.Limits[i].Decision = checks[i].Decision
	}
	return left, err
}
