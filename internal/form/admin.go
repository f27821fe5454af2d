package form

import (
	"errors"
	"net/http"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/form/registry"
)

// adminPage is the most rows in one reply.
const adminPage = 100

// Route adds the staff's calls. A person's ID or phone travels in a body, because URLs end up in logs.
func Route(api *admin.API, forms []*Form) {
	add := func(role admin.Role, method, path, action string, handler http.HandlerFunc) {
		api.Handle(admin.Call{Pattern: method + " /api/forms/{form}" + path, Role: role, Action: action}, handler)
	}
	decide := func(path, action string, d decision) {
		add(admin.Caseworker, "POST", path, action, onForm(forms, d.serve))
	}
	list := func(path, action string, handler http.HandlerFunc) {
		call := admin.Call{Pattern: "GET /api/forms/{form}" + path, Role: admin.Caseworker, Action: action, Polled: true}
		api.Handle(call, handler)
	}
	const one, claim = "/registrations/{reference}", "/claims/{reference}"

	add(admin.Viewer, "GET", "", "", onForm(forms, (*Form).serveCounts))
	add(admin.Viewer, "GET", "/counts", "", onForm(forms, (*Form).serveTable))
	add(admin.Viewer, "GET", "/counts.csv", "export/exported the counts of {form}", serveTableAsCSV(forms))
	add(admin.Viewer, "GET", "/fields", "", onForm(forms, (*Form).serveFields))

	add(admin.HelpDesk, "GET", one, "read/read {reference} in {form}", onForm(forms, (*Form).serveRecord))
	add(admin.HelpDesk, "GET", one+"/history", "read/read the history of {reference} in {form}",
		onForm(forms, (*Form).serveHistory))
	add(admin.HelpDesk, "POST", "/search", "look/looked up {reference} in {form}", onForm(forms, (*Form).search))
	add(admin.HelpDesk, "POST", "/person/lookup", "look/looked up {reference} in {form}",
		onForm(forms, (*Form).lookUpPerson))

	add(admin.Caseworker, "PATCH", one, "correct/corrected {reference} in {form}", onForm(forms, (*Form).correctForStaff))
	decide(one+"/accept", "accept/accepted {reference} in {form}", decision{(*registry.Register).Accept, true})
	decide(one+"/reject", "reject/rejected {reference} in {form}", decision{(*registry.Register).Reject, true})
	decide(one+"/withdraw", "withdraw/withdrew {reference} from {form}", decision{(*registry.Register).Withdraw, true})
	decide(one+"/recheck", "run/ran the checks of {reference} in {form}", decision{apply: (*registry.Register).Recheck})
	decide(one+"/reopen", "reopen/reopened {reference} in {form}", decision{apply: (*registry.Register).Reopen})
	list("/claims", "read/read the rival claims in {form}", onForm(forms, (*Form).serveClaims))
	decide(claim+"/uphold", "uphold/upheld the claim {reference} in {form}", decision{apply: (*registry.Register).Uphold})
	decide(claim+"/dismiss", "dismiss/dismissed the claim {reference} in {form}",
		decision{apply: (*registry.Register).Dismiss})
	list("/unconfirmed", "read/read the unconfirmed registrations in {form}", onForm(forms, (*Form).serveUnconfirmed))
	decide("/unconfirmed/{reference}/waive", "let/let {reference} into {form} without a code", decision{apply: waive})

	add(admin.Operator, "POST", "/unconfirmed/waive", "let/let everyone into {form} without a code",
		onForm(forms, (*Form).waiveAll))
	add(admin.Operator, "POST", "/recheck", "run/ran the checks of everyone in {form}", onForm(forms, (*Form).recheckAll))
	add(admin.Operator, "DELETE", one, "erase/erased {reference} from {form}", onForm(forms, (*Form).erase))
	add(admin.Operator, "POST", "/person/erase", "erase/erased {reference} from {form}", onForm(forms, (*Form).erasePerson))
	add(admin.Operator, "GET", "/retention", "", onForm(forms, (*Form).serveRetention))
	add(admin.Operator, "PUT", "/retention", "set/set when the answers to {form} are erased",
		onForm(forms, (*Form).setRetention))

	add(admin.Viewer, "GET", "/draw", "", onForm(forms, (*Form).serveDraw))
	decide("/places/{reference}/accept", "accept/accepted the place of {reference} in {form}",
		decision{(*registry.Register).AcceptPlace, true})
	decide("/places/{reference}/decline", "decline/declined the place of {reference} in {form}",
		decision{(*registry.Register).DeclinePlace, true})
	add(admin.Operator, "PUT", "/draw/deadline", "set the date to accept a place in {form}",
		onForm(forms, (*Form).setDrawDeadline))

	api.Handle(admin.Call{Pattern: "POST /api/rehearsals", Action: "start/started a rehearsal"}, startRehearsal(forms))
	add(admin.Operator, "GET", "/rehearsal", "", serveRehearsed(forms))
	add(admin.Operator, "GET", "/rehearsal/inbox", "", onForm(forms, (*Form).serveRehearsalInbox))
	add(admin.Operator, "GET", "/rehearsal/progress", "", onForm(forms, (*Form).serveRehearsalProgress))
	add(admin.Operator, "DELETE", "/rehearsal", "delete/deleted the rehearsed rows of {form}",
		onForm(forms, (*Form).purgeRehearsed))
}

var errNoSuchForm = admin.NotFound("no form has this name")

// onForm finds the form that the path names, and gives the register's errors their statuses.
func onForm[In, Out any](forms []*Form, call func(*Form, *http.Request, In) (Out, error)) http.HandlerFunc {
	return admin.JSON(func(r *http.Request, in In) (out Out, err error) {
		f := named(forms, r.PathValue("form"))
		if f == nil {
			return out, errNoSuchForm
		}
		out, err = call(f, r, in)
		_, isConflict := errors.AsType[registry.Conflict](err)
		_, isInvalid := errors.AsType[registry.Faults](err)
		switch {
		case errors.Is(err, registry.ErrNotFound):
			err = admin.Error{Status: http.StatusNotFound, Err: err}
		case isConflict:
			err = admin.Error{Status: http.StatusConflict, Err: err}
		case isInvalid:
			err = admin.Error{Status: http.StatusUnprocessableEntity, Err: err}
		}
		return out, err
	})
}

// serveRecord returns the row that the path names. Only one that exists reaches the audit log.
func (f *Form) serveRecord(r *http.Request, _ admin.Nothing) (registry.Record, error) {
	reference, _ := registry.ParseReference(r.PathValue("reference")) // an empty one finds nothing
	record, err := f.register.Find(r.Context(), reference)
	admin.Concern(r, record.Reference)
	return record, err
}
