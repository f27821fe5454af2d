package form

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/clientaddr"
	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/database/databasetest"
	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/keyring"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/language"
	"github.com/weir/weir/internal/web/page"
)

func must[T any](value T, err error) T { return weir.Must(value, err) }

func housing() Definition {
	provinces := &field.Options{}
	_ = provinces.Add(field.Option{Value: "01", Labels: language.Text{"fr": "Adrar", "ar": "أدرار"}})
	_ = provinces.Add(field.Option{Value: "16", Labels: language.Text{"fr": "Alger <b>", "ar": "الجزائر"}})
	return Definition{
		Path: "/apply", Title: language.Text{"en": "Housing", "ar": "السكن"},
		PerAddress: AddressRate{Rate: weir.Rate{Count: 2000, Period: 1000 * time.Hour}},
		PerID:      weir.Rate{Count: 10, Period: 1000 * time.Hour},
		Form: registry.Form{Name: "housing", Unique: 0, Proof: []int{1}, Fields: []field.Field{
			{Name: "id", Type: field.Digits, Length: 18},
			{Name: "phone", Type: field.Phone, Region: "DZ"},
			{Name: "name", Type: field.Text},
			{Name: "wilaya", Type: field.Choice, Options: provinces, Optional: true},
			{Name: "income", Type: field.Number, Optional: true},
		}},
	}
}

// A node is one process's worth of a form.
type node struct {
	*Form
	db      *database.DB
	handler http.Handler
	log     bytes.Buffer
	results sync.Map
}

func startNode(t *testing.T, at databasetest.Location, definition Definition, limits weir.Store) *node {
	n := &node{db: at.Open(t)}
	site := must(page.New(page.Brand{}))
	challenger := challenge.New(challenge.Options{
		Keys: [][]byte{[]byte("a key that the nodes share")}, Difficulty: 0.001, Site: site,
	})
	register := must(registry.New(n.db, registry.Options{Patience: time.Minute}).Open(t.Context(), definition.Form))
	n.Form = must(New(definition, register, Services{
		Site: site, Challenger: challenger, Clients: &clientaddr.Finder{}, Limits: limits,
		Access: keyring.NewSigner([][]byte{[]byte("another key that the nodes share")}),
		Log:    slog.New(slog.NewTextHandler(&n.log, nil)),
		Count:  func(_ string, result Result) func() { return func() { n.results.Store(result, true) } },
	}))
	api := &admin.API{}
	Route(api, []*Form{n.Form})
	n.handler = stage.Handler(Endpoints([]*Form{n.Form}), api)
	return n
}

func start(t *testing.T, definition Definition) *node {
	return startNode(t, databasetest.SQLite(t), definition, nil)
}

type response struct{ *httptest.ResponseRecorder }

func (r response) get(path string) string { return gjson.Get(r.Body.String(), path).String() }

func (r response) reference() string { return r.get("reference") }

// want fails unless the reply has this status and holds each of the texts.
func (r response) want(t *testing.T, status int, texts ...string) response {
	t.Helper()
	if r.Code != status {
		t.Errorf("got %d, want %d: %s", r.Code, status, r.Body)
	}
	for _, text := range texts {
		if !strings.Contains(r.Body.String(), text) {
			t.Errorf("%q is not in %s", text, r.Body)
		}
	}
	return r
}

// do sends a request with headers like "Accept: text/html". "From" sets its address.
func (n *node) do(method, path, body string, headers ...string) response {
	r := httptest.NewRequest(method, path, strings.NewReader(body))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
		if name == "From" {
			r.RemoteAddr = value + ":1"
		}
	}
	w := httptest.NewRecorder()
	n.handler.ServeHTTP(w, r)
	return response{w}
}

func (n *node) post(body string, headers ...string) response {
	return n.do("POST", "/apply", body, headers...)
}

func (n *node) solved() string { return challenge.Header + ": " + n.services.Challenger.Presolved() }

func (n *node) wantRows(t *testing.T, registrations, claims int64) {
	t.Helper()
	if got := must(n.register.Count(t.Context())); got.Registrations != registrations || got.Claims != claims {
		t.Errorf("stored %+v, want %d and %d", got, registrations, claims)
	}
}

func nationalID(id int) string { return fmt.Sprintf("1099%014d", id) }

func person(id, phone int, name string) string {
	answers := map[string]string{"id": nationalID(id), "phone": fmt.Sprintf("0550%06d", phone), "name": name}
	return string(must(json.Marshal(answers)))
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func together(count int, each func(i int)) {
	var all sync.WaitGroup
	for i := range count {
		all.Go(func() { each(i) })
	}
	all.Wait()
}

const (
	urlencoded = "Content-Type: application/x-www-form-urlencoded"
	asBrowser  = "Accept: text/html"
)
