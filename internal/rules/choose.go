package rules

import (
	"cmp"
	"net/http"
	"strings"
	"sync"

	"github.com/weir/weir"
)

// maxChosen bounds the limits that a rule remembers beside its plans. Forgetting one loses no counter.
const maxChosen = 4096

// NoLimit, from Rule.LimitFor, excuses a request from the rule.
var NoLimit = weir.Limit{Count: -1}

// chosenPolicies are those that a rule has made for LimitFor, or for accounts with rates of their own.
type chosenPolicies struct {
	mu      sync.RWMutex
	byLimit map[chosenLimit]*policy
}

type chosenLimit struct {
	plan  *policy
	limit weir.Limit
}

// planFor returns the policy of the request's plan, and whether a key or a token has proved the plan.
func (r *rule) planFor(v *visit, id *identity) (p *policy, verified bool) {
	switch {
	case len(r.Plans) == 0:
		return r.defaultPlan, false
	case r.Plan.list != nil:
		p = r.fastestOf(r.Plan.list(v.request))
		verified = true
	case r.Plan.read != nil:
		named := r.Plan.read(v)
		p = r.plans[cmp.Or(named.plan, strings.ToLower(strings.TrimPrefix(named.value, "=")))]
		verified = named.verified
	default:
		p = r.plans[id.plan]
		verified = id.verified
	}
	if p == nil {
		return r.defaultPlan, false
	}
	return p, verified
}

func (r *rule) fastestOf(plans []string) (fastest *policy) {
	for _, plan := range plans {
		if p := r.plans[strings.ToLower(plan)]; p != nil && (fastest == nil || p.speed() > fastest.speed()) {
			fastest = p
		}
	}
	return fastest
}

// choose returns the policy that takes the place of a request's plan, or nil for no limit.
func (v *visit) choose(plan *policy, account *Account) *policy {
	r := plan.rule
	limit := plan.limitOf(account)
	if r.LimitFor != nil {
		limit = r.LimitFor(v.request.HTTP)
	}
	p, err := plan.replacedBy(limit)
	if err == nil {
		return p
	}
	if !r.Shadow {
		v.problem = &badRequest{http.StatusInternalServerError, "The limit for this request is invalid: " + err.Error()}
	}
	return plan
}

// limitOf returns the zero Limit for an account that has the plan's own.
func (p *policy) limitOf(account *Account) weir.Limit {
	if account == nil {
		return weir.Limit{}
	}
	if account.Unlimited {
		return NoLimit
	}
	rate, hasOwn := account.Rates[p.rule.Name]
	if !hasOwn {
		return weir.Limit{}
	}
	return p.limitAt(rate)
}

// ValidateRate reports why an account could not have this rate of its own under the rule.
func (r Rule) ValidateRate(rate weir.Rate) error {
	compiled, err := compileRule(r, "")
	if err != nil {
		return err
	}
	for _, p := range compiled.plans {
		err = cmp.Or(err, p.limitAt(rate).Validate())
	}
	return err
}

// limitAt returns the plan's limit with another rate.
func (p *policy) limitAt(rate weir.Rate) weir.Limit {
	limit := p.limit
	limit.Count = rate.Count
	if p.inFlight() {
		return limit
	}
	limit.Period = rate.Period
	// A plan's burst and lease were sized for its own rate. A leaky bucket keeps its queue.
	limit.Lease = 0
	if limit.Algorithm == weir.TokenBucket {
		limit.Burst = 0
		limit.Algorithm = rate.Limit().Algorithm // a month follows the calendar
	}
	if !limit.FollowsCalendar() {
		limit.Zone = nil
	}
	return limit
}

func (p *policy) replacedBy(limit weir.Limit) (*policy, error) {
	switch limit {
	case weir.Limit{}, p.limit:
		return p, nil
	case NoLimit:
		return nil, nil
	}
	chosen, name := &p.rule.chosen, chosenLimit{p, limit}
	chosen.mu.RLock()
	known := chosen.byLimit[name]
	chosen.mu.RUnlock()
	if known != nil {
		return known, nil
	}
	made := &policy{rule: p.rule, plan: p.plan, priority: p.priority, limit: limit}
	if err := made.validate(); err != nil {
		return nil, err
	}
	p.rule.openChosen(made)
	chosen.mu.Lock()
	defer chosen.mu.Unlock()
	if chosen.byLimit == nil || len(chosen.byLimit) >= maxChosen {
		chosen.byLimit = map[chosenLimit]*policy{}
	}
	chosen.byLimit[name] = made
	return made, nil
}

// limiters returns one for each counter that the rule is known to keep for a key.
func (r *rule) limiters() (limiters []*weir.Limiter) {
	for _, p := range r.plans {
		limiters = append(limiters, p.limiter)
	}
	type counter struct {
		name      string
		algorithm weir.Algorithm
	}
	seen := map[counter]bool{}
	r.chosen.mu.RLock()
	defer r.chosen.mu.RUnlock()
	for _, p := range r.chosen.byLimit {
		kept := counter{p.limiter.Meter().Limit.Name, p.limit.Algorithm}
		if !seen[kept] {
			seen[kept] = true
			limiters = append(limiters, p.limiter)
		}
	}
	return limiters
}
