package form

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/weir/weir/internal/form/entry"
	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/form/view"
	"github.com/weir/weir/internal/jobs/sms"
	"github.com/weir/weir/internal/web/page"
)

var errIncomplete = errors.New("an answer that the proof needs is blank")

// An inquiry is a request for something that is given only for a proof, or for a code to the phone.
type inquiry[Found any] struct {
	byCode bool
	asks   view.Asks
	page   func(summary string) page.Document
	// These name texts: that a code is on its way, and that nothing matches.
	codeIsComing, noMatch string

	// subject returns what tries at a proof are counted against.
	subject func(values []string) string
	// holder returns whom a code is for.
	holder func(values []string) (sms.Holder, error)
	// Both return registry.ErrNotFound if nothing matches. withCode is called once the code is known to be right.
	withProof func(ctx context.Context, values []string) (Found, error)
	withCode  func(ctx context.Context, holder sms.Holder) (Found, error)
}

// prove takes the proof or the code in an entry, or sends a code. Unless it is proved, the request has been answered.
func (q inquiry[Found]) prove(x *exchange, e *entry.Entry) (found Found, isProved bool) {
	if x.asksToRedraw(e) {
		x.sendPage(http.StatusOK, q.page(""))
		return found, false
	}
	values, err := x.readToProve(e, q.byCode, q.asks)
	switch {
	case err != nil:
	case !q.byCode:
		found, err = q.tryProof(x, values, e.Solution)
	case x.asksToSend("code"):
		err = q.sendCode(x, values, e.Solution)
		if err == nil {
			return found, false
		}
	default:
		found, err = q.tryCode(x, values, e.Code)
	}
	if err != nil {
		x.refuseProof(e, err, q.noMatch, q.page)
	}
	return found, err == nil
}

// tryProof costs what a submission does, and spends its solution too.
func (q inquiry[Found]) tryProof(x *exchange, values []string, solution string) (found Found, err error) {
	senderCharge, err := x.spendAllowance(x.limits.submissions, solution)
	if err != nil {
		return found, err
	}
	idCharge, err := x.spendOnID(q.subject(values))
	if err != nil {
		return found, err
	}
	ctx, cancel := context.WithTimeout(x.r.Context(), patience)
	defer cancel()
	if x.Challenge {
		err = x.services.Challenger.RedeemFor(x.request, solution, 1)
	}
	if err == nil {
		found, err = q.withProof(ctx, values)
	}
	if !errors.Is(err, registry.ErrNotFound) {
		refund(idCharge, senderCharge) // only a wrong guess counts
	}
	return found, err
}

// sendCode texts the number whether or not it is registered, so that its reply is true and tells nothing.
// It answers only if it returns nil.
func (q inquiry[Found]) sendCode(x *exchange, values []string, solution string) error {
	holder, err := q.holder(values)
	if err != nil {
		return err
	}
	progress, err := x.sendPromptCode(holder, solution)
	if errors.Is(err, sms.ErrNotSoon) {
		return errCodeUnavailable
	}
	if err == nil {
		x.sayCodeIsComing(q.codeIsComing, progress)
	}
	return err
}

func (q inquiry[Found]) tryCode(x *exchange, values []string, typedCode string) (found Found, err error) {
	holder, err := q.holder(values)
	if err != nil {
		return found, err
	}
	if err := x.services.Codes.Check(holder, field.Code(typedCode), time.Now()); err != nil {
		return found, err
	}
	ctx, cancel := context.WithTimeout(x.r.Context(), patience)
	defer cancel()
	return q.withCode(ctx, holder)
}

// provesByCode reports whether the visitor offers a code instead of the proof. e may be nil.
func (x *exchange) provesByCode(e *entry.Entry) bool {
	hasCode := e != nil && e.Code != ""
	return x.Verify != nil && (hasCode || x.asksToSend("code") || x.r.URL.Query().Get("by") == "code")
}

// readToProve reads the answers that a proof asks for, without the bounds that their fields
// have today, as an older row may break them. It drops the faults that do not matter.
func (f *Form) readToProve(e *entry.Entry, byCode bool, asks view.Asks) (values []string, err error) {
	values = make([]string, len(f.Fields))
	for i := range f.Fields {
		asked, mayBeBlank := asks(i, byCode)
		if !asked || (mayBeBlank && e.Typed[i] == "") {
			e.Faults[i] = nil
			continue
		}
		if e.Faults[i] != nil && e.Faults[i].Cause == field.Required {
			err = errIncomplete
		}
		values[i] = f.Fields[i].ReadLoosely(e.Typed[i])
	}
	return values, err
}

// refuseProof says the text that noMatchKey names if nothing was found.
func (x *exchange) refuseProof(e *entry.Entry, err error, noMatchKey string, asPage func(summary string) page.Document) {
	var refused refusal
	switch {
	case errors.Is(err, errIncomplete):
		refused.Status = http.StatusUnprocessableEntity
		refused.Errors = x.fieldErrors(e)
	case errors.Is(err, registry.ErrNotFound):
		refused = newRefusal(http.StatusNotFound, x.speaker.Say(noMatchKey))
		refused.Code = "not_found"
		refused.Errors = x.fieldErrors(e) // an answer that today's form would refuse is the likely slip
	case errors.Is(err, registry.ErrErased):
		refused = newRefusal(http.StatusConflict, x.speaker.Say("own_erased"))
		refused.Code = "erased"
	default:
		refused = x.explain(err, "later")
	}
	if refused.Status == http.StatusUnprocessableEntity {
		refused.Detail = x.speaker.Say("correct")
	}
	x.refuse(refused, func() page.Document { return asPage(refused.Detail) })
}
