package main

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/testenv"
)

const startRehearsal = "POST /api/rehearsals?path=/apply&for=1h"

// formConfig's last argument is one more of the form's settings.
func formConfig(texts, options int, setting string) string {
	return `sms: {http: {url: ORIGIN}, regions: [DZ], daily_budget: 1000000}
forms:
  - name: housing
    path: /apply
    unique: national_id
    proof: [phone]
    challenge: false
    limits: {per_address: 1000000/1m, per_id: 1000000/1m}
    ` + setting + `
    fields:
      - {name: national_id, type: digits, length: 18}
      - {name: phone, type: phone, region: DZ}
      - {name: wilaya, type: choice, options: [` + numbered(options, `{value: "%02d", label: Place %[1]d}, `) + "]}\n" +
		numbered(texts, "      - {name: text%d, type: text}\n")
}

func answers(id, phone, texts int) string {
	return fmt.Sprintf(`{"national_id": "%018d", "phone": "0550%06d", %s"wilaya": "Place 9"}`, id, phone,
		numbered(texts, `"text%d": "الاسم واللقب", `))
}

// newcomers returns answers that are never the same twice.
func newcomers(first, texts int) func() string {
	return func() string { first++; return answers(first, first%1e6, texts) }
}

func formPages(b *bench, texts, options int) {
	s := b.newSite(formConfig(texts, options, ""))
	s.start(linear)
	s.command(linear, "site", "housing --out public")
	s.get(linear, "the form's page", http.StatusOK, "/apply", "Accept-Encoding", "gzip")
	perField := map[bool]growth{true: linear, false: flat}[texts > 1]
	s.post(perField, "a submission", http.StatusAccepted, "/apply", newcomers(0, texts))
	invalid := func() string { return "{}" }
	s.post(perField, "an invalid submission", http.StatusUnprocessableEntity, "/apply", invalid)
	s.post(linear, "an invalid submission, as a page", http.StatusUnprocessableEntity, "/apply", invalid, asBrowser...)
	s.admin(linear, startRehearsal, "")

	opens := time.Now().Add(-time.Hour).Format(time.RFC3339)
	s = b.newSite(formConfig(texts, options, "opens: "+opens+"\n    stagger: {by: wilaya, days: 5}"))
	s.Restart(b)
	s.get(linear, "the page that asks for a group", http.StatusOK, "/apply", asBrowser...)
	s.get(linear, "the page that gives a group's date", http.StatusOK, fmt.Sprintf("/apply?group=%02d", options-1),
		asBrowser...)
}

// A databaseMeasure is given a PostgreSQL's address, or none for SQLite.
type databaseMeasure func(b *bench, n int, url string)

func onSQLite(measure databaseMeasure) func(*bench, int) {
	return func(b *bench, n int) { measure(b, n, "") }
}

func onPostgres(measure databaseMeasure) func(*bench, int) {
	return func(b *bench, n int) { measure(b, n, testenv.StartPostgres(b).NewDatabase(b)) }
}

// filledSite has the form with a setting and n rows, after which it runs more SQL. It is yet to be started.
func (b *bench) filledSite(n int, url, setting string, more ...string) *site {
	config := "workers: false\n" + formConfig(1, 70, setting)
	if url != "" {
		config += "database: " + url
	}
	s := b.newSite(config)
	b.Fill(s.Weir, url, n, more...)
	return s
}

const byDraw = "order: draw\n    closes: 2100-01-01T00:00:00Z\n    "

const oneStep = "steps: [{rules: {field: wilaya, not_in: [Place 0]}}]"

// A tenth of the people have a job that gave up, and a hundredth a claim that was dismissed.
const troubles = `
INSERT INTO river_job (kind, queue, state, max_attempts, finalized_at, args)
SELECT 'weir_step', 'form1-rules', 'discarded', 1, CURRENT_TIMESTAMP, %s FROM weir_registrations WHERE id %% 10 = 0;
INSERT INTO weir_registrations (received_at, form, reference, subject, rival, status, language, answers)
SELECT received_at, form, 'R' || reference, subject, 'proof', 'dismissed', language, answers
FROM weir_registrations WHERE id %% 100 = 0`

func registrations(b *bench, n int, url string) {
	noArguments := map[bool]string{true: `jsonb('{}')`, false: `'{}'`}[url == ""]
	s := b.filledSite(n, url, byDraw+oneStep, fmt.Sprintf(troubles, noArguments))
	s.start(flat)
	s.registering()
	s.deciding()
	s.admin(flat, "GET /api/forms/{form}", "")
	s.admin(flat, "GET /api/jobs", "")
	s.admin(flat, "GET /api/forms/{form}/steps/{step}/failures", "")
	s.admin(flat, "POST /api/forms/{form}/steps/{step}/retry?id={id}", "")
	s.admin(flat, "POST /api/outcomes/{id}", `{"outcome": "accepted"}`)
	s.admin(flat, "GET /api/forms/{form}/rehearsal", "")
	s.admin(flat, "DELETE /api/forms/{form}/rehearsal", "")
	for _, format := range []string{"csv", "jsonl", "xlsx"} {
		s.commandOnce(linear, "export --format "+format, "housing --out export")
	}
	if url == "" {
		s.commandOnce(linear, "backup", "--out backup.db")
	}
	s.drawing()
}

func (s *site) register(body string) string {
	reply, _ := s.send(http.StatusAccepted, http.MethodPost, s.URL+"/apply", body)
	return gjson.Get(reply, "reference").Str
}

func (s *site) registering() {
	s.post(flat, "a submission", http.StatusAccepted, "/apply", newcomers(1000, 1))
	s.post(flat, "a resend", http.StatusAccepted, "/apply", func() string { return answers(1, 1, 1) })
	receipt := "/_weir/forms/housing/" + s.register(answers(1, 1, 1))
	s.get(flat, "a receipt", http.StatusOK, receipt)
	s.get(flat, "a receipt, as a page", http.StatusOK, receipt, asBrowser...)
}

func (s *site) deciding() {
	claim := s.register(answers(1, 2, 1))
	s.names["reference"], s.names["step"], s.names["id"] = claim, "rules", claim+"_1"
	person := fmt.Sprintf(`{"national_id": "%018d"}`, 1)
	s.admin(flat, "POST /api/forms/{form}/person/lookup", person)
	s.admin(flat, "GET /api/forms/{form}/registrations/{reference}", "")
	s.admin(flat, "GET /api/forms/{form}/claims", "")
	s.admin(flat, "POST /api/forms/{form}/claims/{reference}/dismiss", "")
	s.admin(flat, "POST /api/forms/{form}/claims/{reference}/uphold", "")
	s.adminOnce(flat, "DELETE /api/forms/{form}/registrations/{reference}", "")
	s.adminOnce(flat, "POST /api/forms/{form}/person/erase", person)
}

func (s *site) drawing() {
	// Without steps, everyone who was received is entered.
	s.WriteConfig(s, strings.Replace(s.config, "steps:", "# steps:", 1))
	s.draw("--winners 100", "")
}

func (s *site) draw(sealFlags, runFlags string) {
	at := time.Now().Add(2 * time.Second).Truncate(time.Second)
	s.commandOnce(linear, "draw seal", "housing --early --ceremony dice --at "+at.Format(time.RFC3339)+" "+sealFlags)
	time.Sleep(time.Until(at))
	s.commandOnce(linear, "draw run", "housing --randomness 1234567890 "+runFlags)
	s.commandOnce(linear, "draw verify", "draw")
}

func codes(b *bench, n int) {
	s := b.newSite("workers: false\n" + formConfig(1, 10, "verify: {per_address: 1000000/1m}"))
	s.Restart(b)
	mark := s.call(startRehearsal, "").Get("mark").Str
	ask := func(person int) {
		solution, _ := s.send(http.StatusOK, http.MethodGet, s.URL+"/_weir/rehearsal/solution", "", "Weir-Rehearsal", mark)
		s.send(http.StatusAccepted, http.MethodPost, s.URL+"/apply?send=code", answers(person, person, 1),
			challenge.Header, solution)
	}
	s.once(linear, "all of them asking", func() { inParallel(n, ask) })
	s.time(flat, "one more asking", func() { ask(n); n++ })
	s.post(flat, "a submission without its code", http.StatusUnprocessableEntity, "/apply", func() string {
		return answers(0, 0, 1)
	})
}
