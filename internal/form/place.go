package form

import (
	"context"
	"errors"
	"net/http"

	"github.com/weir/weir/internal/form/entry"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/web/page"
)

func (x *exchange) serveAcceptance(reference string, e *entry.Entry) {
	x.answerDraw(reference, e.Access, x.findOwn, x.register.AcceptPlace)
}

func (x *exchange) serveDeclining(reference string, e *entry.Entry) {
	x.answerDraw(reference, e.Access, x.findLeaving, x.register.DeclinePlace)
}

// answerDraw records a person's answer for their own place.
func (x *exchange) answerDraw(
	reference, access string,
	find func(reference, access string) (registry.Record, error),
	answer func(context.Context, string, registry.Act) (registry.Record, error),
) {
	record, err := find(reference, access)
	if err != nil {
		x.refuseAccess(reference, err)
		return
	}
	ctx, cancel := context.WithTimeout(x.r.Context(), patience)
	defer cancel()
	answered, err := answer(ctx, reference, x.personsAct())
	if err != nil {
		x.refuseAnswer(record, access, err)
		return
	}
	if answered.Result.Wording() != record.Result.Wording() {
		x.count[Answered]()
	}
	x.sendReceipt(http.StatusOK, x.describe(answered.Receipt))
}

func (x *exchange) refuseAnswer(record registry.Record, access string, err error) {
	var refused refusal
	switch {
	case errors.Is(err, registry.ErrNotFound): // it was erased a moment ago
		x.refuseLookup(record.Reference, err)
		return
	case errors.Is(err, registry.ErrTooLate):
		refused = newRefusal(http.StatusConflict, x.speaker.Say("advice.lapsed"))
		refused.Code = "too_late"
	case errors.Is(err, registry.ErrNoPlace), errors.Is(err, registry.ErrErased):
		refused = newRefusal(http.StatusConflict, x.speaker.Say("place_none"))
		refused.Code = "no_place"
	default:
		refused = x.explain(err, "later")
	}
	x.refuse(refused, func() page.Document {
		return x.pages.OwnPage(x.speaker, x.own(record, access), nil, refused.Detail)
	})
}
