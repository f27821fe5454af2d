package rules

import (
	"context"
	"math"
	"slices"
	"strconv"

	"golang.org/x/net/http/httpguts"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/stage"
)

// maxReportedCost keeps an upstream's wild number from overflowing a sum.
const maxReportedCost = 1 << 50

// A bill is what a request costs under one rule.
type bill struct {
	rule *rule
	// check is the index of the charge, or noCheck for a client that has no limit.
	check int
	cost  int64
	// settled means that the cost is final, and isUse that the account is told of it.
	settled, isUse bool
}

const noCheck = -1

func (v *visit) billLastCheck(hasAccount bool) {
	last := len(v.checks) - 1
	c, p := &v.checks[last], v.policies[last]
	if p.rule.CostHeader != "" { // a reserve is a guess, and must not shut a small plan out for ever
		c.Cost = min(c.Cost, max(c.Limiter.Meter().Size, 1))
	}
	v.bills = append(v.bills, bill{rule: p.rule, check: last, cost: c.Cost, isUse: hasAccount && p.rule.measuresUse()})
}

func (v *visit) billWithoutLimit(r *rule) {
	if r.measuresUse() {
		v.bills = append(v.bills, bill{rule: r, check: noCheck, cost: r.costOf(v), isUse: true})
		v.countsOutcomes = v.countsOutcomes || r.countsOutcomes()
	}
}

func (r *rule) measuresUse() bool {
	return !r.Shadow && r.Per == PerRequest && !r.defaultPlan.inFlight()
}

func (v *visit) cancelBills(chosen func(*rule) bool) {
	v.bills = slices.DeleteFunc(v.bills, func(b bill) bool { return chosen(b.rule) })
}

// awaitsCost reports whether a reserve has yet to be replaced by what the reply says.
func (v *visit) awaitsCost() bool {
	return slices.ContainsFunc(v.bills, func(b bill) bool { return !b.settled && b.rule.CostHeader != "" })
}

// settleFromHeader leaves for later a cost that is announced as a trailer, or that may yet be refunded.
func (v *visit) settleFromHeader(header *stage.Header) {
	v.settle(func(r *rule) (int64, bool) {
		isAnnounced := httpguts.HeaderValuesContainsToken(header.Values("Trailer"), r.CostHeader)
		if r.CostHeader == "" || isAnnounced || (v.awaitsTrailers && r.countsOutcomes()) {
			return 0, false
		}
		return reportedCost(header.Values(r.CostHeader))
	})
	if v.reportIsStale {
		v.reportAgain()
	}
}

// settleFromTrailers also finds a trailer that net/http keeps under its plain name, as it does one that was announced.
func (v *visit) settleFromTrailers(header *stage.Header, completed bool) {
	v.settle(func(r *rule) (int64, bool) {
		if r.CostHeader == "" {
			return 0, false
		}
		if cost, found := reportedCost(header.Values(r.costTrailer)); found {
			return cost, true
		}
		// In a reply that broke off, this may be only what the header had before the work was done.
		cost, found := reportedCost(header.Values(r.CostHeader))
		return cost, found && (completed || cost > v.billOf(r).cost)
	})
}

// reportedCost returns the largest of the values that are costs, rounded up.
func reportedCost(values []string) (cost int64, found bool) {
	for _, value := range values {
		number, err := strconv.ParseFloat(value, 64)
		if err == nil && number >= 0 && !math.IsInf(number, 0) {
			cost = max(cost, int64(min(math.Ceil(number), maxReportedCost)))
			found = true
		}
	}
	return cost, found
}

// settle puts each known cost in the place of its reserve.
// It goes on when the client has left, since the work was done.
func (v *visit) settle(costOf func(*rule) (cost int64, known bool)) {
	var charges, refunds corrections
	for i := range v.bills {
		b := &v.bills[i]
		if b.settled {
			continue
		}
		cost, known := costOf(b.rule)
		if !known {
			continue
		}
		b.cost = cost
		b.settled = true
		if b.check == noCheck {
			continue
		}
		correction, needed := v.checks[b.check].Settlement(cost)
		v.checks[b.check].Decision.Stamp = 0 // so that nothing refunds it later
		switch {
		case !needed:
		case correction.Op == weir.OpCharge:
			charges.add(b.check, correction)
		default:
			refunds.add(b.check, correction)
		}
	}
	// A refund fails while a shared store is away, and must not take a charge with it.
	v.correct(charges)
	v.correct(refunds)
}

// corrections are checks that amend those of a visit at the same place in indexes.
type corrections struct {
	indexes []int
	checks  []weir.Check
}

func (c *corrections) add(index int, check weir.Check) {
	c.indexes = append(c.indexes, index)
	c.checks = append(c.checks, check)
}

func (v *visit) correct(c corrections) {
	if len(c.checks) == 0 {
		return
	}
	if _, err := weir.AllowAll(context.WithoutCancel(v.request.Context), c.checks...); err != nil {
		return
	}
	for n, i := range c.indexes {
		v.checks[i].Decision = c.checks[n].Decision
	}
	v.reportIsStale = true
}

// tellOfUse leaves out a request that a later stage has answered in the upstream's place.
// One that was meant for the upstream and never sent has been refunded.
func (v *visit) tellOfUse() {
	if v.outcome.Upstream == nil && v.outcome.Action != stage.Pass {
		return
	}
	accounts := v.engine.keys.Issued
	accounts.Used(v.billedAccount, "", 1)
	for _, b := range v.bills {
		if b.isUse && b.cost > 0 {
			accounts.Used(v.billedAccount, b.rule.Name, b.cost)
		}
	}
}
