package accounts

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/rules"
)

// An offer is what the configuration lets an account have.
type offer struct {
	// header holds the key.
	header string
	// rules are those that count by the API key.
	rules []rules.Rule
	// plans are those that every rule knows which takes its plan from the key. It is nil if no rule does.
	plans []string
}

// Configure says which plans and own rates an account can be given. It returns what some
// accounts have and the limits lack: they get the default plan, or their plan's rate.
func (s *Store) Configure(limits rules.Config) (lostPlans, lostRules []string) {
	if limits.Keys == nil {
		s.offer.Store(nil)
		return nil, nil
	}
	o := newOffer(limits.Rules)
	o.header = limits.Keys.Header
	s.offer.Store(o)
	plans, ownRates := s.table.namesInUse()
	isOffered := func(plan string) bool { return o.checkPlan(plan) == nil }
	isRule := func(name string) bool { return slices.Contains(o.ruleNames(), name) }
	return slices.DeleteFunc(plans, isOffered), slices.DeleteFunc(ownRates, isRule)
}

func (t *table) namesInUse() (plans, ruleNames []string) {
	t.writer.Lock()
	defer t.writer.Unlock()
	planSet, ruleSet := map[string]bool{}, map[string]bool{}
	for i := range t.accounts {
		account := t.accounts[i].account
		planSet[account.Plan] = true
		for name := range account.Rates {
			ruleSet[name] = true
		}
	}
	return slices.Sorted(maps.Keys(planSet)), slices.Sorted(maps.Keys(ruleSet))
}

func newOffer(all []rules.Rule) *offer {
	o := &offer{}
	for _, rule := range all {
		countsByKey := slices.Contains(strings.Split(rule.Key.String(), ", "), "api-key")
		if countsByKey {
			o.rules = append(o.rules, rule)
		}
		planKey := rule.Plan.String()
		if len(rule.Plans) > 0 && (planKey == "api-key" || (planKey == "ip" && countsByKey)) {
			o.narrowTo(rule.Plans)
		}
	}
	return o
}

func (o *offer) narrowTo(limits map[string]weir.Limit) {
	common := []string{}
	for plan := range limits {
		plan = strings.ToLower(plan)
		if o.plans == nil || slices.Contains(o.plans, plan) {
			common = append(common, plan)
		}
	}
	slices.Sort(common)
	o.plans = common
}

func (o *offer) ruleNames() []string {
	names := make([]string, len(o.rules))
	for i := range o.rules {
		names[i] = o.rules[i].Name
	}
	return names
}

var planName = regexp.MustCompile(`^[a-z0-9][a-z0-9 ._+-]{0,63}$`)

// checkPlan stops a misspelt plan from quietly giving a customer the default.
func (o *offer) checkPlan(plan string) error {
	switch {
	case o == nil:
		return errNotConfigured
	case plan == "" || slices.Contains(o.plans, plan):
		return nil
	case o.plans != nil:
		return admin.Mistake("not every limit has a rate for the plan %q; the plans are [%s]",
			plan, strings.Join(o.plans, ", "))
	case !planName.MatchString(plan):
		return admin.Mistake("a plan's name is up to 64 ASCII letters, digits, spaces and . _ - +")
	}
	return nil
}

func (o *offer) parseRate(ruleName, text string) (rate weir.Rate, err error) {
	index := slices.Index(o.ruleNames(), ruleName)
	if index < 0 {
		return rate, admin.Mistake("no limit called %q counts by api-key; those that do are [%s]",
			ruleName, strings.Join(o.ruleNames(), ", "))
	}
	rule := &o.rules[index]
	count, countErr := strconv.ParseInt(text, 10, 64)
	if countErr == nil && capsInFlight(rule) {
		rate = weir.Rate{Count: count, Period: time.Second}
	} else {
		rate, err = weir.ParseRate(text)
	}
	if err == nil {
		err = rule.ValidateRate(rate)
	}
	if err != nil {
		return rate, admin.Mistake("%s: %w", ruleName, err)
	}
	return rate, nil
}

func capsInFlight(rule *rules.Rule) bool {
	for _, limit := range rule.Plans {
		return limit.Algorithm == weir.InFlight
	}
	return rule.Limit.Algorithm == weir.InFlight
}
