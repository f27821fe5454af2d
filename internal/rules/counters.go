package rules

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"github.com/weir/weir"
)

// open makes the rule's limiters.
func (r *rule) open(store weir.Store, style Style) {
	r.store = store
	r.style = style
	for _, p := range r.plans {
		p.limiter = r.openPlan(p, store)
		p.headers = newPolicyHeaders(p, style)
	}
	if r.Ban != (Ban{}) {
		r.strikes = r.openPart(r.strikesLimit(), "#strikes", weir.WithStore(store))
		r.ban = r.openPart(r.banLimit(), "#ban", weir.WithStore(store))
	}
}

// openPlan gives the plans of one period one counter for each key, so that a customer who
// changes plan keeps what was spent. Counters that were stored plan by plan are carried
// into it. Plans of different periods stay apart, or a day on a daily plan would clear a month.
func (r *rule) openPlan(p *policy, store weir.Store) *weir.Limiter {
	if !r.sharesCounters(p) {
		return r.openPart(p.limit, planPart(p.plan), weir.WithStore(store))
	}
	var part string
	var former []string
	for _, plan := range slices.Sorted(maps.Keys(r.plans)) {
		other := r.plans[plan]
		switch {
		case !r.sharesCounters(other):
		case other.limit.Period == p.limit.Period:
			former = append(former, r.counterName(other.limit, planPart(plan)))
		case p.limit.Period != weir.Month: // a monthly counter keeps its name whatever plans are added
			part = "#" + p.limit.Period.String()
		}
	}
	limit := p.limit
	limit.Name = r.counterName(r.defaultPlan.limit, part)
	return weir.Must(weir.New(limit, weir.WithStore(store), weir.WithFormerNames(former...)))
}

// openChosen counts a chosen limit with the plans of its period, so that a customer who
// gains or loses a rate of their own keeps what was spent.
func (r *rule) openChosen(p *policy) {
	name := r.counterName(r.defaultPlan.limit, "#"+p.limit.Period.String())
	for _, plan := range slices.Sorted(maps.Keys(r.plans)) {
		other := r.plans[plan]
		if other.limit.Period == p.limit.Period && (len(r.Plans) == 0 || r.sharesCounters(other)) {
			name = other.limiter.Meter().Limit.Name
		}
	}
	limit := p.limit
	limit.Name = cmp.Or(limit.Name, name)
	limit.OnFailure = cmp.Or(limit.OnFailure, r.defaultPlan.limit.OnFailure)
	p.limiter = weir.Must(weir.New(limit, weir.WithStore(r.store)))
	p.headers = newPolicyHeaders(p, r.style)
}

// sharesCounters is false for a plan that admits nothing, which could carry nothing over either.
func (r *rule) sharesCounters(p *policy) bool {
	return len(r.Plans) > 0 && p.limit.Name == "" && p.limit.Count > 0 && r.Key.namesCustomer()
}

// namesCustomer is false for a key that people on different plans have in common.
func (k Key) namesCustomer() bool {
	if k.parts != nil {
		return slices.ContainsFunc(k.parts, Key.namesCustomer)
	}
	return k.read != nil && k.name != "global"
}

func planPart(plan string) string {
	if plan == "" {
		return ""
	}
	return "/" + url.PathEscape(plan)
}

func (r *rule) openPart(limit weir.Limit, part string, store weir.Option) *weir.Limiter {
	limit.Name = cmp.Or(limit.Name, r.counterName(limit, part))
	return weir.Must(weir.New(limit, store))
}

func (r *rule) counterName(limit weir.Limit, part string) string {
	name := url.PathEscape(cmp.Or(r.Counters, r.Name)) + part
	if !r.named && r.Counters == "" { // so that unrelated middleware can share a store
		name += fmt.Sprintf(",%v,%d,%v", limit.Rate(), limit.Burst, r.Key)
	}
	return name
}
