package config

import (
	"cmp"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/rules"
)

const (
	// defaultMaxWait bounds a leaky bucket whose queue the file does not size.
	defaultMaxWait   = 30 * time.Second
	defaultDelayFrom = 0.5
)

// Rules returns one rule each for the limit's rate, quota and cap on requests in
// flight. The first has the limit's name, and the others add a suffix.
func (l *Limit) Rules(open func(Key) rules.Key) (made []rules.Rule) {
	common := rules.Rule{
		Match: l.Match.HTTP(), Exempt: HTTPMatches(l.Exempt), DefaultPlan: l.DefaultPlan,
		Shadow: l.Shadow, Message: l.Message, Status: l.Status, Priorities: l.Priority,
	}
	var keys []rules.Key
	for _, key := range l.Key {
		keys = append(keys, open(key))
	}
	if len(keys) > 0 {
		common.Key = rules.ByAll(keys...)
	}
	if l.Plan != nil {
		common.Plan = open(*l.Plan)
	}
	add := func(rule rules.Rule, suffix string) {
		rule.Name = l.Name
		if len(made) > 0 {
			rule.Name += suffix
		}
		made = append(made, rule)
	}

	if len(l.Rate) > 0 {
		rule := l.counting(common, l.Rate, l.rateLimit, true)
		rule.Delay = rules.Delay{From: defaultDelayFrom, Max: l.Delay.Max}
		if l.Delay.From != nil {
			rule.Delay.From = float64(*l.Delay.From)
		}
		add(rule, "")
	}
	if len(l.Quota) > 0 {
		add(l.counting(common, l.Quota, l.quotaLimit, len(made) == 0), "-quota")
	}
	if l.Has("in_flight") {
		setLimits(&common, l.InFlight.rates(), l.inFlightLimit)
		add(common, "-in-flight")
	}
	return made
}

// A planLimit makes the limit of one plan, or of the plan "" if there are none.
type planLimit func(plan string, rate weir.Rate) weir.Limit

func setLimits(rule *rules.Rule, rates Rates, limit planLimit) {
	for plan, rate := range rates {
		if plan == "" {
			rule.Limit = limit(plan, rate)
			continue
		}
		if rule.Plans == nil {
			rule.Plans = map[string]weir.Limit{}
		}
		rule.Plans[plan] = limit(plan, rate)
	}
}

func (l *Limit) counting(rule rules.Rule, rates Rates, limit planLimit, bans bool) rules.Rule {
	rule.Cost = l.Cost.Reserve
	rule.CostHeader = l.Cost.ReplyHeader
	rule.Per = rules.Unit(l.Per)
	rule.Close = l.Close
	rule.Count = l.countsStatus()
	rule.CountReply = l.countsReply()
	for _, cost := range l.Costs {
		rule.Costs = append(rule.Costs, rules.Cost{Match: cost.Match.HTTP(), Cost: cost.Cost})
	}
	setLimits(&rule, rates, limit)
	var longest time.Duration
	for _, rate := range rates {
		longest = max(longest, rate.Period)
	}
	if l.Ban != nil && bans {
		after := weir.Rate{Count: l.Ban.After.Count, Period: cmp.Or(l.Ban.After.Period, longest)}
		rule.Ban = rules.Ban{After: after, For: l.Ban.For}
	}
	return rule
}

func (l *Limit) rateLimit(plan string, rate weir.Rate) weir.Limit {
	limit := rate.Limit()
	if l.Has("algorithm") || len(l.Burst) > 0 {
		limit.Algorithm = l.Algorithm
	}
	limit.Burst = l.Burst.of(plan)
	limit.Queue = l.Queue
	limit.MaxWait = l.MaxWait
	limit.Lease = l.Lease
	if limit.Algorithm == weir.LeakyBucket && limit.Burst == 0 && l.Queue == 0 {
		limit.MaxWait = cmp.Or(l.MaxWait, defaultMaxWait)
	}
	return l.withSharedSettings(limit)
}

func (l *Limit) inFlightLimit(_ string, rate weir.Rate) weir.Limit {
	return l.withSharedSettings(weir.AtOnce(rate.Count))
}

func (l *Limit) quotaLimit(_ string, rate weir.Rate) weir.Limit {
	return l.withSharedSettings(weir.Limit{Count: rate.Count, Period: rate.Period, Algorithm: weir.FixedWindow})
}

func (l *Limit) withSharedSettings(limit weir.Limit) weir.Limit {
	if limit.FollowsCalendar() {
		limit.Zone = l.Timezone
	}
	limit.OnFailure = l.OnFailure
	return limit
}
