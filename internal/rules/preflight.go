package rules

import (
	"net/http"
	"slices"
	"strings"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/stage"
)

// newPreflightRule returns the bound on the CORS preflights that other rules excuse.
// It leaves room for a carrier's address with thousands of browsers behind it.
func newPreflightRule() *rule {
	return newBound("preflights", Match{Preflight: true}, weir.PerMinute(6000))
}

// newBound returns a rule by address that the engine adds by itself.
func newBound(name string, match Match, limit weir.Limit) *rule {
	limit.Name = "#" + name // a rule's counters never start with "#"
	limit.OnFailure = weir.FailLocal
	r := weir.Must(compileRule(Rule{Name: name, Match: match, Limit: limit}, ""))
	r.index = -1
	return r
}

// countsPreflight reports whether a rule that matches a preflight applies to it.
// Most do not: a preflight has no key, and would spend its address's allowance.
func (r *rule) countsPreflight(request *stage.Request) bool {
	isOptions := func(method string) bool { return strings.EqualFold(method, http.MethodOptions) }
	capsTotalInFlight := r.defaultPlan.inFlight() && r.Key.name == "global"
	return r.Match.Preflight || slices.ContainsFunc(r.Match.Methods, isOptions) || capsTotalInFlight ||
		r.Key.hasCredential(request)
}

// excusePreflight leaves a rule out, apart from the keys that it denies.
func (v *visit) excusePreflight(r *rule) {
	v.keyDenied = v.keyDenied || (r.Deny != nil && r.Deny(r.Key.identify(v).value))
	v.excusedPreflight = v.excusedPreflight || (!r.Shadow && r.Per == PerRequest)
}

// boundPreflight adds the default bound, unless a rule for preflights takes its place.
func (v *visit) boundPreflight() {
	replacesBound := func(p *policy) bool { return p.rule.Match.Preflight && !p.rule.Shadow }
	if !slices.ContainsFunc(v.policies, replacesBound) {
		v.add(v.engine.preflights)
	}
}
