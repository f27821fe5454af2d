package rules

import (
	"net/http"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/clientaddr"
	"github.com/weir/weir/internal/stage"
)

// An Explanation says how a request would be treated.
type Explanation struct {
	// Client is the address, or the range that counts as one client.
	Client string
	// Denied and Exempt mean that no rule is consulted.
	Denied, Exempt bool
	// Preflight means that rules have excused the request as a CORS preflight.
	Preflight bool
	// Problem, if set, is why the request would get a 4xx other than a refusal.
	Problem string
	Rules   []Applied
	// Key is the state of the API key, if any are configured, and Unauthorized means 401 for it.
	Key          KeyState
	Unauthorized bool
	// Account is set for an issued key. Plan and Priority are what the upstream and its queue are told.
	Account  *Account
	Plan     string
	Priority int
}

// Applied is a rule that applies to a request.
type Applied struct {
	Rule Rule
	// Index is its place in Config.Rules, or -1 for a bound that the engine adds.
	Index int
	Plan  string
	// OwnLimit means that the Check's limit was chosen for this client, in place of the plan's.
	OwnLimit bool
	// Check is ready for weir.AllowAll, and its Limiter for Peek or Reset.
	Check weir.Check
	// ByAddress means that the client is counted by address, by choice or for want of a key.
	ByAddress bool
}

// Explain lists the rules that apply to a request, and spends nothing.
func (e *Engine) Explain(r *http.Request) Explanation {
	v := e.begin(stage.View(r))
	defer v.end()
	listing := v.gather()
	explanation := Explanation{
		Client:    v.addressKey(),
		Denied:    listing == clientaddr.Denied,
		Exempt:    listing == clientaddr.Allowed,
		Preflight: v.excusedPreflight,
	}
	v.handOn()
	explanation.Account = v.billedAccount
	explanation.Plan = v.request.Plan
	explanation.Priority = v.request.Priority
	explanation.Unauthorized = v.unauthorized
	explanation.Key = KeyMissing
	if e.keys != nil {
		explanation.Key = v.keyHolder().state
	}
	if v.problem != nil {
		explanation.Problem = v.problem.detail
	}
	groups := []socketGroup{{v.checks, v.policies}}
	if v.socket != nil {
		groups = append(groups, v.socket.messages, v.socket.bytes)
	}
	for _, group := range groups {
		for i, check := range group.checks {
			if check.Op != weir.OpTake {
				continue
			}
			p := group.policies[i]
			explanation.Rules = append(explanation.Rules, Applied{
				Rule: p.rule.Rule, Index: p.rule.index, Plan: p.plan, OwnLimit: p != p.rule.plans[p.plan],
				Check: check, ByAddress: check.Key == v.addressKey(),
			})
		}
	}
	return explanation
}
