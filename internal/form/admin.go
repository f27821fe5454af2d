package form

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/problem"
)

// adminPage is the most rows in one reply.
const adminPage = 100

// badRequest is an operator's mistake, in words for them.
type badRequest string

func (b badRequest) Error() string { return string(b) }

// Route adds the operator's calls. A person's ID travels in a body, because URLs
// end up in logs.
func Route(api *admin.API, forms []*Form) {
	api.HandleFunc("POST /api/rehearsals", startRehearsal(forms))
	for pattern, call := range map[string]func(*Form, http.ResponseWriter, *http.Request) error{
		"GET /api/forms/{form}":                              (*Form).serveCounts,
		"GET /api/forms/{form}/registrations/{reference}":    (*Form).serveRecord,
		"DELETE /api/forms/{form}/registrations/{reference}": (*Form).erase,
		"POST /api/forms/{form}/person/lookup":               (*Form).lookUpPerson,
		"POST /api/forms/{form}/person/erase":                (*Form).erasePerson,
		"GET /api/forms/{form}/claims":                       (*Form).serveClaims,
		"POST /api/forms/{form}/claims/{reference}/uphold":   (*Form).uphold,
		"POST /api/forms/{form}/claims/{reference}/dismiss":  (*Form).dismiss,
		"GET /api/forms/{form}/rehearsal":                    (*Form).serveRehearsed,
		"DELETE /api/forms/{form}/rehearsal":                 (*Form).purgeRehearsed,
	} {
		api.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			for _, f := range forms {
				if f.Name == r.PathValue("form") {
					f.explain(w, r, call(f, w, r))
					return
				}
			}
			problem.Write(w, r, http.StatusNotFound, "no form has this name")
		})
	}
}

func (f *Form) explain(w http.ResponseWriter, r *http.Request, err error) {
	_, mistaken := errors.AsType[badRequest](err)
	switch {
	case err == nil:
	case mistaken:
		problem.Write(w, r, http.StatusBadRequest, err.Error())
	case errors.Is(err, registry.ErrNotFound):
		problem.Write(w, r, http.StatusNotFound, err.Error())
	case errors.Is(err, registry.ErrNotAClaim):
		problem.Write(w, r, http.StatusConflict, err.Error())
	default:
		f.logOutage(err)
		problem.Write(w, r, http.StatusServiceUnavailable, "the database failed; Weir's log has the cause")
	}
}

func pathReference(r *http.Request) string {
	reference, _ := registry.ParseReference(r.PathValue("reference")) // an empty one finds nothing
	return reference
}

func (f *Form) serveCounts(w http.ResponseWriter, r *http.Request) error {
	counts, err := f.register.Count(r.Context())
	return reply(w, counts, err)
}

func (f *Form) serveRecord(w http.ResponseWriter, r *http.Request) error {
	record, err := f.register.Find(r.Context(), pathReference(r))
	return reply(w, record, err)
}

func (f *Form) erase(w http.ResponseWriter, r *http.Request) error {
	return f.replyErased(w, 1, f.register.Erase(r.Context(), pathReference(r)))
}

func (f *Form) lookUpPerson(w http.ResponseWriter, r *http.Request) error {
	unique, err := f.readUnique(r)
	if err != nil {
		return err
	}
	records, err := f.register.Person(r.Context(), unique, adminPage)
	return reply(w, map[string][]registry.Record{"records": records}, err)
}

func (f *Form) erasePerson(w http.ResponseWriter, r *http.Request) error {
	unique, err := f.readUnique(r)
	if err != nil {
		return err
	}
	count, err := f.register.ErasePerson(r.Context(), unique)
	return f.replyErased(w, count, err)
}

func (f *Form) replyErased(w http.ResponseWriter, count int64, err error) error {
	if err == nil {
		f.services.Log.Info("erased", "form", f.Name, "rows", count)
	}
	return reply(w, map[string]int64{"erased": count}, err)
}

func (f *Form) readUnique(r *http.Request) (string, error) {
	if f.Unique == registry.NoUnique {
		return "", badRequest("this form has no unique field; use the reference")
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, f.maxBody))
	if err != nil {
		return "", badRequest(err.Error())
	}
	unique := &f.Fields[f.Unique]
	given := gjson.GetBytes(body, unique.Name)
	if given.Type != gjson.String || !gjson.ValidBytes(body) {
		return "", badRequest(`send JSON like {"` + unique.Name + `": "..."}`)
	}
	value, fault := unique.Read(given.Str)
	if fault != nil {
		return "", badRequest(unique.Name + ": " + fault.Error())
	}
	return value, nil
}

// contest is an undecided claim beside the registration that it disputes.
type contest struct {
	Claim        registry.Record  `json:"claim"`
	Registration *registry.Record `json:"registration"`
}

func (f *Form) serveClaims(w http.ResponseWriter, r *http.Request) error {
	var after int64
	if text := r.URL.Query().Get("after"); text != "" {
		var err error
		if after, err = strconv.ParseInt(text, 10, 64); err != nil {
			return badRequest(`"after" must be the "next" of an earlier reply`)
		}
	}
	claims, err := f.register.OpenClaims(r.Context(), after, adminPage)
	if err != nil {
		return err
	}
	list := struct {
		Claims []contest `json:"claims"`
		Next   int64     `json:"next,omitempty"`
	}{Claims: make([]contest, len(claims))}
	for i, claim := range claims {
		list.Claims[i].Claim = claim
		if holder, err := f.register.Disputed(r.Context(), claim); err == nil {
			list.Claims[i].Registration = &holder
		} else if !errors.Is(err, registry.ErrNotFound) {
			return err
		}
	}
	if len(claims) == adminPage {
		list.Next = claims[adminPage-1].ID
	}
	return reply(w, list, nil)
}

func (f *Form) uphold(w http.ResponseWriter, r *http.Request) error {
	if err := f.register.Uphold(r.Context(), pathReference(r)); err != nil {
		return err
	}
	return f.serveRecord(w, r)
}

func (f *Form) dismiss(w http.ResponseWriter, r *http.Request) error {
	if err := f.register.Dismiss(r.Context(), pathReference(r)); err != nil {
		return err
	}
	return f.serveRecord(w, r)
}

func reply[Body any](w http.ResponseWriter, body Body, err error) error {
	if err == nil {
		writeJSON(w, http.StatusOK, jsonType, body)
	}
	return err
}

func writeJSON[Body any](w http.ResponseWriter, status int, contentType []string, body Body) {
	header := w.Header()
	header["Content-Type"], header["Cache-Control"] = contentType, noStore
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has left
}
