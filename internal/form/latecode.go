package form

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/jobs/sms"
	"github.com/weir/weir/internal/web/page"
)

// followUp ends the code of a row that is stored, or queues the late code of one that
// is unconfirmed. The reply waits for this, so a resend makes good any that an outage lost.
func (x *exchange) followUp(submission registry.Submission, outcome registry.Outcome) error {
	holder := x.holder(submission.Values)
	if outcome.Status != registry.Unconfirmed {
		if submission.Verified {
			x.useCode(holder, outcome.Reference)
		}
		return nil
	}
	if outcome.Unapplied {
		return nil // the row may have another phone
	}
	if outcome.Resent {
		progress, err := x.lateProgress(outcome.Reference)
		if err != nil || progress.State != sms.None {
			return err
		}
	}
	err := x.postLateCode(&codeBill{x: x}, sms.Late{Holder: holder, Reference: outcome.Reference})
	if codeCause(err) != "" {
		return nil // the reference stands, and its receipt offers a code
	}
	return err
}

// postLateCode queues a late code within the limits, and refunds the bill if none is queued.
func (x *exchange) postLateCode(bill *codeBill, late sms.Late) error {
	posted, err := x.payAndPost(bill, late)
	if !posted {
		refund(bill.charges...)
	}
	if errors.Is(err, sms.ErrNumberBusy) {
		return bill.refusal(codeLimitNumber, x.limits.codeNumber, x.Verify.PerNumber.Period)
	}
	return err
}

func (x *exchange) payAndPost(bill *codeBill, late sms.Late) (posted bool, err error) {
	// A shared allowance was charged with the submission, when its sender could still be asked to pay more.
	if !x.Verify.PerAddress.Shared {
		if err := bill.chargeSender(""); err != nil {
			return false, err
		}
	}
	if err := bill.chargeHolder(late.Holder); err != nil {
		return false, err
	}
	late.Text = x.lateText(late.Reference)
	late.MostWaiting = int(x.Verify.PerNumber.Count)
	return x.services.Codes.Post(x.r.Context(), late, time.Now())
}

// lateProgress says how far the code of an unconfirmed reference has come.
func (f *Form) lateProgress(reference string) (sms.Progress, error) {
	progress, err := f.services.Codes.Progress(reference, time.Now())
	if progress.State == sms.Waiting && f.register.KnownClosed() {
		return sms.Progress{State: sms.None}, err // it will be dropped
	}
	return progress, err
}

// serveConfirmation takes the code of an unconfirmed registration, or sends it again.
// Any other registration gets its receipt, as it may have been confirmed on another device.
func (x *exchange) serveConfirmation(typedReference string) {
	record, err := x.findRecord(typedReference)
	if err != nil {
		x.refuseLookup(typedReference, err)
		return
	}
	if record.Status != registry.Unconfirmed {
		x.sendReceipt(http.StatusOK, x.describe(record.Receipt))
		return
	}
	holder := sms.Holder{Form: x.Name, Subject: record.Subject(), Number: record.Phone(x.Fields[x.Verify.Field].Name)}
	if x.asksToSend("code") {
		if err := x.sendLateCodeAgain(holder, record.Reference); err != nil {
			x.refuseConfirmation(record.Receipt, err)
			return
		}
		x.sendReceipt(http.StatusAccepted, x.describe(record.Receipt))
		return
	}
	e := x.readEntry()
	if e == nil {
		return
	}
	outcome, err := x.confirm(holder, record.Reference, e.Code)
	if err != nil {
		x.refuseConfirmation(record.Receipt, err)
		return
	}
	x.sendReceipt(http.StatusOK, x.describeOutcome(outcome))
}

// findRecord looks for the receipt first, as that is batched and limited, and most guesses end there.
func (x *exchange) findRecord(typedReference string) (registry.Record, error) {
	receipt, err := x.findReceipt(typedReference)
	if err != nil {
		return registry.Record{}, err
	}
	ctx, cancel := context.WithTimeout(x.r.Context(), patience)
	defer cancel()
	return x.register.Find(ctx, receipt.Reference)
}

// confirm lets in an unconfirmed row by its code.
func (f *Form) confirm(holder sms.Holder, reference, typedCode string) (registry.Outcome, error) {
	if err := f.services.Codes.Check(holder, field.Code(typedCode), time.Now()); err != nil {
		return registry.Outcome{}, err
	}
	outcome, err := f.register.Confirm(reference)
	if err == nil {
		f.count[Confirmed]()
		f.useCode(holder, reference)
	}
	return outcome, err
}

// sendLateCodeAgain queues another code for an unconfirmed row, unless one is on its way.
func (x *exchange) sendLateCodeAgain(holder sms.Holder, reference string) error {
	if err := x.checkNotSealed(); err != nil {
		return err
	}
	progress, err := x.lateProgress(reference)
	if err != nil || progress.State == sms.Waiting {
		return err
	}
	last, err := x.services.Codes.MayAsk(holder, time.Now())
	if err != nil {
		return err
	}
	bill := &codeBill{x: x, last: last}
	if err := bill.chargeReference(reference); err != nil {
		return err
	}
	return x.postLateCode(bill, sms.Late{Holder: holder, Reference: reference, Again: true})
}

func (x *exchange) refuseConfirmation(row registry.Receipt, err error) {
	if errors.Is(err, registry.ErrNotFound) { // it was erased a moment ago
		x.refuseLookup(row.Reference, err)
		return
	}
	refused := x.explain(err, "later")
	if len(refused.Errors) > 0 {
		refused.Detail = refused.Errors[0].Detail
	}
	x.refuse(refused, func() page.Document { return x.pages.ReceiptPage(x.speaker, x.describe(row), refused.Detail) })
}
