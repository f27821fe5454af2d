package form

import (
	"context"
	"errors"
	"net/http"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/form/entry"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/form/view"
	"github.com/weir/weir/internal/jobs/sms"
	"github.com/weir/weir/internal/web/page"
)

// mayCorrect returns why a person cannot correct their row now, or nil.
func (x *exchange) mayCorrect(record registry.Record) error {
	switch {
	case record.Status == registry.Withdrawn:
		return registry.ErrWithdrawn
	case record.Status == registry.Dismissed:
		return registry.ErrDismissed
	case x.tooLate(x.windowOf(x.Values(record.Answers)), x.request.Now(), x.request.Pass.Joined):
		return registry.ErrClosed
	}
	return nil
}

// serveCorrection applies a person's changes to their own row, or sends the code that a new phone number needs.
func (x *exchange) serveCorrection(reference string, e *entry.Entry) {
	record, err := x.findOwn(reference, e.Access)
	if err != nil {
		x.refuseAccess(reference, err)
		return
	}
	changes := e.Changes(&x.Definition.Form, x.r.URL.Query().Has(view.WholeQuery))
	values, err := x.checkCorrection(record, e, changes)
	if err == nil && x.Verify != nil && x.asksToSend("code") {
		var progress sms.Progress
		progress, err = x.sendPromptCode(x.holder(values), e.Solution)
		if err == nil {
			x.sayCodeIsComing("own_new_phone", progress)
			return
		}
	}
	var corrected registry.Record
	if err == nil {
		corrected, err = x.correct(record, e, changes, values)
	}
	if err != nil {
		x.refuseChange(record, e, err)
		return
	}
	x.count[Corrected]()
	receipt := x.describe(corrected.Receipt)
	// With its phone confirmed, the row may turn out to repeat an earlier one, which stands unchanged.
	receipt.Corrected = corrected.Reference == reference
	receipt.Resent = !receipt.Corrected
	x.sendReceipt(http.StatusOK, receipt)
}

// checkCorrection returns the answers that the changes would give.
func (x *exchange) checkCorrection(record registry.Record, e *entry.Entry, changes map[string]string) ([]string, error) {
	if err := x.mayCorrect(record); err != nil {
		return nil, err
	}
	if e.IsGarbled() {
		return nil, e.Garbled(&x.Definition.Form)
	}
	values, err := x.Amend(x.Values(record.Answers), changes)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(x.r.Context(), patience)
	defer cancel()
	if err := x.register.CheckTypo(ctx, record, values); err != nil {
		return nil, err
	}
	// Or anyone could register in the first group, and then move to their own.
	return values, x.outOfTime(values, x.request.Now(), x.request.Pass.Joined)
}

// correct stores a valid correction. A new phone number is proved as that of a submission is.
func (x *exchange) correct(
	record registry.Record, e *entry.Entry, changes map[string]string, values []string,
) (corrected registry.Record, err error) {
	charge, err := spend(x.r.Context(), x.limits.corrections, record.Reference)
	if err != nil {
		return corrected, err
	}
	var lateCharge weir.Check
	submission := registry.Submission{Values: values}
	hasNewPhone := x.Verify != nil && values[x.Verify.Field] != x.Values(record.Answers)[x.Verify.Field]
	if hasNewPhone {
		lateCharge, err = x.checkPhone(e, &submission)
	}
	if err == nil {
		ctx, cancel := context.WithTimeout(x.r.Context(), patience)
		defer cancel()
		corrected, err = x.register.Correct(ctx, record.Reference, registry.Correction{
			Act: x.personsAct(), Verified: submission.Verified && record.Status != registry.Unconfirmed,
			Amend: func(stored []string) ([]string, error) { return x.Amend(stored, changes) },
		})
	}
	if err != nil || corrected.Answers == record.Answers {
		refund(charge, lateCharge)
	}
	if err == nil && submission.Verified && corrected.Status == registry.Unconfirmed {
		corrected, err = x.confirmCorrected(corrected.Reference)
	}
	if err == nil && hasNewPhone {
		x.followNewPhone(x.holder(values), corrected)
	}
	return corrected, err
}

// confirmCorrected lets in a row whose first number was never proved, and whose new one is.
func (x *exchange) confirmCorrected(reference string) (registry.Record, error) {
	outcome, err := x.register.Confirm(reference)
	if err != nil {
		return registry.Record{}, err
	}
	return x.findRecord(outcome.Reference)
}

// followNewPhone ends the code that proved a new number, or sends one. If that fails, the receipt offers it.
func (x *exchange) followNewPhone(holder sms.Holder, corrected registry.Record) {
	if corrected.Status != registry.Unconfirmed {
		x.useCode(holder, corrected.Reference)
		return
	}
	err := x.postLateCode(&codeBill{x: x}, sms.Late{Holder: holder, Reference: corrected.Reference, Again: true})
	if isOutage(err) {
		x.logOutage(err)
	}
}

func (x *exchange) personsAct() registry.Act {
	return registry.Act{By: registry.ThePerson, At: x.request.Now()}
}

// serveWithdrawal ends a person's own registration, at any time.
func (x *exchange) serveWithdrawal(reference string, e *entry.Entry) {
	record, err := x.findLeaving(reference, e.Access)
	if err != nil {
		x.refuseAccess(reference, err)
		return
	}
	ctx, cancel := context.WithTimeout(x.r.Context(), patience)
	defer cancel()
	withdrawn, err := x.register.Withdraw(ctx, reference, x.personsAct())
	if err != nil {
		unchanged := entry.Of(&x.Definition.Form, x.Values(record.Answers))
		unchanged.Access = e.Access
		x.refuseChange(record, unchanged, err)
		return
	}
	if record.Status != registry.Withdrawn {
		x.count[Withdrawn]()
	}
	x.sendReceipt(http.StatusOK, x.describe(withdrawn.Receipt))
}

// refuseChange refuses a correction or a withdrawal, and gives a browser its page back.
func (x *exchange) refuseChange(record registry.Record, e *entry.Entry, err error) {
	faults, isInvalid := errors.AsType[registry.Faults](err)
	for i := range x.Fields {
		e.Faults[i] = faults[x.Fields[i].Name]
	}
	var refused refusal
	switch {
	case isInvalid:
		refused = x.explainInvalid(e, "own_invalid")
	case errors.Is(err, registry.ErrNotFound): // it was erased a moment ago
		x.refuseLookup(record.Reference, err)
		return
	case errors.Is(err, registry.ErrWithdrawn), errors.Is(err, registry.ErrDismissed),
		errors.Is(err, registry.ErrErased), errors.Is(err, registry.ErrSealed):
		refused = newRefusal(http.StatusConflict, x.speaker.Say("own_fixed"))
		refused.Code = "final"
	default:
		refused = x.explain(err, "later")
		if refused.Status == http.StatusUnprocessableEntity {
			refused.Detail = x.speaker.Say("own_invalid")
		}
	}
	x.refuse(refused, func() page.Document {
		return x.pages.OwnPage(x.speaker, x.own(record, e.Access), e, refused.Detail)
	})
}
