package httplimit

import (
	"net/http"

	"github.com/weir/weir/internal/clientaddr"
	"github.com/weir/weir/internal/rules"
)

// The engine has twins of the public types, which are declared here so that go doc shows their fields.

func convertAll[From, To any](list []From, convert func(From) To) []To {
	if list == nil {
		return nil
	}
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

func (c *Clients) finder() *clientaddr.Finder {
	return &clientaddr.Finder{
		TrustedProxies: c.TrustedProxies, Header: c.Header, IPv4Bits: c.IPv4Bits, IPv6Bits: c.IPv6Bits,
	}
}

func (m Match) forEngine() rules.Match { return rules.Match(m) }

func (c Cost) forEngine() rules.Cost { return rules.Cost{Match: c.Match.forEngine(), Cost: c.Cost} }

func (c *Config) forEngine() rules.Config {
	config := rules.Config{
		Rules:        convertAll(c.Rules, Rule.forEngine),
		Store:        c.Store,
		Clients:      *c.Clients.finder(),
		Exempt:       convertAll(c.Exempt, Match.forEngine),
		Allow:        c.Allow,
		Deny:         c.Deny,
		Headers:      convertAll(c.Headers, func(style Style) rules.Style { return rules.Style(style) }),
		Origins:      c.Origins,
		MaxFieldBody: c.MaxFieldBody,
		MaxDelayed:   c.MaxDelayed,
		InContext:    c.InContext,
	}
	if onRefuse := c.OnRefuse; onRefuse != nil {
		config.OnRefuse = func(w http.ResponseWriter, r *http.Request, refusal rules.Refusal) {
			onRefuse(w, r, Refusal(refusal))
		}
	}
	return config
}

func (r Rule) forEngine() rules.Rule {
	rule := rules.Rule{
		Name:        r.Name,
		Counters:    r.Counters,
		Match:       r.Match.forEngine(),
		Exempt:      convertAll(r.Exempt, Match.forEngine),
		Key:         rules.Key(r.Key),
		Limit:       r.Limit,
		Plans:       r.Plans,
		Plan:        rules.Key(r.Plan),
		DefaultPlan: r.DefaultPlan,
		LimitFor:    r.LimitFor,
		Cost:        r.Cost,
		CostHeader:  r.CostHeader,
		Costs:       convertAll(r.Costs, Cost.forEngine),
		Count:       r.Count,
		Delay:       rules.Delay(r.Delay),
		Ban:         rules.Ban(r.Ban),
		Deny:        r.Deny,
		Per:         rules.Unit(r.Per),
		Close:       r.Close,
		Shadow:      r.Shadow,
		Message:     r.Message,
		Status:      r.Status,
	}
	if counts := r.CountReply; counts != nil {
		rule.CountReply = func(judged rules.Reply) bool { return counts(Reply(judged)) }
	}
	if observe := r.Observe; observe != nil {
		rule.Observe = func(e rules.Event) { observe(eventOf(e)) }
	}
	return rule
}

func eventOf(e rules.Event) Event {
	return Event{Verdict: Verdict(e.Verdict), Key: e.Key, Plan: e.Plan, Cost: e.Cost, Decision: e.Decision}
}
