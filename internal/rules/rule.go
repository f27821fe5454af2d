package rules

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/web/reply"
)

// The defaults of a Rule.
const (
	DefaultStatus = http.StatusTooManyRequests
	DefaultCost   = 1
)

const (
	quotaExceeded  = "https://iana.org/assignments/http-problem-types#quota-exceeded"
	defaultMessage = "Too many requests. Wait a little and try again."
)

// rule is a Rule ready to run.
type rule struct {
	Rule
	index       int
	named       bool
	matcher     *Matcher
	exemptions  matchSet
	costs       matchSet // beside Rule.Costs
	plans       map[string]*policy
	defaultPlan *policy
	// strikes counts refusals, and ban is spent for as long as a ban lasts.
	strikes, ban *weir.Limiter
	reply        *reply.Reply
	readsAPIKey  bool
	// costTrailer is CostHeader as net/http files a trailer that was not announced.
	costTrailer string

	// store and style are kept for the limits that are chosen later.
	store  weir.Store
	style  Style
	chosen chosenPolicies
}

// policy is one plan of one rule, or a limit that was chosen in its place.
type policy struct {
	rule     *rule
	plan     string
	priority int
	limit    weir.Limit
	limiter  *weir.Limiter
	headers  policyHeaders
}

// Validate reports the first thing that makes the rule unusable.
func (r Rule) Validate() error {
	_, err := compileRule(r, "")
	return err
}

func compileRule(source Rule, defaultName string) (r *rule, err error) {
	r = &rule{Rule: source, named: source.Name != "", plans: map[string]*policy{}}
	r.Name = cmp.Or(source.Name, defaultName)
	r.Status = cmp.Or(r.Status, DefaultStatus)
	r.Message = cmp.Or(r.Message, defaultMessage)
	r.Cost = cmp.Or(r.Cost, DefaultCost)
	r.CostHeader = http.CanonicalHeaderKey(r.CostHeader)
	r.costTrailer = http.TrailerPrefix + r.CostHeader
	r.readsAPIKey = r.Key.apiKeyOptions() != nil || r.Plan.apiKeyOptions() != nil
	if r.matcher, err = r.Match.Loose(); err != nil {
		return nil, err
	}
	if r.exemptions, err = compileExemptions(r.Exempt); err != nil {
		return nil, err
	}
	costs := make([]Match, len(r.Costs))
	for i, cost := range r.Costs {
		costs[i] = cost.Match
	}
	if r.costs, err = compileLoosely(costs); err != nil {
		return nil, err
	}
	if err := r.compilePlans(); err != nil {
		return nil, err
	}
	if err := r.checkSettings(); err != nil {
		return nil, err
	}
	r.reply = r.problem([]string{r.Name}).Render()
	return r, nil
}

func (r *rule) checkSettings() error {
	banned := r.Ban != (Ban{})
	hasCost := r.Cost > 1 || len(r.Costs) > 0 || r.CostHeader != ""
	switch {
	case r.Cost < 0 || slices.ContainsFunc(r.Costs, func(c Cost) bool { return c.Cost < 1 }):
		return errors.New("a cost must be 1 or more; exempt what is free")
	case r.CostHeader != "" && !httpguts.ValidHeaderFieldName(r.CostHeader):
		return fmt.Errorf("%q is not a header's name", r.CostHeader)
	case r.Status < 400 || r.Status > 599:
		return fmt.Errorf("the status of a refusal must be from 400 to 599, not %d", r.Status)
	case r.Delay.Max < 0 || !(r.Delay.From >= 0 && r.Delay.From < 1):
		return errors.New("a delay must start before the limit is reached, and cannot be negative")
	case banned && (r.Ban.After.Count < 1 || r.Ban.For <= 0):
		return errors.New("a ban needs a rate of refusals that starts it, and a length")
	case banned && r.Key.name == "global":
		return errors.New("a ban on a global key would shut everyone out")
	case r.Per != PerRequest && (r.countsOutcomes() || r.Delay.Max > 0 || banned || hasCost):
		return errors.New("a rule for WebSocket messages or bytes cannot have a count, delay, ban or cost")
	case r.Per == PerRequest && r.Close:
		return errors.New("only a rule for WebSocket messages or bytes can close a connection")
	case len(r.Plans) > 0 && r.Limit != (weir.Limit{}):
		return errors.New("give one limit or a limit for each plan, not both")
	case banned:
		return cmp.Or(r.strikesLimit().Validate(), r.banLimit().Validate())
	}
	return nil
}

func (r *rule) compilePlans() error {
	limits := r.Plans
	if len(limits) == 0 {
		limits = map[string]weir.Limit{"": r.Limit}
	}
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		p := &policy{rule: r, plan: strings.ToLower(name), limit: limits[name]}
		if err := p.validate(); err != nil {
			return err
		}
		if !httpguts.ValidHeaderFieldValue(name) {
			return fmt.Errorf("the plan %q has a control character in its name", name)
		}
		if r.plans[p.plan] != nil {
			return fmt.Errorf("the plan %q is listed twice", p.plan)
		}
		r.plans[p.plan] = p
		if r.defaultPlan == nil || p.speed() < r.defaultPlan.speed() {
			r.defaultPlan = p
		}
	}
	for name, priority := range r.Priorities {
		if p := r.plans[strings.ToLower(name)]; p != nil {
			p.priority = priority
		}
	}
	if r.DefaultPlan != "" && len(r.Plans) > 0 {
		r.defaultPlan = r.plans[strings.ToLower(r.DefaultPlan)]
		if r.defaultPlan == nil {
			return fmt.Errorf("the default plan %q has no rate", r.DefaultPlan)
		}
	}
	return nil
}

func (p *policy) validate() error {
	r := p.rule
	if p.inFlight() && (r.countsOutcomes() || r.Per != PerRequest || r.CostHeader != "") {
		return errors.New("a cap on requests in flight cannot count by outcome, by message or by a reply's cost")
	}
	return p.limit.Validate()
}

func (p *policy) speed() float64 { return float64(p.limit.Count) / float64(p.limit.Period) }

func (p *policy) inFlight() bool { return p.limit.Algorithm == weir.InFlight }

func (r *rule) strikesLimit() weir.Limit {
	return weir.Limit{
		Count: r.Ban.After.Count, Period: r.Ban.After.Period,
		Algorithm: weir.SlidingLog, OnFailure: r.defaultPlan.limit.OnFailure,
	}
}

func (r *rule) banLimit() weir.Limit {
	return weir.Limit{Count: 1, Period: r.Ban.For, OnFailure: r.defaultPlan.limit.OnFailure}
}

func (r *rule) problem(policies []string) reply.Problem {
	refusal := reply.Problem{Type: quotaExceeded, Status: r.Status, Detail: r.Message, Policies: policies}
	if r.Message != defaultMessage { // or the page says it in the visitor's language
		refusal.Message = r.Message
	}
	return refusal
}

func (r *rule) costOf(v *visit) int64 {
	if len(r.Costs) == 0 {
		return r.Cost
	}
	var highest int64
	var buffer [minIndexed]int
	for _, i := range r.costs.matching(v.request, &v.path, buffer[:]) {
		highest = max(highest, r.Costs[i].Cost)
	}
	return cmp.Or(highest, r.Cost)
}

// delayFor is how long an admitted request waits under this rule.
func (r *rule) delayFor(d *weir.Decision) time.Duration {
	if r.Shadow {
		return 0
	}
	if r.Delay.Max == 0 || d.Limit == 0 {
		return d.Delay
	}
	spent := float64(d.Limit-d.Remaining) / float64(d.Limit)
	return max(d.Delay, time.Duration(float64(r.Delay.Max)*(spent-r.Delay.From)/(1-r.Delay.From)))
}

func (p *policy) observe(verdict Verdict, c *weir.Check) {
	if p.rule.Observe != nil {
		p.rule.Observe(p.event(verdict, c))
	}
}

func (p *policy) event(verdict Verdict, c *weir.Check) Event {
	return Event{Verdict: verdict, Key: c.Key, Plan: p.plan, Cost: c.Cost, Decision: c.Decision}
}
