package config

import (
	"cmp"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/rules"
	"github.com/weir/weir/internal/yamlfile"
)

// LimitSettings are the top-level settings for rate limits. A reload applies them all.
type LimitSettings struct {
	// Rate limits. Every one that matches a request applies, and a request that one refuses spends no other.
	Limits []Limit `yaml:"limits"`
	// Requests that skip every limit and Weir's bound on its own replies, and need no API key.
	Exempt []Match `yaml:"exempt"`
	// Addresses or ranges that skip every limit.
	Allow []netip.Prefix `yaml:"allow"`
	// Addresses or ranges that get 403. Where allow also covers an address, the narrower range wins.
	Deny []netip.Prefix `yaml:"deny"`
	// The styles of RateLimit headers to send: legacy, one draft, or both. An empty list sends none.
	// Default: `draft-6`.
	Headers []rules.Style `yaml:"headers"`
	// Origins whose pages may read a refusal even when they send cookies. Any origin may when it sends none.
	CORSOrigins []string `yaml:"cors_origins"`
	// Turns on API keys, both issued and listed in a file.
	APIKeys *APIKeys `yaml:"api_keys"`
	// Which JSON Web Tokens are believed, for a key or a plan such as `jwt:sub`. Their times have 30 s of leeway.
	JWT *JWT `yaml:"jwt"`
	// The largest body that is read for a key such as field:email. A larger one gets 413. Default: `64KiB`.
	MaxFieldBody yamlfile.Bytes `yaml:"max_field_body"`
	// The most requests that delays and leaky buckets hold at once. More get 503. Default: `10000`.
	MaxDelayed int64 `yaml:"max_delayed"`
}

// Limit is one entry under "limits".
type Limit struct {
	Source
	// Names the limit in replies, metrics and the dashboard. Counters follow the name; a limit without one is
	// recognised by its match, key and rate. Default: "limit-" and its place in the list.
	Name string `yaml:"name"`
	// The requests that it limits. A path can stand for any match. Default: all.
	Match Match `yaml:"match"`
	// Requests that skip this limit.
	Exempt []Match `yaml:"exempt"`

	// Who is counted: `ip`, `global`, `api-key`, `jwt:CLAIM`, `field:NAME` of a body or query, or an unverified
	// `header:NAME`, `cookie:NAME` or `query:NAME`. A list counts each combination. The address stands in for a missing
	// value. Default: `ip`.
	Key []Key `yaml:"key"`
	// What names a client's plan, such as jwt:plan. Default: the API key.
	Plan *Key `yaml:"plan"`
	// The plan of a client that has no known one. Default: the slowest.
	DefaultPlan string `yaml:"default_plan"`

	// How much a client may spend, such as 100/1m, or a rate for each plan.
	Rate Rates `yaml:"rate"`
	// How the rate is counted. Default: `token-bucket`, or fixed-window for a month.
	Algorithm weir.Algorithm `yaml:"algorithm"`
	// How many a bucket admits at once, or a number for each plan. Default: the rate's count.
	Burst Amounts `yaml:"burst"`
	// How many requests may wait in a leaky bucket.
	Queue int64 `yaml:"queue"`
	// The longest wait in a leaky bucket. Default: `30s`, unless queue or burst is set.
	MaxWait time.Duration `yaml:"max_wait"`
	// An allowance that starts afresh with each period of the calendar, such as 10000/month, or one for each plan.
	Quota Rates `yaml:"quota"`
	// Where a quota's day or month starts at midnight. Default: `UTC`.
	Timezone *time.Location `yaml:"timezone"`
	// How many of a client's requests may be under way at once, or a number for each plan.
	InFlight Amounts `yaml:"in_flight"`
	// A number for each plan. When the upstream is full, requests with a higher one go first. Default: zero for each.
	Priority map[string]int `yaml:"priority"`

	// What a request spends: a number, or `reply_header` and reserve for a cost that is known afterwards. Default: `1`.
	Cost Price `yaml:"cost"`
	// Other costs, or reserves, for some requests. The highest that matches applies.
	Costs []Cost `yaml:"costs"`
	// The replies that count, such as `failures` or `[401, 5xx]`. The others are refunded. Default: all.
	Count []Outcome `yaml:"count"`
	// Slows a client down as it nears the limit.
	Delay Delay `yaml:"delay"`
	// Shuts out a client that keeps being refused.
	Ban *Ban `yaml:"ban"`
	// What is counted: requests, or the messages or bytes that a WebSocket client sends. Default: `request`.
	Per Unit `yaml:"per"`
	// Disconnects a WebSocket client that is over the limit, instead of slowing it. Default: `false`.
	Close bool `yaml:"close"`

	// Counts and reports, but never refuses or delays. Default: `false`.
	Shadow bool `yaml:"shadow"`
	// The text of a refusal. Default: Weir's own.
	Message string `yaml:"message"`
	// The status of a refusal. Default: `429`.
	Status int `yaml:"status"`

	// What this limit does while Redis is away. Default: that of `redis`.
	OnFailure weir.FailureMode `yaml:"on_failure"`
	// Lets each node take this much from Redis at a time, which is faster and approximate. Default: `0`, which is
	// exact.
	Lease int64 `yaml:"lease"`
}

// Reads reports whether the rule's key or plan is of this kind.
func (l *Limit) Reads(kind string) bool {
	return (l.Plan != nil && l.Plan.Kind == kind) || slices.ContainsFunc(l.Key, func(k Key) bool { return k.Kind == kind })
}

func (f *File) checkLimits() error {
	for i, style := range f.Headers {
		f.Headers[i] = rules.Style(strings.ToLower(string(style)))
	}
	if err := cmp.Or(f.Wrap("headers", rules.ValidateStyles(f.Headers)), CheckExemptions(f.Exempt)); err != nil {
		return err
	}
	for _, origin := range f.CORSOrigins {
		if u, err := url.Parse(origin); err != nil || u.Host == "" || origin != u.Scheme+"://"+strings.ToLower(u.Host) {
			return f.Errorf("cors_origins",
				"%q is not an origin; write it like https://app.example.org, with no path", origin)
		}
	}
	if f.MaxDelayed < 0 {
		return f.Errorf("max_delayed", "it cannot be negative")
	}
	if err := f.APIKeys.check(); err != nil {
		return err
	}
	names := map[string]bool{}
	for i := range f.Limits {
		l := &f.Limits[i]
		l.Name = cmp.Or(l.Name, rules.DefaultRuleName(i))
		err := cmp.Or(
			l.Match.Check(), CheckExemptions(l.Exempt), l.checkAmounts(), l.checkPlanAmounts(), l.checkPrice(),
			l.checkCount(), f.checkIdentity(l), f.checkBehindProxy(l),
		)
		if err != nil {
			return err
		}
		for _, rule := range l.Rules(func(Key) rules.Key { return rules.ByAddress() }) {
			if names[rule.Name] {
				return l.Errorf("name", "another limit is called %q; names keep counters apart", rule.Name)
			}
			names[rule.Name] = true
			if err := rule.Validate(); err != nil {
				return l.Errorf("", "limit %q: %w", rule.Name, err)
			}
		}
	}
	return nil
}

func (l *Limit) checkAmounts() error {
	for _, cost := range l.Costs {
		if err := cost.Match.Check(); err != nil {
			return err
		}
	}
	if len(l.Rate) == 0 {
		if len(l.Quota) == 0 && !l.Has("in_flight") {
			return l.Errorf("", "limit %q needs a rate, as in rate: 100/1m", l.Name)
		}
		for _, setting := range []string{"algorithm", "burst", "queue", "max_wait", "delay", "lease"} {
			if l.Has(setting) {
				return l.Errorf(setting, "it needs a rate beside it")
			}
		}
	}
	counted := len(l.Rate)+len(l.Quota) > 0
	switch {
	case slices.ContainsFunc(slices.Collect(maps.Values(l.Burst)), func(burst int64) bool { return burst < 1 }):
		return l.Errorf("burst", "it is how many pass at once, so it must be 1 or more")
	case l.Has("burst") && l.Algorithm > weir.LeakyBucket:
		return l.Errorf("burst", "it is for token-bucket and leaky-bucket; remove it, or the algorithm")
	case (l.Has("queue") || l.Has("max_wait")) && l.Algorithm != weir.LeakyBucket:
		return l.Errorf("", "a queue needs algorithm: leaky-bucket")
	case l.Has("queue") && l.Queue < 1:
		return l.Errorf("queue", "it must be 1 or more; for no queue use burst: 1")
	case l.Algorithm == weir.InFlight:
		return l.Errorf("algorithm", "cap requests in flight with a line such as in_flight: 50")
	case l.Has("delay") && l.Delay.Max == 0:
		return l.Errorf("delay", "give its ceiling, as in {from: 50%%, max: 2s}")
	case l.Has("count") && len(l.Count) == 0:
		return l.Errorf("count", "the list is empty, so nothing would count")
	case l.Timezone != nil && !usesZone(l.Rate, l.rateLimit) && !usesZone(l.Quota, l.quotaLimit):
		return l.Errorf("timezone", "it is for a quota, or a fixed-window, of one day or one month")
	case l.Ban != nil && slices.Equal(l.Key, []Key{{Kind: "global"}}):
		return l.Errorf("ban", "on a global key it would shut everyone out")
	case l.Has("in_flight") && l.Per != Unit(rules.PerRequest):
		return l.Errorf("in_flight", "it counts connections, not messages; give it a limit of its own")
	case !counted && (l.Has("count") || l.Has("ban")):
		return l.Errorf("", "count and ban need a rate or a quota")
	}
	return nil
}

// CheckKey reports a key whose section of the file is missing.
func (f *File) CheckKey(at Source, setting string, key Key) error {
	switch {
	case key.Kind == "api-key" && f.APIKeys == nil:
		return at.Errorf(setting, "api-key needs the list of keys, as in api_keys: {file: keys.csv}, "+
			"or api_keys: {required: true} for keys that Weir issues")
	case key.Kind == "jwt" && f.JWT == nil:
		return at.Errorf(setting, "a claim must be verified; add jwt: {public_key: issuer.pem}, or its jwks or secret")
	}
	return nil
}

func (f *File) checkIdentity(l *Limit) error {
	for _, key := range l.Key {
		if err := f.CheckKey(l.Source, "key", key); err != nil {
			return err
		}
	}
	if l.Plan != nil {
		if err := f.CheckKey(l.Source, "plan", *l.Plan); err != nil {
			return err
		}
	}
	byPlan := len(l.plans()) > 0
	switch {
	case byPlan && l.Plan == nil && !l.Reads("api-key"):
		return l.Errorf("rate", "nothing says which plan a client has; add key: api-key, or plan: jwt:CLAIM")
	case !byPlan && (l.Plan != nil || l.DefaultPlan != ""):
		return l.Errorf("plan", "give each plan its rate, as in rate: {free: 100/1m, paid: 1000/1m}")
	case l.Plan != nil && (l.Plan.Kind == "ip" || l.Plan.Kind == "global"):
		return l.Errorf("plan", "%s does not name a plan; use api-key, jwt:CLAIM or header:NAME", l.Plan.Kind)
	}
	if byPlan && l.Reads("api-key") && (l.Plan == nil || l.Plan.Kind == "api-key") {
		l.DefaultPlan = cmp.Or(l.DefaultPlan, f.APIKeys.DefaultPlan)
	}
	return nil
}

// checkBehindProxy refuses what needs more than a request's head.
func (f *File) checkBehindProxy(l *Limit) error {
	const reason = "it cannot work with forward_auth, where Weir %s; remove it, or let Weir be the proxy"
	switch {
	case f.ForwardAuth == "":
	case l.countsByOutcome():
		return l.Errorf("count", reason, "never sees the reply")
	case l.Cost.ReplyHeader != "":
		return l.Errorf("cost", reason, "never sees the reply")
	case l.Has("in_flight"):
		return l.Errorf("in_flight", reason, "never sees a request end")
	case l.Per != Unit(rules.PerRequest):
		return l.Errorf("per", reason, "never sees the messages")
	case l.Reads("field"):
		return l.Errorf("key", reason, "never sees the body")
	}
	return nil
}

func usesZone(rates Rates, limitOf planLimit) bool {
	for plan, rate := range rates {
		if limitOf(plan, rate).Zone != nil {
			return true
		}
	}
	return false
}
