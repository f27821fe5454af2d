package admin

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/admin/store"
)

type fixture struct {
	dir   string
	api   *API
	audit *Audit
	guard http.Handler
}

func newFixture(t *testing.T) fixture {
	f := fixture{dir: t.TempDir(), api: &API{}}
	f.audit = &Audit{
		Store: store.InFiles(f.dir), Log: slog.New(slog.DiscardHandler),
		IsName: func(name string) bool { return name == "housing" },
	}
	f.guard = f.audit.guard(f.api)
	read := Call{
		Pattern: "GET /api/forms/{form}/rows/{reference}", Role: HelpDesk,
		Action: "look/looked at the registration {reference} of the form {form}",
	}
	f.api.Handle(read, Reply(func(r *http.Request) (Nothing, error) {
		switch r.PathValue("reference") {
		case "ab12":
			Concern(r, "AB-12")
		case "404":
			return Nothing{}, NotFound("no")
		}
		return Nothing{}, nil
	}))
	f.api.Handle(Call{Pattern: "POST /api/unnamed"}, Reply(serveCaller))
	return f
}

func (f fixture) call(role Role, method, path string) int {
	reply := httptest.NewRecorder()
	f.guard.ServeHTTP(reply, WithCaller(httptest.NewRequest(method, path, nil), Person{"desk", role}))
	return reply.Code
}

func (f fixture) sentences() (sentences []string) {
	for _, entry := range weir.Must(f.audit.latest(httptest.NewRequest(http.MethodGet, "/", nil), f.api)) {
		sentences = append(sentences, entry.Sentence)
	}
	slices.Reverse(sentences)
	return sentences
}

func TestEntriesAreSentencesWithoutWhatWasTyped(t *testing.T) {
	f := newFixture(t)
	f.call(HelpDesk, http.MethodGet, "/api/forms/housing/rows/ab12")
	f.call(HelpDesk, http.MethodGet, "/api/forms/housing/rows/typed-id")
	f.call(HelpDesk, http.MethodGet, "/api/forms/typed-id/rows/404")
	f.call(Viewer, http.MethodGet, "/api/forms/housing/rows/typed-id")
	want := []string{
		"desk looked at the registration AB-12 of the form housing.",
		"desk looked at a registration of the form housing.",
		"desk tried to look at a registration of a form.",
		"desk tried to look at a registration of the form housing.",
	}
	stored := weir.Must(os.ReadFile(filepath.Join(f.dir, "audit.v1.jsonl")))
	if got := f.sentences(); !slices.Equal(got, want) || strings.Contains(string(stored), "typed-id") {
		t.Errorf("%q from %s", got, stored)
	}
}

func TestEntriesFromBeforeAccountsAreSentencesToo(t *testing.T) {
	f := newFixture(t)
	const entry = `{"at":"2026-01-02T03:04:05Z","node":"a:80","from":"127.0.0.1",` +
		`"call":"GET /api/forms/housing/rows/AB-12","status":200}`
	if err := f.audit.Store.Append(t.Context(), json.RawMessage(entry)); err != nil {
		t.Fatal(err)
	}
	if got := f.sentences(); !slices.Equal(got, []string{"admin looked at the registration AB-12 of the form housing."}) {
		t.Errorf("%q", got)
	}
}

func TestACallThatNamesNoRoleNeedsAnOperator(t *testing.T) {
	f := newFixture(t)
	for role, want := range map[Role]int{"": 403, "root": 403, Caseworker: 403, Operator: 200} {
		if got := f.call(role, http.MethodPost, "/api/unnamed"); got != want {
			t.Errorf("%q gets %d", role, got)
		}
	}
}

func TestForbiddenCallsCannotFloodTheLog(t *testing.T) {
	f := newFixture(t)
	for range 2 * idleEntries.Burst {
		f.call(Viewer, http.MethodPost, "/api/unnamed")
	}
	if count := int64(len(f.sentences())); count < idleEntries.Burst || count > idleEntries.Burst+5 {
		t.Errorf("%d entries", count)
	}
}

func TestAPolledListIsRecordedWhenItShowsOtherRows(t *testing.T) {
	f := newFixture(t)
	list := Call{Pattern: "GET /api/list", Role: Caseworker, Action: "read/read {reference}", Polled: true}
	f.api.Handle(list, Reply(func(r *http.Request) (Nothing, error) {
		Concern(r, r.URL.Query()["row"]...)
		return Nothing{}, nil
	}))
	for _, query := range []string{"row=A", "row=A", "row=A&row=B", "row=A&row=B"} {
		f.call(Caseworker, http.MethodGet, "/api/list?"+query)
	}
	if got := f.sentences(); !slices.Equal(got, []string{"desk read A.", "desk read A, B."}) {
		t.Errorf("got %q", got)
	}
}
