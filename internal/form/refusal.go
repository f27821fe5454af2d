package form

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/form/entry"
	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/page"
	"github.com/weir/weir/internal/web/reply"
)

// A refusal is a problem, with what a form's script needs to act on it.
type refusal struct {
	reply.Problem
	Code   string       `json:"code,omitempty"`
	Opens  string       `json:"opens,omitempty"`
	Errors []fieldError `json:"errors,omitempty"`
	// CodeValid means that a code that was sent before still works.
	CodeValid bool `json:"code_valid,omitempty"`

	retryAfter time.Duration // zero if waiting will not help
	// unsolved is the challenger's error, for a program that it answers with a new challenge.
	unsolved error
}

type fieldError struct {
	Field  string      `json:"field"`
	Cause  field.Cause `json:"cause"`
	Detail string      `json:"detail"`
}

func newRefusal(status int, detail string) refusal {
	return refusal{Problem: reply.Problem{Status: status, Detail: detail}}
}

// refuse answers a program in JSON, and a browser that runs no script with asPage.
func (x *exchange) refuse(refused refusal, asPage func() page.Document) {
	if refused.retryAfter != 0 {
		x.w.Header().Set("Retry-After", reply.RetryAfter(refused.retryAfter))
	}
	switch {
	case reply.WantsPage(x.r):
		x.sendPage(refused.Status, asPage())
	case refused.unsolved != nil:
		x.fill(func(r *stage.Request, out *stage.Outcome) { x.services.Challenger.Deny(r, out, refused.unsolved) })
	default:
		refused.Title = http.StatusText(refused.Status)
		reply.JSON(x.w, x.r, refused.Status, refused)
	}
}

// refuseWithForm gives a browser its form back, as it was filled in.
func (x *exchange) refuseWithForm(e *entry.Entry, refused refusal) {
	summary := refused.Detail
	if refused.Code != "" && len(refused.Errors) > 0 {
		summary = refused.Errors[0].Detail
	}
	x.refuse(refused, func() page.Document { return x.pages.FormPage(x.speaker, e, summary) })
}

// refuseEntry refuses a submission or a request for a code, for any reason but its answers.
func (x *exchange) refuseEntry(e *entry.Entry, err error) Result {
	result := resultOf(err)
	if result == Unsolved || result == Unavailable {
		stage.Refund(x.w) // the same submission will come again, and is charged then
	}
	x.refuseWithForm(e, x.explain(err, "busy"))
	return result
}

func (x *exchange) refuseInvalid(e *entry.Entry) { x.refuseWithForm(e, x.explainInvalid(e, "invalid")) }

// explainInvalid lists an entry's faults, under the text that key names.
func (x *exchange) explainInvalid(e *entry.Entry, key string) refusal {
	refused := newRefusal(http.StatusUnprocessableEntity, x.speaker.Say(key))
	refused.Errors = x.fieldErrors(e)
	for _, name := range e.Unknown {
		refused.Detail = x.speaker.SayFault(field.Fault{Cause: field.Unknown})
		refused.Errors = append(refused.Errors, fieldError{name, field.Unknown, refused.Detail})
	}
	return refused
}

func (x *exchange) fieldErrors(e *entry.Entry) (found []fieldError) {
	for i, fault := range e.Faults {
		if fault != nil {
			found = append(found, fieldError{x.Fields[i].Name, fault.Cause, x.speaker.SayFault(*fault)})
		}
	}
	return found
}

// explain puts an error into the visitor's words. outageKey names the text for an outage, which it also logs.
func (x *exchange) explain(err error, outageKey string) refusal {
	if cause := codeCause(err); cause != "" {
		return x.explainCode(cause, err)
	}
	switch resultOf(err) {
	case Limited:
		return x.explainLimit(err)
	case OutOfTime:
		return x.explainTime(err)
	case Unsolved:
		return x.explainUnsolved(err)
	case Invalid:
		const reused = "This Idempotency-Key was first sent for another person. Use a new key for each."
		return newRefusal(http.StatusUnprocessableEntity, reused)
	case Failed:
		x.logOutage(err)
		return newRefusal(http.StatusInternalServerError, x.speaker.Say("failed"))
	}
	x.logOutage(err)
	refused := newRefusal(http.StatusServiceUnavailable, x.speaker.Say(outageKey))
	refused.retryAfter = time.Duration(1+rand.IntN(3)) * time.Second // spread out, for clients that add no jitter
	return refused
}

func (x *exchange) explainLimit(err error) refusal {
	over, _ := errors.AsType[*overLimit](err)
	key := "too_many"
	if over.limiter == x.limits.id || over.limiter == x.limits.corrections {
		key = "too_many_for_id"
	}
	refused := x.tooMany(key, over.wait)
	refused.Policies = []string{over.limiter.Meter().Limit.Name}
	return refused
}

func (x *exchange) tooMany(key string, wait time.Duration) refusal {
	refused := newRefusal(http.StatusTooManyRequests, x.speaker.Say(key))
	if wait != weir.Never {
		refused.retryAfter = max(wait, time.Second)
		refused.Detail += " " + x.speaker.SayWait("try_again_in", wait)
	}
	return refused
}

func (x *exchange) explainTime(err error) refusal {
	refused := newRefusal(http.StatusForbidden, x.speaker.Say("closed"))
	refused.Code = "closed"
	if early, isEarly := errors.AsType[tooEarly](err); isEarly {
		refused.Code = "not_open"
		refused.Opens = early.opens.Format(time.RFC3339)
		refused.Detail = x.speaker.SayTime("not_yet", early.opens)
		refused.retryAfter = time.Until(early.opens)
	}
	return refused
}

func (x *exchange) explainUnsolved(err error) refusal {
	refused := newRefusal(http.StatusForbidden, x.speaker.Say("unsolved"))
	// A form without a challenge may be sent without a script, which cannot pay a busy address's price.
	if price, isBusy := errors.AsType[challenge.TooEasy](err); isBusy && price.Wait > 0 {
		refused = x.tooMany("too_many", price.Wait)
	}
	refused.unsolved = err
	if errors.Is(err, registry.ErrSolutionSpent) {
		refused.unsolved = challenge.ErrSpent
	}
	return refused
}
