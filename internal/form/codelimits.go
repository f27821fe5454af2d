package form

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/form/entry"
	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/jobs/sms"
	"github.com/weir/weir/internal/web/reply"
)

// A codeBill is the charges for one code, so that all can be given back if it is not sent.
type codeBill struct {
	x *exchange
	// If the last code is out of guesses, only the sender pays: a stranger who used them up can spend the holder's
	// limits too.
	last    sms.LastCode
	charges []weir.Check
}

// add keeps a charge, or names the cause of its refusal.
func (b *codeBill) add(cause field.Cause, charge weir.Check, err error) error {
	if over, isOver := errors.AsType[*overLimit](err); isOver {
		return b.refusal(cause, over.limiter, over.wait)
	}
	if err == nil {
		b.charges = append(b.charges, charge)
	}
	return err
}

func (b *codeBill) refusal(cause field.Cause, limiter *weir.Limiter, wait time.Duration) error {
	return &overLimit{limiter: limiter, wait: wait, cause: cause, codeValid: b.last.IsValid}
}

func (b *codeBill) chargeSender(solution string) error {
	charge, err := b.x.spendAllowance(b.x.limits.codes, solution)
	return b.add(codeLimitAddress, charge, err)
}

func (b *codeBill) chargeReference(reference string) error {
	if b.last.IsOutOfGuesses {
		return nil
	}
	charge, err := spend(b.x.r.Context(), b.x.limits.codeReference, b.x.services.Codes.Name(reference))
	return b.add(codeLimitID, charge, err)
}

// chargeHolder refuses with the longer wait, if both the number and the ID are over their limits.
func (b *codeBill) chargeHolder(holder sms.Holder) error {
	if b.last.IsOutOfGuesses {
		return nil
	}
	x := b.x
	charges := []weir.Check{
		{Limiter: x.limits.codeNumber, Key: x.limitKey(holder.Number)},
		{Limiter: x.limits.codeID, Key: x.limitKey(x.sender(), holder.Subject)},
	}
	// A stored row's code is queued even if its sender has left.
	decision, err := weir.AllowAll(context.WithoutCancel(x.r.Context()), charges...)
	switch {
	case err != nil:
		return err
	case decision.Allowed:
		b.charges = append(b.charges, charges...)
		return nil
	case charges[0].Decision.RetryAfter == decision.RetryAfter:
		return b.refusal(codeLimitNumber, x.limits.codeNumber, decision.RetryAfter)
	}
	return b.refusal(codeLimitID, x.limits.codeID, decision.RetryAfter)
}

// Why a code is not sent, as API callers see it. Each also names a text.
const (
	codeTooSoon      field.Cause = "code_too_soon"
	codeLocked       field.Cause = "code_locked"
	codeNotNeeded    field.Cause = "code_not_needed"
	codeUnavailable  field.Cause = "code_unavailable"
	codeLimitNumber  field.Cause = "code_limit_number"
	codeLimitID      field.Cause = "code_limit_id"
	codeLimitAddress field.Cause = "code_limit_address"
)

var errCodeUnavailable = errors.New("no code can be sent now, and none can follow later")

var codeCauses = map[error]field.Cause{
	sms.ErrNotMobile: "not_mobile", sms.ErrNoCode: "code_required", sms.ErrWrongCode: "code_wrong",
	sms.ErrExpired: "code_expired", sms.ErrNoGuesses: codeLocked, sms.ErrNotSoon: codeNotNeeded,
	errCodeUnavailable: codeUnavailable,
}

// codeCause is empty for an error that is not about a code.
func codeCause(err error) field.Cause {
	if soon, isSoon := errors.AsType[sms.TooSoon](err); isSoon {
		if soon.Locked {
			return codeLocked
		}
		return codeTooSoon
	}
	if over, isOver := errors.AsType[*overLimit](err); isOver {
		return over.cause
	}
	for known, cause := range codeCauses {
		if errors.Is(err, known) {
			return cause
		}
	}
	return ""
}

func (x *exchange) explainCode(cause field.Cause, err error) refusal {
	refused := newRefusal(http.StatusTooManyRequests, x.speaker.SayFault(field.Fault{Cause: cause}))
	refused.Code = string(cause)
	soon, isSoon := errors.AsType[sms.TooSoon](err)
	over, isOver := errors.AsType[*overLimit](err)
	switch {
	case isSoon:
		if soon.Locked {
			refused.Detail = x.speaker.SayFault(field.Fault{Cause: codeLimitNumber}) // its own text is about guesses
		}
		x.explainCodeWait(&refused, soon.Wait, soon.CodeValid)
	case isOver:
		x.explainCodeWait(&refused, over.wait, over.codeValid)
		refused.Policies = []string{over.limiter.Meter().Limit.Name}
	case cause == codeNotNeeded, cause == codeUnavailable:
		refused.retryAfter = time.Minute
	default:
		name := entry.CodeField
		if errors.Is(err, sms.ErrNotMobile) {
			name = x.Fields[x.Verify.Field].Name
		}
		refused.Errors = []fieldError{{name, cause, refused.Detail}}
		refused.Status = http.StatusUnprocessableEntity
		refused.Detail = x.speaker.Say("invalid")
	}
	return refused
}

// explainCodeWait adds whether to go on with the last code, and the wait for another.
func (x *exchange) explainCodeWait(refused *refusal, wait time.Duration, codeValid bool) {
	refused.CodeValid = codeValid
	if codeValid {
		refused.Detail += " " + x.speaker.Say("earlier_code_works")
	}
	if wait == weir.Never {
		return
	}
	refused.retryAfter = wait
	key, count := "seconds_to_next_code", reply.Seconds(wait)
	if wait > 2*time.Minute {
		key, count = "minutes_to_next_code", (count+59)/60
	}
	refused.Detail += " " + x.speaker.Say(key, "count", strconv.FormatInt(count, 10))
}
