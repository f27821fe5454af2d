package rules

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/web/reply"
)

// UnauthorizedBound is how many 401s one address gets before they become refusals.
// A valid key never meets it, so it does not shut out a busy network.
var UnauthorizedBound = weir.PerMinute(600)

var keyReplies = map[KeyState]*reply.Reply{
	KeyMissing: render(http.StatusUnauthorized, "This request needs an API key."),
	KeyUnknown: render(http.StatusUnauthorized, "The API key is not known."),
	KeyRevoked: render(http.StatusUnauthorized, "The API key has been revoked."),
	KeyExpired: render(http.StatusUnauthorized, "The API key has expired."),
	KeyUnsure:  render(http.StatusServiceUnavailable, "API keys cannot be checked just now. Try again shortly."),
}

// keyGate is KeyOptions ready to run.
type keyGate struct {
	*KeyOptions
	header, defaultPlan string
	requiredAt, public  matchSet
	// challenge is the WWW-Authenticate header of a 401.
	challenge string
	bound     *rule
}

func newKeyGate(options *KeyOptions) (gate *keyGate, err error) {
	if options == nil {
		return nil, nil
	}
	gate = &keyGate{
		KeyOptions:  options,
		header:      http.CanonicalHeaderKey(options.Header),
		defaultPlan: strings.ToLower(options.DefaultPlan),
		challenge:   fmt.Sprintf("ApiKey header=%q", options.Header),
		bound:       newBound("unauthorized", Match{}, UnauthorizedBound),
	}
	if gate.header == "Authorization" {
		gate.challenge = "Bearer"
	}
	if gate.requiredAt, err = compileLoosely(options.RequiredAt); err != nil {
		return nil, err
	}
	gate.public, err = compileExemptions(options.Public)
	return gate, err
}

func (g *keyGate) planOf(holder *keyHolder) string { return cmp.Or(holder.plan, g.defaultPlan) }

func (v *visit) keyHolder() *keyHolder {
	gate := v.engine.keys
	return v.holderUnder(gate.KeyOptions, gate.header)
}

// lacksRequiredKey is for a request that is not exempt, where keys are required.
func (v *visit) lacksRequiredKey() bool {
	e, r := v.engine, v.request
	switch {
	case v.keyHolder().state == KeyValid:
		return false
	case e.keys.public.matchesAny(r, &v.path):
		return false
	case len(e.keys.RequiredAt) > 0:
		return e.keys.requiredAt.matchesAny(r, &v.path)
	}
	return slices.ContainsFunc(v.matched, func(i int) bool {
		return e.rules[i].readsAPIKey && !e.rules[i].exemptions.matchesAny(r, &v.path)
	})
}

// demandKey notes a request that must get 401. A preflight cannot carry a key, so it goes on, within its bound.
func (v *visit) demandKey(isPreflight bool) {
	switch {
	case !v.lacksRequiredKey():
	case isPreflight && v.keyHolder().state == KeyMissing:
		v.excusedPreflight = true
	default:
		v.unauthorized = true
		v.add(v.engine.keys.bound)
	}
}

// countsUnauthorized is false for the rules that a stranger could use to spend a customer's allowance, or everyone's.
func (r *rule) countsUnauthorized() bool { return r.Key.read == nil && r.Per == PerRequest }

func (v *visit) rejectKey() {
	v.givePlacesBack()
	state := v.keyHolder().state
	if state == KeyUnsure {
		v.refundAll()
		v.reject(keyReplies[state], time.Second)
		return
	}
	v.refundUncounted(http.StatusUnauthorized, http.Header{})
	v.outcome.Header.Set("Www-Authenticate", v.engine.keys.challenge)
	v.reject(keyReplies[state], 0)
}

// handOn tells the later stages, and through them the upstream, who an admitted request is from.
func (v *visit) handOn() {
	handed := &v.request.Handed
	handed.Priority += v.priority
	handed.Client = cmp.Or(v.verifiedKey, handed.Client)
	handed.Plan = cmp.Or(v.verifiedPlan, handed.Plan)
	if v.engine.keys == nil {
		return
	}
	holder := v.keyHolder()
	if holder.state != KeyValid {
		return
	}
	handed.Client = holder.value
	handed.Plan = cmp.Or(v.engine.keys.planOf(holder), handed.Plan)
	if holder.account != nil {
		handed.Account = holder.account.Name
		v.billedAccount = holder.account
	}
}
