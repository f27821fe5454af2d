package rules

import (
	"cmp"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/clientaddr"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/reply"
)

// Decide charges a request to the rules that match it, or to none of them.
func (e *Engine) Decide(r *stage.Request, out *stage.Outcome) {
	v := e.begin(r)
	v.outcome = out
	if v.gather() == clientaddr.Denied {
		v.reject(DeniedReply, 0)
	} else if len(v.checks) > 0 || v.problem != nil {
		v.admit()
	}
	v.conclude()
}

// NeedsHTTP is true if a rule would read a body, call a function that takes net/http's
// types, meter a WebSocket or drop the body of a preflight's reply.
func (e *Engine) NeedsHTTP(r *stage.Request) bool {
	if e.onRefuse != nil || e.inContext || reply.IsPreflight(r) {
		return true
	}
	if !e.mayNeedHTTP {
		return false
	}
	v := e.begin(r)
	defer v.end()
	v.matched = e.index.matching(r, &v.path, v.matched)
	for _, i := range v.matched {
		if e.rules[i].needsHTTP(r.ContentLength != 0, isWebSocket(r)) {
			return true
		}
	}
	return false
}

func (r *rule) needsHTTP(hasBody, isWebSocket bool) bool {
	if r.Per != PerRequest {
		return isWebSocket
	}
	return r.CountReply != nil || r.LimitFor != nil || r.Key.needsHTTP(hasBody) || r.Plan.needsHTTP(hasBody)
}

// conclude ends the visit, unless it still has a wait or a reply to see through.
func (v *visit) conclude() {
	switch v.outcome.Action {
	case stage.Wait:
	case stage.Pass:
		v.pass()
	default:
		v.end()
	}
}

func (v *visit) pass() {
	if v.engine.keys != nil || v.verifiedKey != "" || v.verifiedPlan != "" || v.hasPriority {
		v.handOn()
	}
	if v.engine.inContext {
		v.putInContext()
	}
	if len(v.checks) > 0 || v.socket != nil || v.billedAccount != nil || v.admission != nil {
		v.watchReply()
	} else {
		v.end()
	}
}

func (v *visit) admit() {
	if v.unauthorized && v.engine.keys.OnRefuse != nil {
		v.engine.keys.OnRefuse(v.keyHolder().state)
	}
	delay, admitted, err := v.charge()
	switch {
	case err != nil:
		v.reject(unavailableReply, time.Second)
	case !admitted:
		v.refuse()
	case v.unauthorized:
		v.rejectKey()
	case v.problem != nil: // it stays charged to its address, so that bad requests cannot flood either
		v.givePlacesBack()
		v.reject(reply.Problem{Status: v.problem.status, Detail: v.problem.detail}.Render(), 0)
	case delay > 0:
		v.wait(delay)
	}
}

// wait holds an admitted request back. A client that leaves gets its charge back.
func (v *visit) wait(delay time.Duration) {
	delayed := v.engine.delayed
	if delayed.Add(1) > v.engine.maxDelayed {
		delayed.Add(-1)
		v.refundAll()
		v.reject(crowdedReply, delay)
		return
	}
	// A waiting request is not in flight: its places are taken again afterwards.
	places := v.givePlacesBack()
	// net/http notices that a client has left only once the body has been read.
	started := time.Now()
	_ = v.readBody()
	delay -= time.Since(started)
	if v.bodyErr != nil {
		delay = 0
	}
	v.outcome.Wait(delay, func(r *stage.Request, _ *stage.Outcome) {
		delayed.Add(-1)
		if cmp.Or(v.bodyErr, r.Context.Err()) != nil {
			v.refundAll()
			v.reject(abandonedReply, 0)
		} else if len(places) > 0 {
			v.retakePlaces(places)
		}
		v.conclude()
	})
}

// givePlacesBack returns the indexes of the checks that held places in flight.
func (v *visit) givePlacesBack() (indexes []int) {
	for i, p := range v.policies {
		if p.inFlight() && v.checks[i].Op == weir.OpTake {
			indexes = append(indexes, i)
			_ = weir.RefundAll(v.request.Context, v.checks[i:i+1]...)
		}
	}
	return indexes
}

func (v *visit) retakePlaces(indexes []int) {
	group, err := v.applySome(v.request.Context, indexes, weir.OpTake)
	if group.Allowed {
		return
	}
	v.refundAll()
	if err != nil {
		v.reject(unavailableReply, time.Second)
		return
	}
	v.observeRefusals()
	v.refuse()
}
