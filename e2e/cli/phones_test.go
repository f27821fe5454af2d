package cli_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/form"
	"github.com/weir/weir/internal/jobs/sms/smstest"
	"github.com/weir/weir/internal/loadtest/rehearse"
	"github.com/weir/weir/internal/testenv"
)

// everything has a form that has yet to open, and a budget that would not pay for a rehearsal.
const everything = `
challenge: {difficulty: 0.001}
limits: [{name: site, rate: 3000/1m}]
sms: {http: {url: %[1]q}, regions: [DZ], daily_budget: 5, rate: 100/1s}
forms:
  - name: housing
    path: /apply
    opens: 2999-01-01T00:00:00Z
    unique: national_id
    verify: phone
    fields:
      - {name: national_id, type: digits, length: 18}
      - {name: phone, type: phone, region: DZ}
    steps:
      - webhook: {url: %[1]q, secret: whsec_YS1zZWNyZXQtZm9yLXRoaXMtdGVzdC1vbmx5}
      - sms: "Registered."
`

// sealedOff returns that configuration, and fails the test if anything calls its gateway or its webhook.
func sealedOff(t *testing.T) string {
	var calls atomic.Int32
	t.Cleanup(func() { e2e.Equal(t, "calls outside", calls.Load(), 0) })
	return fmt.Sprintf(everything, e2e.StartOrigin(t, func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
}

func askAdmin(t *testing.T, site *e2e.Weir, method, path string) e2e.Reply {
	t.Helper()
	return e2e.Send(method, site.AdminURL+path, "", "Authorization", "Bearer "+e2e.AdminToken).Want(t, http.StatusOK)
}

const rehearsalAPI = "/api/forms/housing/rehearsal"

func TestPhonesGoThroughEverythingAndNothingLeaves(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T, string) []*e2e.Weir{
		"SQLite": func(t *testing.T, config string) []*e2e.Weir { return []*e2e.Weir{e2e.StartWeir(t, config)} },
		"fleet":  func(t *testing.T, config string) []*e2e.Weir { return e2e.StartFleet(t, config).Nodes },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			certificate := testenv.WriteCertificate(t, t.TempDir(), "phones")
			nodes := start(t, sealedOff(t)+fmt.Sprintf("tls: {cert: %q, key: %q}\nrooms: [{name: launch, admit: 50/1s}]",
				certificate.CertFile, certificate.KeyFile))
			const people = 40
			o := atForm(people, nodes[0])
			o.Mode = rehearse.AsPhones
			o.URL = "https://" + nodes[0].Addr + "/apply"
			o.Roots = certificate.Config.RootCAs
			for _, node := range nodes[1:] {
				o.Nodes = append(o.Nodes, node.Addr)
			}
			result := run(t, o)
			wantClean(t, result, people)
			codes := result.Codes
			if codes.Prompt == 0 || codes.Confirmed != codes.Late || result.Checking != 0 {
				t.Errorf("codes %+v, and %d still being checked", codes, result.Checking)
			}
			askAdmin(t, nodes[0], "GET", "/api/jobs").Want(t, http.StatusOK, `"used_today":0`)
			askAdmin(t, nodes[0], "GET", rehearsalAPI+"/inbox").Want(t, http.StatusOK, `"messages":[]`)
		})
	}
}

func TestPhonesTakeTheirReferenceWhenTheCodeIsLate(t *testing.T) {
	t.Parallel()
	slowGateway := strings.Replace(sealedOff(t), "rate: 100/1s", "rate: 1/1m", 1)
	site := e2e.StartWeir(t, slowGateway+"rooms: [{name: launch, admit: 50/1s}]")
	const people = 20
	o := atForm(people, site)
	o.Mode = rehearse.AsPhones
	o.FollowUp = time.Second
	result := run(t, o)
	codes := result.Codes
	if result.Served != people || codes.Late < people/2 || codes.Prompt > people/2 || !result.Places.Kept() {
		t.Errorf("%d served, with codes %+v and places %+v", result.Served, codes, result.Places)
	}
}

func TestRehearsedLateCodesOutlastARestartAndEndWithAPurge(t *testing.T) {
	t.Parallel()
	site := e2e.StartWeir(t, sealedOff(t)+"workers: false")
	startRehearsal := func(whole string) string {
		return askAdmin(t, site, "POST", "/api/rehearsals?path=/apply&for=1h&whole="+whole).Field("mark")
	}
	awaitProgress := func(want string) {
		t.Helper()
		testenv.Eventually(t, want, func() bool {
			return strings.Contains(askAdmin(t, site, "GET", rehearsalAPI+"/progress").Text, want)
		})
	}
	post := func(path, body, mark string) e2e.Reply {
		solution := e2e.Get(site.URL+form.SolutionPath, form.RehearsalHeader, mark).Text
		return e2e.Send("POST", site.URL+path, body,
			form.RehearsalHeader, mark, challenge.Header, solution, "Content-Type", "application/json")
	}
	answers := func(person int) string {
		return fmt.Sprintf(`{"national_id": %q, "phone": %q}`, e2e.NationalID(person), e2e.Phone(person))
	}
	whole, light := startRehearsal("true"), startRehearsal("false")
	receipt := post("/apply", answers(1), whole).Want(t, http.StatusAccepted, `"unconfirmed"`).Field("receipt")
	post("/apply", answers(2), light).Want(t, http.StatusAccepted, `"received"`)
	post("/apply?send=code", answers(3), light).Want(t, http.StatusNotFound)
	post("/_weir/forms/housing/find?send=code", answers(3), light).Want(t, http.StatusForbidden)
	e2e.Get(site.URL+receipt).Want(t, http.StatusNotFound)
	awaitProgress(`{"unconfirmed":1,"checking":0}`)

	site.Restart(t)
	worker := site.StartWorker(t)
	var text string
	testenv.Eventually(t, "the worker's sink takes the code", func() bool {
		text = askAdmin(t, site, "GET", rehearsalAPI+"/inbox?after=0").Field("messages.0.text")
		return text != ""
	})
	post(receipt, `{"sms_code": "`+smstest.CodeIn(text)+`"}`, whole).Want(t, http.StatusOK, `"received"`)
	awaitProgress(`{"unconfirmed":0,"checking":0}`)
	e2e.Get(site.URL+receipt, form.RehearsalHeader, whole).Want(t, http.StatusOK, `"accepted"`)

	worker.Kill()
	post("/apply?send=later", answers(4), whole).Want(t, http.StatusAccepted, `"sms":"waiting"`)
	askAdmin(t, site, "DELETE", rehearsalAPI).Want(t, http.StatusOK, `{"purged":3}`)
	db := weir.Must(database.OpenSQLite(t.Context(), filepath.Join(site.Dir, "weir-data", "weir.db")))
	defer db.Close()
	for _, table := range []string{
		"weir_rehearsal_letters", "weir_rehearsal_codes", "weir_rehearsal_inbox", "river_job",
		"weir_letters", "weir_codes", "weir_sms_days",
	} {
		var count int
		if err := db.Reader.QueryRow(`SELECT count(*) FROM ` + table).Scan(&count); err != nil || count != 0 {
			t.Errorf("%s has %d rows: %v", table, count, err)
		}
	}
}
