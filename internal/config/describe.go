package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/rules"
	"github.com/weir/weir/internal/stage"
)

// DescribeMatch puts a match in words, for weir check and the dashboard.
func DescribeMatch(m rules.Match) string {
	methods := strings.ToUpper(strings.Join(m.Methods, ","))
	parts := []string{methods, strings.Join(m.Hosts, ","), strings.Join(m.Paths, ",")}
	for _, name := range slices.Sorted(maps.Keys(m.Headers)) {
		parts = append(parts, "with "+name)
	}
	if m.Preflight {
		parts = append(parts, "preflights")
	}
	return cmp.Or(strings.Join(strings.Fields(strings.Join(parts, " ")), " "), "all")
}

// DescribeRule puts a rule in words: for one plan, or for all of them if plan is "".
func DescribeRule(rule rules.Rule, plan string) string {
	var limits []string
	for _, name := range slices.Sorted(maps.Keys(rule.Plans)) {
		if plan == "" || strings.EqualFold(name, plan) {
			limits = append(limits, name+": "+describeLimit(rule.Plans[name]))
		}
	}
	parts := []string{strings.Join(limits, "; ")}
	if limits == nil {
		parts[0] = describeLimit(rule.Limit)
	}
	note := func(applies bool, text string) {
		if applies {
			parts = append(parts, text)
		}
	}
	note(rule.Per == rules.PerMessage, "of WebSocket messages")
	note(rule.Per == rules.PerByte, "of WebSocket bytes")
	note(rule.Count != nil, "counted by outcome")
	note(rule.CostHeader != "", "settled from the reply's "+rule.CostHeader)
	note(rule.Delay.Max > 0, fmt.Sprintf("delay up to %v", rule.Delay.Max))
	note(rule.Ban.For > 0, fmt.Sprintf("ban for %v after %v refusals", rule.Ban.For, rule.Ban.After))
	note(rule.Shadow, "shadow")
	return strings.Join(parts, ", ")
}

// DescribeApplied puts in words what a rule allows one request's client.
func DescribeApplied(applied rules.Applied) string {
	if !applied.OwnLimit {
		return DescribeRule(applied.Rule, applied.Plan)
	}
	rule := applied.Rule
	rule.Plans = map[string]weir.Limit{"the account's own rate": applied.Check.Limiter.Meter().Limit}
	return DescribeRule(rule, "")
}

// DescribeCost returns "" for the usual cost of 1.
func DescribeCost(applied rules.Applied) string {
	cost := applied.Check.Cost
	switch {
	case applied.Rule.CostHeader != "":
		parallel := applied.Check.Limiter.Meter().Size / cost
		return fmt.Sprintf("%d reserved, so at most %d start at once; any cost beyond that is owed", cost, parallel)
	case cost > 1:
		return strconv.FormatInt(cost, 10)
	}
	return ""
}

// DescribeClient returns a sentence for each thing that a request's API key or token decides.
func DescribeClient(e rules.Explanation) (sentences []string) {
	say := func(applies bool, format string, args ...any) {
		if applies {
			sentences = append(sentences, fmt.Sprintf(format, args...))
		}
	}
	isUnsure := e.Key == rules.KeyUnsure
	say(e.Unauthorized && !isUnsure, "It needs a valid API key, and its key is %v, so it gets 401.", e.Key)
	say(e.Unauthorized && isUnsure, "It needs a valid API key, and the issued keys cannot be read from here.")
	if e.Account != nil {
		say(true, "Its key belongs to an account, and the upstream gets %s: %s.", stage.AccountHeader, e.Account.Name)
		say(e.Account.Unlimited, "The account has no limit, so those that count by api-key do not apply.")
	}
	say(e.Plan != "", "The upstream gets %s: %s.", stage.PlanHeader, e.Plan)
	say(e.Priority != 0, "Its plan has the priority %d.", e.Priority)
	return sentences
}

func describeLimit(limit weir.Limit) string {
	size := weir.Must(weir.New(limit)).Meter().Size
	switch {
	case limit.Count == 0:
		return "nothing"
	case limit.Algorithm == weir.InFlight:
		return fmt.Sprintf("%d in flight", size)
	case limit.Algorithm == weir.LeakyBucket:
		return fmt.Sprintf("%v %v, queue %d", limit.Rate(), limit.Algorithm, size-1)
	case size != limit.Count:
		return fmt.Sprintf("%v %v, burst %d", limit.Rate(), limit.Algorithm, size)
	case limit.Zone != nil:
		return fmt.Sprintf("%v %v in %v", limit.Rate(), limit.Algorithm, limit.Zone)
	default:
		return fmt.Sprintf("%v %v", limit.Rate(), limit.Algorithm)
	}
}
