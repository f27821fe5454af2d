package counters

import (
	"crypto/sha256"
	"fmt"
	"slices"
)

// maxRemoved is how many rules are remembered after they have left the configuration.
// A node that still has one, or an edit that is undone, then finds its counters.
const maxRemoved = 1000

// A Rule is what a rule is recognised by after an edit, and the name of its counters.
type Rule struct {
	// Shown is the rule's name as clients see it, which for an unnamed one is its position.
	Shown string `json:"shown"`
	// Given is the name that the configuration gives its limit, if any.
	Given string `json:"given,omitempty"`
	// Part tells apart the rules that one limit makes, such as its rate and its quota.
	Part string `json:"part"`
	// These are Digests of the requests that it matches, its key, its periods and its counts.
	Match   string `json:"match"`
	Key     string `json:"key"`
	Periods string `json:"periods"`
	Counts  string `json:"counts"`
	// Lasting means that the rule, or its ban, counts over a weir.LastingPeriod or longer.
	Lasting bool `json:"-"`

	Counters string `json:"counters"`
	Removed  bool   `json:"removed,omitempty"`
}

// AnyLasting reports whether one of the rules is Lasting.
func AnyLasting(rules []Rule) bool {
	return slices.ContainsFunc(rules, func(r Rule) bool { return r.Lasting })
}

// Digest returns a short hash, since a match may hold a header's secret value.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:6])
}

// A likeness returns the fields that must agree for two rules to be taken as one.
type likeness struct {
	fields func(Rule) Rule
	// loose likenesses apply only to unnamed rules of the configuration just before.
	loose bool
}

// likenesses are tried in turn, so a rule that has not changed is never taken for an edit of another.
var likenesses = []likeness{
	{fields: func(r Rule) Rule {
		if r.Given != "" {
			return Rule{Given: r.Given, Part: r.Part}
		}
		return Rule{Part: r.Part, Key: r.Key, Match: r.Match, Periods: r.Periods, Counts: r.Counts}
	}},
	{fields: func(r Rule) Rule {
		return Rule{Given: r.Given, Part: r.Part, Key: r.Key, Match: r.Match, Periods: r.Periods}
	}},
	{loose: true, fields: func(r Rule) Rule {
		return Rule{Part: r.Part, Key: r.Key, Periods: r.Periods, Counts: r.Counts}
	}},
	{loose: true, fields: func(r Rule) Rule { return Rule{Part: r.Part, Key: r.Key, Match: r.Match} }},
	{loose: true, fields: func(r Rule) Rule { return Rule{Shown: r.Shown, Key: r.Key} }},
}

// Assign names the counters of rules, given what it returned for the configuration before.
// The result starts with rules, in their order, and ends with those that were removed.
//
// A rule that is recognised keeps its counters. A new one's are called as it is shown,
// unless another rule has that name for its own.
func Assign(earlier, rules []Rule) []Rule {
	rules = slices.Clone(rules)
	left := slices.Clone(earlier)
	for _, like := range likenesses {
		left = like.pair(left, rules)
	}
	inUse, remembered := map[string]bool{}, map[string]bool{}
	for _, r := range rules {
		inUse[r.Counters] = true
	}
	for _, r := range left {
		remembered[r.Counters] = true
	}
	for i := range rules {
		r := &rules[i]
		if r.Counters != "" {
			continue
		}
		r.Counters = r.Shown
		// To give a rule the name of counters that are not in use is to ask for them.
		for n := 0; inUse[r.Counters] || (remembered[r.Counters] && r.Given == ""); n++ {
			r.Counters = r.distinctName(n)
		}
		inUse[r.Counters] = true
	}
	left = slices.DeleteFunc(left, func(r Rule) bool { return inUse[r.Counters] })
	for _, r := range left[:min(len(left), maxRemoved)] {
		r.Removed = true
		rules = append(rules, r)
	}
	return rules
}

// pair hands the counters of earlier rules to those that are like them, and returns the rest.
func (like likeness) pair(earlier, rules []Rule) (left []Rule) {
	waiting := map[Rule][]*Rule{}
	for i, r := range rules {
		if r.Counters == "" && (!like.loose || r.Given == "") {
			waiting[like.fields(r)] = append(waiting[like.fields(r)], &rules[i])
		}
	}
	for _, r := range earlier {
		heirs := waiting[like.fields(r)]
		if len(heirs) == 0 || (like.loose && (r.Removed || r.Given != "")) {
			left = append(left, r)
			continue
		}
		heirs[0].Counters = r.Counters
		waiting[like.fields(r)] = heirs[1:]
	}
	return left
}

// distinctName depends on the rule alone, so that nodes which do not hear of each other agree.
func (r Rule) distinctName(attempt int) string {
	return "rule-" + Digest(fmt.Sprintln(r.Given, r.Part, r.Match, r.Key, r.Periods, r.Counts, attempt))
}

// Provisional is Assign for when the earlier names cannot be read. An unnamed rule gets
// counters apart, since those of its position may be another rule's.
func Provisional(rules []Rule) []Rule {
	taken := make([]Rule, 0, len(rules))
	for _, r := range rules {
		taken = append(taken, Rule{Counters: r.Shown, Removed: true})
	}
	return Assign(taken, rules)[:len(rules)]
}
