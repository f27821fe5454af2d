package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/yamlfile"
)

// Amounts maps plans to numbers. A single number has the plan "".
type Amounts map[string]int64

// UnmarshalText reads a single number.
func (a *Amounts) UnmarshalText(text []byte) error {
	var number int64
	err := yamlfile.Set(&number, string(text))
	*a = Amounts{"": number}
	return err
}

// of returns the plan's number, the single one, or 0.
func (a Amounts) of(plan string) int64 {
	for name, number := range a {
		if strings.EqualFold(name, plan) {
			return number
		}
	}
	return a[""]
}

func (a Amounts) rates() Rates {
	rates := Rates{}
	for plan, count := range a {
		rates[plan] = weir.Rate{Count: count}
	}
	return rates
}

// planNames returns a setting's plans, sorted and in lower case. A single value has none.
func planNames[Value int | int64 | weir.Rate](byPlan map[string]Value) (names []string) {
	for name := range maps.Keys(byPlan) {
		if name != "" {
			names = append(names, strings.ToLower(name))
		}
	}
	slices.Sort(names)
	return names
}

// plans returns those that have a rate, a quota or a cap on requests in flight.
func (l *Limit) plans() []string {
	return slices.Concat(planNames(l.Rate), planNames(l.Quota), planNames(l.InFlight))
}

// checkPlanAmounts stops a misspelt or forgotten plan from quietly getting another's number.
func (l *Limit) checkPlanAmounts() error {
	if plan, found := firstMissing(planNames(l.Burst), planNames(l.Rate)); found {
		return l.Errorf("burst", "the plan %q has no rate, as in rate: {%s: 100/1m}", plan, plan)
	}
	if plan, found := firstMissing(planNames(l.Priority), l.plans()); found {
		return l.Errorf("priority", "the plan %q has no rate, as in rate: {%s: 100/1m}", plan, plan)
	}
	capped := planNames(l.InFlight)
	if plan, found := firstMissing(l.plans(), capped); found && capped != nil {
		return l.Errorf("in_flight", "give the plan %q its number too", plan)
	}
	rated := slices.Concat(planNames(l.Rate), planNames(l.Quota))
	if plan, found := firstMissing(capped, rated); found && len(rated) > 0 {
		return l.Errorf("in_flight", "the plan %q has no rate", plan)
	}
	if l.Has("in_flight") && len(l.InFlight) == 0 {
		return l.Errorf("in_flight", "give a number, or one for each plan")
	}
	return nil
}

func firstMissing(wanted, among []string) (name string, found bool) {
	for _, name := range wanted {
		if !slices.Contains(among, name) {
			return name, true
		}
	}
	return "", false
}
