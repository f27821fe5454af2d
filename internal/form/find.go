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

var errIncomplete = errors.New("an answer that finding needs is blank")

func (x *exchange) serveFindPage() {
	byCode := x.pages.FindsByCode() && x.provesByCode(nil)
	x.sendPage(http.StatusOK, x.pages.FindPage(x.speaker, byCode, nil, ""))
}

// serveFind gives a reference to whoever has its ID and its proof, or a code.
func (x *exchange) serveFind() {
	e := x.readEntry()
	if e == nil {
		return
	}
	byCode := x.pages.FindsByCode() && x.provesByCode(e)
	asPage := func(summary string) page.Document { return x.pages.FindPage(x.speaker, byCode, e, summary) }
	if x.asksToRedraw(e) {
		x.sendPage(http.StatusOK, asPage(""))
		return
	}
	values, err := x.readToProve(e, byCode, x.pages.AsksToFind)
	var row registry.Receipt
	switch {
	case err != nil:
	case !byCode:
		row, err = x.findByProof(values, e.Solution)
	case x.asksToSend("code"):
		err = x.sendFindCode(values, e.Solution)
		if err == nil {
			return
		}
	case e.Code == "":
		err = sms.ErrNoCode
	default:
		row, err = x.findByCode(values, e.Code)
	}
	if err != nil {
		x.refuseProof(e, err, "no_match", asPage)
		return
	}
	x.sendReceipt(http.StatusOK, x.describe(row))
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

// findByProof finds a reference by an ID and its proof. A wrong proof and an unknown ID fail alike.
func (x *exchange) findByProof(values []string, solution string) (row registry.Receipt, err error) {
	err = x.tryProof(x.Subject(values), solution, func(ctx context.Context) error {
		row, err = x.register.FindByProof(ctx, values)
		return err
	})
	return row, err
}

// tryProof calls try, which returns ErrNotFound for a wrong guess at a subject's
// proof. A try costs what a submission does, and spends its solution too.
func (x *exchange) tryProof(subject, solution string, try func(context.Context) error) error {
	senderCharge, err := x.spendAllowance(x.limits.submissions, solution)
	if err != nil {
		return err
	}
	idCharge, err := x.spendOnID(subject)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(x.r.Context(), patience)
	defer cancel()
	if x.Challenge {
		err = x.services.Challenger.RedeemFor(x.request, solution, 1)
	}
	if err == nil {
		err = try(ctx)
	}
	if !errors.Is(err, registry.ErrNotFound) {
		refund(idCharge, senderCharge) // only a wrong guess counts
	}
	return err
}

// sendFindCode texts the number whether or not it is registered, so that its reply is true and tells nothing.
func (x *exchange) sendFindCode(values []string, solution string) error {
	return x.sendProvingCode(x.holder(values), solution, "find_code_is_coming")
}

// sendProvingCode sends a code that stands in for the proof. It answers, with the text
// that key names, only if it returns nil.
func (x *exchange) sendProvingCode(holder sms.Holder, solution, key string) error {
	progress, err := x.sendPromptCode(holder, solution)
	if errors.Is(err, sms.ErrNotSoon) {
		return errCodeUnavailable
	}
	if err == nil {
		x.sayCodeIsComing(key, progress)
	}
	return err
}

// findByCode finds a reference by an ID and the phone that a code proves. The code stays live, to confirm it with.
func (x *exchange) findByCode(values []string, typedCode string) (registry.Receipt, error) {
	holder := x.holder(values)
	if err := x.services.Codes.Check(holder, field.Code(typedCode), time.Now()); err != nil {
		return registry.Receipt{}, err
	}
	ctx, cancel := context.WithTimeout(x.r.Context(), patience)
	defer cancel()
	return x.register.FindByPhone(ctx, holder.Subject, x.Fields[x.Verify.Field].Name, holder.Number)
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
