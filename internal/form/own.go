package form

import (
	"context"
	"net/http"

	"github.com/weir/weir/internal/form/entry"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/form/view"
	"github.com/weir/weir/internal/jobs/sms"
	"github.com/weir/weir/internal/web/page"
	"github.com/weir/weir/internal/web/reply"
)

// ownHandlersOf is handlersOf for what follows a reference.
func (x *exchange) ownHandlersOf(typedReference, route string) (get, post func()) {
	reference, isReference := registry.ParseReference(typedReference)
	serve := map[string]func(string, *entry.Entry){
		view.AnswersRoute: x.serveAnswers, view.CorrectRoute: x.serveCorrection, view.WithdrawRoute: x.serveWithdrawal,
		view.AcceptRoute: x.serveAcceptance, view.DeclineRoute: x.serveDeclining,
	}[route]
	if !isReference || serve == nil {
		refuse := func() { x.refuseLookup(typedReference, registry.ErrNotFound) }
		return refuse, refuse
	}
	get = func() {
		x.sendPage(http.StatusOK, x.pages.ProofPage(x.speaker, reference, x.provesByCode(nil), nil, ""))
	}
	post = func() {
		if e := x.readEntry(); e != nil {
			serve(reference, e)
		}
	}
	return get, post
}

// serveAnswers shows a row's answers to whoever has its proof, a code to its phone, or access from either.
func (x *exchange) serveAnswers(reference string, e *entry.Entry) {
	if e.Access != "" {
		x.serveAnswersAgain(reference, e)
		return
	}
	byCode := x.provesByCode(e)
	opening := inquiry[registry.Record]{
		byCode: byCode, asks: x.pages.AsksToOpen, codeIsComing: "own_code_is_coming", noMatch: "own_no_match",
		page:    func(summary string) page.Document { return x.pages.ProofPage(x.speaker, reference, byCode, e, summary) },
		subject: func([]string) string { return reference },
		holder:  func(values []string) (sms.Holder, error) { return x.openingHolder(reference, values) },
		withProof: func(_ context.Context, values []string) (registry.Record, error) {
			return x.openByProof(reference, values)
		},
		withCode: func(_ context.Context, holder sms.Holder) (registry.Record, error) {
			return x.openByPhone(reference, holder)
		},
	}
	if byCode {
		opening.noMatch = "own_no_phone"
	}
	record, isProved := opening.prove(x, e)
	if isProved {
		x.count[Opened]()
		x.sendAnswers(record, x.grantAccess(reference, byCode), nil)
	}
}

// serveAnswersAgain also gives a browser without scripts its changes back, in another language or with another list.
func (x *exchange) serveAnswersAgain(reference string, e *entry.Entry) {
	record, err := x.findOwn(reference, e.Access)
	if err != nil {
		x.refuseAccess(reference, err)
		return
	}
	var changes *entry.Entry
	if x.asksToRedraw(e) {
		changes = e
	}
	x.sendAnswers(record, e.Access, changes)
}

func (x *exchange) openByProof(reference string, values []string) (registry.Record, error) {
	record, err := x.findUnerased(reference)
	if err == nil && !x.IsOwners(values, record) {
		return registry.Record{}, registry.ErrNotFound
	}
	return record, err
}

// openByPhone opens a row whose confirmed phone is the holder's, and ends the code.
func (x *exchange) openByPhone(reference string, holder sms.Holder) (registry.Record, error) {
	record, err := x.findUnerased(reference)
	if err != nil {
		return registry.Record{}, err
	}
	// A number that was never confirmed may have been mistyped, and be a stranger's.
	if !hasConfirmedPhone(record) || record.Phone(x.Fields[x.Verify.Field].Name) != holder.Number {
		return registry.Record{}, registry.ErrNotFound
	}
	x.useCode(holder, reference)
	return record, nil
}

// findUnerased refuses a row that has outlived its answers, since no proof can match it.
func (x *exchange) findUnerased(reference string) (registry.Record, error) {
	record, err := x.findRecord(reference)
	if err == nil && record.Erased() {
		return registry.Record{}, registry.ErrErased
	}
	return record, err
}

// openingHolder has a code of its own, so that someone who has just registered need not wait for it. Its number
// is the one that was typed, so a reference alone can neither text its owner nor use up their guesses.
func (x *exchange) openingHolder(reference string, values []string) (sms.Holder, error) {
	_, err := x.findUnerased(reference)
	return sms.Holder{Form: x.Name, Subject: "\x00" + reference, Number: values[x.Verify.Field]}, err
}

func (x *exchange) own(record registry.Record, access string) view.Own {
	own := view.Own{
		Reference: record.Reference, Access: access, Values: x.Values(record.Answers), Result: record.Result,
		MayCorrect: x.mayCorrect(record) == nil, MayWithdraw: record.Status != registry.Withdrawn,
		NeedsCodeToLeave: x.mayLeave(record, access) != nil,
	}
	if record.Decided {
		own.Verdict = record.Status
	}
	return own
}

// sendAnswers is the same for a registration and for a rival claim. changes may be nil.
func (x *exchange) sendAnswers(record registry.Record, access string, changes *entry.Entry) {
	own := x.own(record, access)
	if reply.WantsPage(x.r) {
		x.sendPage(http.StatusOK, x.pages.OwnPage(x.speaker, own, changes, ""))
		return
	}
	answers := map[string]string{}
	for i, value := range own.Values {
		if value != "" {
			answers[x.Fields[i].Name] = value
		}
	}
	reply.JSON(x.w, x.r, http.StatusOK, struct {
		view.Receipt
		Answers    map[string]string `json:"answers"`
		Access     string            `json:"access"`
		MayCorrect bool              `json:"may_correct"`
	}{x.describe(record.Receipt), answers, access, own.MayCorrect})
}
