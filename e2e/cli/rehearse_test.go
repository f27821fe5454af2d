package cli_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/e2e/browser"
	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/loadtest/crowd"
	"github.com/weir/weir/internal/loadtest/rehearse"
	"github.com/weir/weir/internal/testenv"
)

const housing = `
trusted_proxies: [127.0.0.1]
challenge: {difficulty: 0.001}
forms:
  - name: housing
    path: /apply
    unique: national_id
    proof: [phone]
    limits: {per_address: 4/1h}
    fields:
      - {name: national_id, type: digits, length: 18}
      - {name: phone, type: phone, region: DZ}
      - {name: wilaya, type: choice, options: [Adrar, Alger]}
      - {name: full_name, type: text}
`

// patient people are all served in the end, however slow the machine is.
func patient(people int, address string) rehearse.Options {
	o := rehearse.Options{Scenario: rehearse.Usual(100 * time.Millisecond), URL: address}
	o.Mode = rehearse.Light
	o.People = people
	o.Bots = 0
	o.Patience = time.Minute
	o.GiveUp = 5 * time.Minute
	o.Retry = 20 * time.Millisecond
	o.Connections = 32
	return o
}

func atForm(people int, site *e2e.Weir) rehearse.Options {
	o := patient(people, site.URL+"/apply")
	o.Admin = rehearse.Admin{URL: site.AdminURL, Token: e2e.AdminToken}
	return o
}

func run(t *testing.T, o rehearse.Options) *rehearse.Result {
	t.Helper()
	result, err := rehearse.Run(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func wantClean(t *testing.T, r *rehearse.Result, people int) {
	t.Helper()
	if r.Served != people || r.Audit == nil ||
		*r.Audit != (rehearse.Audit{Acknowledged: people, Stored: people, Purged: r.Audit.Purged}) || len(r.Failures) > 0 {
		t.Fatalf("got %+v, audit %+v, causes %v, failures %q", r.Progress, r.Audit, r.Causes, r.Failures)
	}
}

func TestTheWholeJourney(t *testing.T) {
	t.Parallel()
	site := e2e.StartWeir(t, housing+"rooms: [{name: launch, admit: 100/1s, burst: 1, challenge: true}]")
	o := atForm(200, site)
	o.DoubleSubmit, o.Sleepers, o.Bots, o.BotRequests, o.Clients, o.Keep = 0.5, 0.2, 0.05, 3, rehearse.ByHeader, true
	var last crowd.Progress
	o.Progress = func(p crowd.Progress) { last = p }
	result := run(t, o)
	wantClean(t, result, 200)
	if result.BotsLetIn != 0 || result.BotRequests != 30 || last.Served != 200 || result.RequestsPerSuccess < 3.3 {
		t.Errorf("got %+v, and bots were let in %d times", last, result.BotsLetIn)
	}
	export := exec.Command(e2e.WeirBinary(t), "export", "housing", "-c", site.ConfigPath(), "--format", "jsonl")
	exported := weir.Must(export.Output())
	if purged, err := o.Admin.Purge(t.Context(), o.URL); len(exported) != 0 || purged != 200 || err != nil {
		t.Errorf("exported %q, and purged %d: %v", exported, purged, err)
	}

	result.URL += "<script>"
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = result.Document().WriteHTML(w)
	}))
	defer page.Close()
	tab := browser.Start(t).Tab(t, browser.Options{})
	tab.Open(page.URL)
	tab.AwaitText("200 of 200 people got a reference from " + result.URL)
	tab.Await(`document.querySelectorAll("svg path").length == 7 && !document.querySelector("script, [src], [href]")`)
	tab.Audit()
	tab.Screenshot("rehearsal")
}

func TestOneAddressPaysItsWayOnDefaults(t *testing.T) {
	t.Parallel()
	open := strings.NewReplacer("    limits: {per_address: 4/1h}\n", "", "0.001", "0.0001").Replace(housing)
	site := e2e.StartWeir(t, open+"rooms: [{name: launch, admit: 5000/1s}]")
	o := atForm(1600, site)
	o.Clients, o.Solve, o.Sleepers = rehearse.AsOne, true, 0
	result := run(t, o)
	wantClean(t, result, 1600)
	if result.Generator.Solutions < 400 || !result.Places.Kept() {
		t.Errorf("%d solutions, and %+v", result.Generator.Solutions, result.Places)
	}
}

func TestSourceAddressesRealSolutionsAndPostgreSQL(t *testing.T) {
	t.Parallel()
	site := e2e.StartWeir(t, housing+"database: "+testenv.StartPostgres(t).NewDatabase(t))
	o := atForm(100, site)
	o.Solve = true
	result := run(t, o)
	wantClean(t, result, 100)
	left, _ := o.Admin.Purge(t.Context(), o.URL)
	if result.Clients != rehearse.BySource || result.Generator.SearchSeconds == 0 || !result.Audit.Purged || left != 0 {
		t.Errorf("clients by %s, generator %+v, %d rows left", result.Clients, result.Generator, left)
	}

	o.Clients, o.GiveUp, o.DoubleSubmit = rehearse.AsOne, 0, 0
	if result = run(t, o); result.Served != 4 || result.Causes[0] != (crowd.Cause{Cause: "HTTP 429", Count: 96}) {
		t.Errorf("from one address, %d were served: %v", result.Served, result.Causes)
	}
}

func TestTwoNodesShareTheCrowdAndOneMayDie(t *testing.T) {
	t.Parallel()
	config := strings.Replace(housing, "4/1h", "100/1h", 1) + "rooms: [{name: launch, admit: 100/1s, burst: 50}]"
	fleet := e2e.StartFleet(t, config)
	o := atForm(300, fleet.Nodes[0])
	o.Nodes, o.Solve, o.Clients = []string{fleet.Nodes[1].Addr}, true, rehearse.ByHeader
	o.Progress = func(crowd.Progress) {
		const rehearsed = `weir_form_submissions_total{form="housing",result="rehearsed"}`
		if second := fleet.Nodes[1]; !second.Exited() && second.Metric(t, rehearsed) > 0 {
			second.Kill()
		}
	}
	result := run(t, o)
	wantClean(t, result, 300)
	refused := slices.ContainsFunc(result.Causes, func(c crowd.Cause) bool { return c.Cause == "connection refused" })
	if !fleet.Nodes[1].Exited() || refused {
		t.Errorf("the second node registered nobody, or was not passed over: %v", result.Causes)
	}

	o.Nodes = []string{"ftp://" + fleet.Nodes[0].Addr}
	if _, err := rehearse.Run(t.Context(), o); err == nil || !strings.Contains(err.Error(), "--node: write the URL like") {
		t.Errorf("got %v", err)
	}
}

func TestTheAuditFindsALostRowAndADoubledOne(t *testing.T) {
	t.Parallel()
	site := e2e.StartWeir(t, housing)
	db := weir.Must(database.OpenSQLite(t.Context(), filepath.Join(site.Dir, "weir-data", "weir.db")))
	defer db.Close()
	o := atForm(20, site)
	o.DoubleSubmit = 0
	var damage sync.Once
	o.Progress = func(p crowd.Progress) {
		if p.Served == 20 {
			damage.Do(func() {
				weir.Must(db.Writer.Exec(`DELETE FROM weir_registrations
					WHERE id <= (SELECT min(id) + 1 FROM weir_registrations);
					INSERT INTO weir_registrations (received_at, form, reference, subject, rival, status, language, answers)
					SELECT received_at, form, 'OTHER', subject, 'x', status, language, answers
						FROM weir_registrations LIMIT 1`))
			})
		}
	}
	result := run(t, o)
	want := rehearse.Audit{Acknowledged: 20, Stored: 19, Lost: 2, Duplicated: 1, Unacknowledged: 1}
	if *result.Audit != (want) || result.Lost != 2 || len(result.Failures) != 1 {
		t.Errorf("got %+v, %q", result.Audit, result.Failures)
	}
}

func TestALostReplyIsSentAgainAndStoredOnce(t *testing.T) {
	t.Parallel()
	site := e2e.StartWeir(t, strings.Replace(housing, "4/1h", "1000/1h", 1))
	proxy := httputil.NewSingleHostReverseProxy(weir.Must(url.Parse(site.URL)))
	var stored atomic.Int32
	proxy.ModifyResponse = func(r *http.Response) error {
		if r.StatusCode == http.StatusAccepted && stored.Add(1) <= 25 {
			r.StatusCode = http.StatusBadGateway
		}
		return nil
	}
	front := httptest.NewServer(proxy)
	defer front.Close()
	o := atForm(50, site)
	o.URL, o.DoubleSubmit = front.URL+"/apply", 0
	result := run(t, o)
	wantClean(t, result, 50)
	if result.Errors != 25 || result.Generator.ServerErrors != 25 ||
		result.FirstBreak.Cause != "HTTP 502" || result.FirstBreak.Step != crowd.Submit.String() {
		t.Errorf("%d errors, first %v", result.Errors, result.FirstBreak)
	}
}

func TestWithoutTheTokenNobodyRegisters(t *testing.T) {
	t.Parallel()
	site := e2e.StartWeir(t, strings.Replace(housing, "path: /apply", "path: /apply\n    challenge: false", 1))
	o := atForm(5, site)
	o.Admin.Token = "wrong"
	if _, err := rehearse.Run(t.Context(), o); err == nil || !strings.Contains(err.Error(), "refused the token") {
		t.Errorf("got %v", err)
	}
	o.Admin = rehearse.Admin{}
	if result := run(t, o); result.Served != 5 || result.Audit != nil || result.Form != "" {
		t.Errorf("got %+v", result)
	}
	const answers = `{"national_id":"%017d{person}","phone":"0550000000","wilaya":"Alger","full_name":"A"}`
	o.Requests = []rehearse.Request{{Method: "post", Body: fmt.Sprintf(answers, 1)}}
	const registered = `weir_form_submissions_total{form="housing",result="registered"}`
	if result := run(t, o); result.Served != 0 || site.Metric(t, registered) != 0 {
		t.Errorf("a plain request registered: %+v", result.Progress)
	}
}

func TestNoWebhookOrSMSLeavesForARehearsal(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	outside := e2e.StartOrigin(t, func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		w.WriteHeader(http.StatusAccepted)
	})
	site := e2e.StartWeir(t, fmt.Sprintf(`
sms: {kannel: {url: %[1]q, username: u, password: p, from: W}, regions: [DZ], daily_budget: 1000}
forms:
  - {name: coded, verify: phone, opens: 2999-01-01T00:00:00Z, fields: [{name: phone, type: phone, region: DZ}]}
  - name: apply
    challenge: false
    fields: [{name: phone, type: phone, region: DZ}]
    steps: [{webhook: {url: %[1]q, secret: whsec_YS1zZWNyZXQtZm9yLXRoaXMtdGVzdC1vbmx5}}, {sms: "Registered."}]
`, outside))
	o := atForm(30, site)
	o.Keep = true
	for _, path := range []string{"/coded", "/apply"} {
		o.URL = site.URL + path
		wantClean(t, run(t, o), 30)
	}
	// Rows are relayed in order, so the rehearsed ones would have come before this one.
	_ = weir.Must(http.PostForm(o.URL, url.Values{"phone": {"0550000001"}})).Body.Close()
	testenv.Eventually(t, "the real registration's steps run", func() bool { return calls.Load() >= 2 })
	if calls.Load() != 2 {
		t.Errorf("%d calls went out for one real registration", calls.Load())
	}
}

func TestAnInterruptedRunIsStillAuditedAndPurged(t *testing.T) {
	t.Parallel()
	o := atForm(1000, e2e.StartWeir(t, housing))
	ctx, cancel := context.WithCancel(t.Context())
	o.Over, o.Curve.Weights = time.Hour, []float64{1}
	o.Times = 100
	o.Progress = func(p crowd.Progress) {
		if p.Served > 0 {
			cancel()
		}
	}
	result := weir.Must(rehearse.Run(ctx, o))
	if result.Unfinished == 0 || !result.Audit.Purged || result.Audit.Acknowledged < result.Served ||
		len(result.Failures) != 1 {
		t.Errorf("got %+v, %+v, %q", result.Progress, result.Audit, result.Failures)
	}
}
