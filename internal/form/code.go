package form

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/form/entry"
	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/jobs/sms"
	"github.com/weir/weir/internal/web/language"
	"github.com/weir/weir/internal/web/reply"
)

// A Verification asks for a one-time code, sent to a phone field.
type Verification struct {
	Field int // an index into the form's Fields
	// Text holds {code}. It is empty for Weir's own.
	Text language.Text
	// LateText is that of a code that follows its reference. It may also hold {link} and {reference}.
	LateText language.Text
	// Origin is where visitors reach Weir. Without it, a link is made only from a Host
	// that is Weir's own address, or that Certified vouches for.
	Origin    string
	Certified func(host string) bool // may be nil
	// PerID is counted for each sender apart, as the form's is.
	PerNumber, PerID weir.Rate
	PerAddress       AddressRate
}

func (f *Form) holder(values []string) sms.Holder {
	return sms.Holder{Form: f.Name, Subject: f.Subject(values), Number: values[f.Verify.Field]}
}

// serveCode takes the same body as a submission, so no code is paid for whose
// answers would then be refused.
func (x *exchange) serveCode() Result {
	if x.Verify == nil || x.isStray() {
		reply.Write(x.w, x.r, http.StatusNotFound,
			"This form sends no codes, or the rehearsal's mark is a light one or has expired.")
		return CodeRefused
	}
	e := x.readEntry()
	if e == nil {
		return CodeRefused
	}
	if !e.IsValid() {
		x.refuseInvalid(e)
		return CodeRefused
	}
	return x.sendCodeFor(e)
}

// sendCodeFor answers valid answers with a code, or with the reason for sending none.
func (x *exchange) sendCodeFor(e *entry.Entry) Result {
	progress, err := x.sendCodeToRegister(e)
	if err != nil {
		x.refuseEntry(e, err)
		return CodeRefused
	}
	x.sayCodeIsComing("code_is_coming", progress)
	return CodeSent
}

func (x *exchange) sendCodeToRegister(e *entry.Entry) (sms.Progress, error) {
	if err := x.outOfTime(e.Values, x.request.Now(), x.request.Pass.Joined); err != nil {
		return sms.Progress{}, err
	}
	if err := x.checkNotSealed(); err != nil {
		return sms.Progress{}, err
	}
	return x.sendPromptCode(x.holder(e.Values), e.Solution)
}

func (x *exchange) sayCodeIsComing(key string, progress sms.Progress) {
	reply.JSON(x.w, x.r, http.StatusAccepted, struct {
		Detail      string `json:"detail"`
		ExpiresIn   int64  `json:"expires_in"`
		ResendAfter int64  `json:"resend_after"`
		SMSIn       int64  `json:"sms_in"`
	}{
		Detail:      x.speaker.Say(key),
		ExpiresIn:   reply.Seconds(sms.CodeLifetime),
		ResendAfter: reply.Seconds(progress.ResendAfter),
		SMSIn:       max(reply.Seconds(progress.In), 1),
	})
}

// checkNotSealed keeps a code from being paid for that could register nobody.
func (x *exchange) checkNotSealed() error {
	if !x.ByDraw {
		return nil
	}
	ctx, cancel := context.WithTimeout(x.r.Context(), patience)
	defer cancel()
	draw, err := x.register.Draw(ctx)
	if draw.Closed {
		return registry.ErrClosed
	}
	return err
}

// sendPromptCode sends a code to someone who is waiting for it. A refusal by the gap or
// by a limit spends neither the solution nor any limit.
func (x *exchange) sendPromptCode(holder sms.Holder, solution string) (sms.Progress, error) {
	// The solution comes first, so that an unsolved request learns nothing of a holder's codes.
	proof, err := x.services.Challenger.VerifyAt(solution, x.request.Now())
	if err != nil {
		return sms.Progress{}, err
	}
	last, err := x.services.Codes.MayAsk(holder, time.Now())
	if err != nil {
		return sms.Progress{}, err
	}
	bill := &codeBill{x: x, last: last}
	progress, err := x.payAndAsk(bill, holder, solution, proof)
	if err != nil {
		refund(bill.charges...)
		return progress, err
	}
	return progress, x.services.Codes.AwaitGateway(x.r.Context(), holder, progress)
}

func (x *exchange) payAndAsk(
	bill *codeBill, holder sms.Holder, solution string, proof challenge.Proof,
) (sms.Progress, error) {
	if err := bill.chargeSender(solution); err != nil {
		return sms.Progress{}, err
	}
	if err := bill.chargeHolder(holder); err != nil {
		return sms.Progress{}, err
	}
	if err := x.services.Challenger.SpendFor(x.request, proof); err != nil {
		return sms.Progress{}, err
	}
	l := x.speaker.Language
	return x.services.Codes.Ask(holder, cmp.Or(x.Verify.Text.In(l.Code), l.Say("sms.code")), time.Now())
}

// checkPhone marks a submission as verified by its code, or as unconfirmed if it may
// do without one for now. It returns what the sender was charged for a late code.
func (x *exchange) checkPhone(e *entry.Entry, submission *registry.Submission) (weir.Check, error) {
	holder := x.holder(submission.Values)
	choosesLate := x.asksToSend("later")
	if typed := field.Code(e.Code); typed != "" && !choosesLate {
		err := x.services.Codes.Check(holder, typed, time.Now())
		submission.Verified = err == nil
		return weir.Check{}, err
	}
	exemption, err := x.services.Codes.Exemption(holder, time.Now())
	if err != nil {
		return weir.Check{}, err
	}
	// Choosing a late code takes a solution, as a prompt one does: here, or in an earlier request for a code.
	isPaidFor := choosesLate && exemption.Asked
	if !exemption.Excused && !isPaidFor {
		proof, unsolved := x.services.Challenger.VerifyAt(e.Solution, x.request.Now())
		if !choosesLate || unsolved != nil {
			return weir.Check{}, sms.ErrNoCode
		}
		submission.Solution = solutionID(proof) // the row spends it, even if the form has no challenge
	}
	submission.Unconfirmed = true
	if !x.Verify.PerAddress.Shared {
		return weir.Check{}, nil // a hard limit stops the SMS, and not the reference
	}
	return x.spendAllowance(x.limits.codes, e.Solution)
}

// useCode ends a code whose row is stored. If that fails, it ends by its age.
func (f *Form) useCode(holder sms.Holder, reference string) {
	if err := f.services.Codes.Use(holder, reference, time.Now()); err != nil {
		f.logOutage(err)
	}
}
