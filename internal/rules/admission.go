package rules

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/weir/weir"
)

var (
	errNotInContext = errors.New("the context is not that of a request admitted with Config.InContext")
	errRequestEnded = errors.New("the request has ended")
	errAlreadyFinal = errors.New("the cost is already settled")
)

// An Admission is what a handler finds in its context under Config.InContext. A handler may keep it.
type Admission struct {
	// Decision is that of the enforced rate with least remaining.
	Decision weir.Decision
	Events   map[string]Event

	engine *Engine
	// outer is that of a middleware around this one.
	outer *Admission
	// mu keeps Settle apart from the visit's own work on the reply.
	mu    sync.Mutex
	visit *visit // nil once the request has ended
}

type admissionKey struct{}

// AdmissionIn returns nil for a context that has none.
func AdmissionIn(ctx context.Context) *Admission {
	admission, _ := ctx.Value(admissionKey{}).(*Admission)
	return admission
}

func (v *visit) putInContext() {
	r := v.request
	a := &Admission{Events: map[string]Event{}, engine: v.engine, outer: AdmissionIn(r.Context), visit: v}
	a.Decision = weir.Must(weir.AllowAll(r.Context)) // that of no limits
	if a.outer != nil {
		a.Decision = a.outer.Decision
		maps.Copy(a.Events, a.outer.Events)
	}
	if i := v.tightest(true); i >= 0 && v.checks[i].Decision.Remaining <= a.Decision.Remaining {
		a.Decision = v.checks[i].Decision
	}
	for i, p := range v.policies {
		if v.checks[i].Op != weir.OpTake {
			continue
		}
		a.Events[p.rule.Name] = p.event(v.verdict(i), &v.checks[i])
		if v.billOf(p.rule) == nil && !p.inFlight() {
			v.bills = append(v.bills, bill{rule: p.rule, check: i, cost: v.checks[i].Cost})
		}
	}
	v.admission = a
	r.SetHTTP(r.HTTP.WithContext(context.WithValue(r.Context, admissionKey{}, a)))
}

func (v *visit) billOf(r *rule) *bill {
	if i := slices.IndexFunc(v.bills, func(b bill) bool { return b.rule == r }); i >= 0 {
		return &v.bills[i]
	}
	return nil
}

// Settle makes cost the final cost of the context's request under a rule, which need not have applied to it.
func Settle(ctx context.Context, ruleName string, cost int64) error {
	a := AdmissionIn(ctx)
	switch {
	case a == nil:
		return errNotInContext
	case cost < 0:
		return fmt.Errorf("the cost %d is negative", cost)
	}
	for ; a != nil; a = a.outer {
		if r, err := a.engine.ruleNamed(ruleName); err == nil {
			return a.settle(r, cost)
		}
	}
	return ErrNoSuchRule
}

func (a *Admission) settle(settled *rule, cost int64) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	v := a.visit
	if v == nil {
		return errRequestEnded
	}
	if b := v.billOf(settled); b != nil && b.settled {
		return errAlreadyFinal
	}
	v.settle(func(r *rule) (int64, bool) { return cost, r == settled })
	return nil
}
