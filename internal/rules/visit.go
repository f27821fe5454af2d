package rules

import (
	"github.com/weir/weir"
	"github.com/weir/weir/internal/clientaddr"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/reply"
)

// A visit is one request's way through the rules. Visits are pooled, so a
// handler is never given one, or anything inside one that is used again.
type visit struct {
	engine  *Engine
	matched []int
	texts   stage.Texts
	// policies[i] is what checks[i] belongs to. A ban's check has OpPeek.
	checks   []weir.Check
	policies []*policy
	// headerValues is the memory behind reported.
	headerValues []string
	// bills are the charges that a reply may still change, or that an account is told of.
	bills []bill
	requestState
}

// requestState is the part of a visit that starts afresh with each request.
type requestState struct {
	request *stage.Request
	outcome *stage.Outcome
	path    requestPath

	sender    clientaddr.Client
	senderKey string

	body     []byte
	bodyErr  error
	bodyRead bool

	// holder is what holderOptions made of the API key.
	holder        keyHolder
	holderOptions *KeyOptions
	unauthorized  bool
	// isReplay means that no key is required, as a log seldom has them.
	isReplay bool
	// verifiedKey, verifiedPlan and priority are handed on if the request is admitted.
	verifiedKey, verifiedPlan string
	priority                  int
	hasPriority               bool
	// billedAccount is set while the request counts as an account's use.
	billedAccount *Account

	admission *Admission
	// reportIsStale means that a cost has been settled since reported was made.
	reportIsStale bool

	keyDenied bool
	// excusedPreflight means that a rule would have counted the request, had it not been a preflight.
	excusedPreflight bool
	holdsPlaces      bool
	countsOutcomes   bool
	awaitsTrailers   bool
	problem          *badRequest
	socket           *socketRules
	// webTrailers is set if the reply is gRPC-Web, and its status or its cost is awaited.
	webTrailers *webTrailers

	// reported has the values of the RateLimit headers, which tell of this many requests remaining.
	reported  []string
	remaining int64
	// release gives back the places in flight.
	release func()
}

func (e *Engine) begin(r *stage.Request) *visit {
	v, reused := e.visits.Get().(*visit)
	if !reused {
		v = &visit{engine: e, headerValues: make([]string, len(e.headers.names))}
	}
	v.request = r
	return v
}

func (v *visit) end() {
	v.checks = v.checks[:0]
	v.policies = v.policies[:0]
	v.bills = v.bills[:0]
	v.requestState = requestState{}
	v.engine.visits.Put(v)
}

func (v *visit) client() *clientaddr.Client {
	if !v.sender.Addr.IsValid() {
		v.engine.clients.FindInto(&v.sender, v.request)
	}
	return &v.sender
}

func (v *visit) addressKey() string {
	if v.senderKey == "" {
		v.senderKey = v.client().KeyIn(&v.texts)
	}
	return v.senderKey
}

// listing says whether the address lists or the exemptions decide the request.
func (v *visit) listing() clientaddr.Listing {
	e := v.engine
	if !e.addresses.IsEmpty() {
		if listing := e.addresses.Lookup(v.client().Addr); listing != clientaddr.Unlisted {
			return listing
		}
	}
	if e.exemptions.matchesAny(v.request, &v.path) {
		return clientaddr.Allowed
	}
	return clientaddr.Unlisted
}

// gather lists the checks that the request must pass.
func (v *visit) gather() clientaddr.Listing {
	e, r := v.engine, v.request
	listing := v.listing()
	// An address that is excused from the limits still needs a key.
	asksForKey := e.keys != nil && e.keys.Required && !v.isReplay && !e.exemptions.matchesAny(r, &v.path)
	if listing == clientaddr.Denied || (listing == clientaddr.Allowed && !asksForKey) {
		return listing
	}
	preflight := reply.IsPreflight(r)
	v.matched = e.index.matching(r, &v.path, v.matched)
	if asksForKey {
		v.demandKey(preflight)
	}
	if listing == clientaddr.Allowed {
		return listing
	}
	for _, i := range v.matched {
		rule := e.rules[i]
		switch {
		case rule.exemptions.matchesAny(r, &v.path):
		case v.unauthorized && !rule.countsUnauthorized():
		case preflight && !rule.countsPreflight(r):
			v.excusePreflight(rule)
		default:
			v.add(rule)
		}
	}
	if v.excusedPreflight || r.ExcusedPreflight {
		v.boundPreflight()
	}
	if v.keyDenied {
		return clientaddr.Denied
	}
	return clientaddr.Unlisted
}

func (v *visit) add(r *rule) {
	if r.Per != PerRequest && !isWebSocket(v.request) {
		return
	}
	id := r.Key.identify(v)
	if id.problem != nil && !r.Shadow {
		v.problem = id.problem
	}
	v.keyDenied = v.keyDenied || (r.Deny != nil && r.Deny(id.value))
	p := r.defaultPlan
	if len(r.Plans) > 0 || id.verified || r.LimitFor != nil {
		p = v.policyFor(r, &id)
	}
	if p == nil {
		v.billWithoutLimit(r)
		return
	}
	if r.Per != PerRequest {
		v.addSocketRule(p, weir.Check{Limiter: p.limiter, Key: id.value, Shadow: r.Shadow})
		return
	}
	c := v.addCheck(p)
	c.Limiter = p.limiter
	c.Key = id.value
	c.Cost = r.costOf(v)
	c.Shadow = r.Shadow
	if r.CostHeader != "" || id.account != nil {
		v.billLastCheck(id.account != nil)
	}
	if r.ban != nil && !r.Shadow {
		*v.addCheck(p) = weir.Check{Limiter: r.ban, Key: id.value, Op: weir.OpPeek}
	}
	v.holdsPlaces = v.holdsPlaces || p.inFlight()
	v.countsOutcomes = v.countsOutcomes || r.countsOutcomes()
}

// policyFor returns nil for a client that has no limit, and notes what is to be handed on.
func (v *visit) policyFor(r *rule, id *identity) *policy {
	if id.verified {
		v.noteVerified(id.value)
	}
	plan, verified := r.planFor(v, id)
	if verified && v.verifiedPlan == "" {
		v.verifiedPlan = plan.plan
	}
	if len(r.Priorities) > 0 && !r.Shadow && (!v.hasPriority || plan.priority > v.priority) {
		v.priority = plan.priority
		v.hasPriority = true
	}
	return v.choose(plan, id.account)
}

func (v *visit) noteVerified(key string) {
	if v.verifiedKey == "" {
		v.verifiedKey = key
	}
}

func (v *visit) addCheck(p *policy) *weir.Check {
	v.checks = append(v.checks, weir.Check{})
	v.policies = append(v.policies, p)
	return &v.checks[len(v.checks)-1]
}
