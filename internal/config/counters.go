package config

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/counters"
	"github.com/weir/weir/internal/rules"
)

// Counters describes each rule of the file's limits, for counters.Assign. The digests are
// stored, so a change to the texts behind them makes every unnamed rule look edited.
func (f *File) Counters() (described []counters.Rule) {
	for i := range f.Limits {
		l := &f.Limits[i]
		common := counters.Rule{Match: digestOfMatch(l.Match), Key: digestOfKey(l)}
		if l.Has("name") {
			common.Given = l.Name
		}
		made := l.Rules(func(Key) rules.Key { return rules.ByAddress() })
		for j, part := range l.parts() {
			rule := common
			rule.Shown = made[j].Name
			rule.Part = part.name
			longest := max(made[j].Ban.For, made[j].Ban.After.Period)
			var periods, counts string
			for _, plan := range slices.Sorted(maps.Keys(part.rates)) {
				periods += fmt.Sprintln(plan, int64(part.rates[plan].Period))
				counts += fmt.Sprintln(part.rates[plan].Count)
				longest = max(longest, part.rates[plan].Period)
			}
			rule.Lasting = longest >= weir.LastingPeriod
			rule.Periods = counters.Digest(periods)
			rule.Counts = counters.Digest(counts)
			described = append(described, rule)
		}
	}
	return described
}

type limitPart struct {
	name  string
	rates Rates
}

// parts lists what Rules makes a rule of, in the same order.
func (l *Limit) parts() []limitPart {
	parts := []limitPart{{"rate", l.Rate}, {"quota", l.Quota}}
	if l.Has("in_flight") {
		parts = append(parts, limitPart{"in-flight", l.InFlight.rates()})
	}
	return slices.DeleteFunc(parts, func(part limitPart) bool { return len(part.rates) == 0 })
}

func digestOfMatch(m Match) string {
	sorted := func(list []string) []string { return slices.Sorted(slices.Values(list)) }
	text := fmt.Sprintf("%q %q %q %q %t", sorted(m.Path), sorted(m.Method), sorted(m.Host), m.Header, m.Preflight)
	return counters.Digest(text)
}

func digestOfKey(l *Limit) string {
	text := fmt.Sprintln(int(l.Per))
	for _, key := range l.Key {
		if key.Kind != "ip" || len(l.Key) > 1 { // the default, whether written or not
			text += fmt.Sprintln(key.Kind, key.Name)
		}
	}
	return counters.Digest(text)
}
