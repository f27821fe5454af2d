package rules

import (
	"context"
	"net/http"

	"github.com/weir/weir"
)

// Failures counts statuses of 400 and above.
func Failures(status int) bool { return status >= http.StatusBadRequest }

func (r *Rule) countsOutcomes() bool { return r.Count != nil || r.CountReply != nil }

func (r *Rule) counts(reply Reply) bool {
	if !r.countsOutcomes() {
		return true
	}
	return (r.Count != nil && r.Count(reply.Status)) || (r.CountReply != nil && r.CountReply(reply))
}

// refundUncounted refunds the rules that do not count this reply. A client that has left stays charged.
func (v *visit) refundUncounted(status int, header http.Header) {
	if v.request.Context.Err() != nil {
		return
	}
	judged := Reply{Status: status, Header: header, Request: v.request.HTTP}
	v.refund(func(p *policy) bool { return !p.rule.counts(judged) })
	v.cancelBills(func(r *rule) bool { return !r.counts(judged) })
}

// refund gives back each chosen charge, at most once. A lost refund errs on the safe side.
func (v *visit) refund(chosen func(*policy) bool) {
	var indexes []int
	for i, p := range v.policies {
		if v.checks[i].Decision.Stamp != 0 && chosen(p) {
			indexes = append(indexes, i)
		}
	}
	_, _ = v.applySome(context.WithoutCancel(v.request.Context), indexes, weir.OpRefund)
	for _, i := range indexes {
		v.checks[i].Decision.Stamp = 0
	}
}
