package form

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/form/entry"
	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/form/view"
	"github.com/weir/weir/internal/jobs/sms"
	"github.com/weir/weir/internal/web/page"
	"github.com/weir/weir/internal/web/reply"
)

// accessLifetime is how long one proof lets a person see, correct and withdraw.
const accessLifetime = 30 * time.Minute

var errNoAccess = errors.New("the access is missing, has expired, or is for another reference")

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
	asPage := func(summary string) page.Document { return x.pages.ProofPage(x.speaker, reference, byCode, e, summary) }
	if x.asksToRedraw(e) {
		x.sendPage(http.StatusOK, asPage(""))
		return
	}
	values, err := x.readToProve(e, byCode, x.pages.AsksToOpen)
	var record registry.Record
	switch {
	case err != nil:
	case !byCode:
		record, err = x.openByProof(reference, values, e.Solution)
	case x.asksToSend("code"):
		err = x.sendOpeningCode(reference, values[x.Verify.Field], e.Solution)
		if err == nil {
			return
		}
	default:
		record, err = x.openByCode(reference, values[x.Verify.Field], e.Code)
	}
	switch {
	case err == nil:
		x.count[Opened]()
		access := newToken(x.services.Access, x.accessSubject(reference), x.request.Now().Add(accessLifetime))
		x.sendAnswers(record, access, nil)
	case byCode:
		x.refuseProof(e, err, "own_no_phone", asPage)
	default:
		x.refuseProof(e, err, "own_no_match", asPage)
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

func (x *exchange) openByProof(reference string, values []string, solution string) (record registry.Record, err error) {
	err = x.tryProof(reference, solution, func(context.Context) error {
		record, err = x.findUnerased(reference)
		if err == nil && !x.IsOwners(values, record) {
			return registry.ErrNotFound
		}
		return err
	})
	return record, err
}

// sendOpeningCode texts the number whether or not it is the row's. So its reply tells nothing,
// and a reference alone can neither text its owner nor use up their guesses. It answers only if it returns nil.
func (x *exchange) sendOpeningCode(reference, number, solution string) error {
	if _, err := x.findUnerased(reference); err != nil {
		return err
	}
	return x.sendProvingCode(x.openingHolder(reference, number), solution, "own_code_is_coming")
}

func (x *exchange) openByCode(reference, number, typedCode string) (registry.Record, error) {
	record, err := x.findUnerased(reference)
	if err != nil {
		return registry.Record{}, err
	}
	holder := x.openingHolder(reference, number)
	if err := x.services.Codes.Check(holder, field.Code(typedCode), time.Now()); err != nil {
		return registry.Record{}, err
	}
	// A number that was never confirmed may have been mistyped, and be a stranger's.
	isConfirmed := gjson.Get(record.Answers, registry.VerifiedKey).Exists()
	if !isConfirmed || record.Phone(x.Fields[x.Verify.Field].Name) != number {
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

// openingHolder has a code of its own, so that someone who has just registered need not wait for it.
func (f *Form) openingHolder(reference, number string) sms.Holder {
	return sms.Holder{Form: f.Name, Subject: "\x00" + reference, Number: number}
}

func (f *Form) accessSubject(reference string) string { return f.Name + "\x00" + reference + "\x00" }

// findOwn returns the row that access was given to.
func (x *exchange) findOwn(reference, access string) (registry.Record, error) {
	if !isLiveToken(x.services.Access, access, x.accessSubject(reference), x.request.Now()) {
		return registry.Record{}, errNoAccess
	}
	return x.findRecord(reference)
}

func (x *exchange) own(record registry.Record, access string) view.Own {
	own := view.Own{
		Reference: record.Reference, Access: access, Values: x.Values(record.Answers), Result: record.Result,
		MayCorrect: x.mayCorrect(record) == nil, MayWithdraw: record.Status != registry.Withdrawn,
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

// refuseAccess refuses an error from findOwn.
func (x *exchange) refuseAccess(reference string, err error) {
	if !errors.Is(err, errNoAccess) {
		x.refuseLookup(reference, err)
		return
	}
	refused := newRefusal(http.StatusForbidden, x.speaker.Say("own_expired"))
	refused.Code = "no_access"
	x.refuse(refused, func() page.Document { return x.pages.ProofPage(x.speaker, reference, false, nil, refused.Detail) })
}
