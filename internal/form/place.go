package form

import (
	"context"
	"errors"
	"net/http"

	"github.com/weir/weir/internal/form/draw"
	"github.com/weir/weir/internal/form/entry"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/web/page"
)

// answerDraw returns the handler by which a person accepts or declines their own place.
func (x *exchange) answerDraw(answer draw.Event) func(string, *entry.Entry) {
	return func(reference string, e *entry.Entry) {
		record, err := x.findOwn(reference, e.Access)
		if err != nil {
			x.refuseAccess(reference, err)
			return
		}
		ctx, cancel := context.WithTimeout(x.r.Context(), patience)
		defer cancel()
		act := registry.Act{By: registry.ThePerson, At: x.request.Now()}
		answered, err := x.register.AnswerDraw(ctx, reference, answer, act)
		if err != nil {
			x.refuseAnswer(record, e.Access, err)
			return
		}
		if answered.Result.Wording() != record.Result.Wording() {
			x.count[Answered]()
		}
		x.sendReceipt(http.StatusOK, x.describe(answered.Receipt))
	}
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
