package admin_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/weir/weir"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/e2e/browser"
	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/testenv"
)

const nationalID = "109990123456789012"

// demo is a real "weir demo", found by what it prints.
type demo struct {
	*testing.T
	link, adminURL, token, url string
}

func startDemo(t *testing.T, people int) demo {
	addr := testenv.FreeAddr(t)
	process := testenv.Start(t, "env", "TMPDIR="+t.TempDir(), e2e.WeirBinary(t), "demo",
		"--listen", addr, "--people", fmt.Sprint(people))
	t.Cleanup(func() {
		process.Signal(syscall.SIGINT)
		if process.Wait() != 0 || strings.Contains(process.Output(), "panicked") {
			t.Errorf("the demo ended badly:\n%s", process.Output())
		}
	})
	process.AwaitPort(t, addr)
	var link []string
	testenv.Eventually(t, "it says where to click", func() bool {
		link = regexp.MustCompile(`(http://\S+)/#token=(\w+)\n`).FindStringSubmatch(process.Output())
		return link != nil
	})
	return demo{t, strings.TrimSpace(link[0]), link[1], link[2], "http://" + addr}
}

func (d demo) call(method, path, body string) e2e.Reply {
	return e2e.Send(method, d.adminURL+path, body, "Authorization", "Bearer "+d.token)
}

func (d demo) awaitCode(phone string) (code string) {
	testenv.Eventually(d, "the code is in the inbox", func() bool {
		text := d.call(http.MethodGet, "/api/demo", "").Get(`inbox.#(to=="` + phone + `").text`).Str
		code = regexp.MustCompile(`\d{6}`).FindString(text)
		return code != ""
	})
	return code
}

// invite returns a way to submit with an invitation, which needs no place in line.
func (d demo) invite(phone, name string) func(query, extra string) e2e.Reply {
	invitation := d.call(http.MethodPost, "/api/rooms/launch/invitations", "").Get("token").Str
	return func(query, extra string) e2e.Reply {
		solution := weir.Must(challenge.Solve([]byte(e2e.Send(http.MethodGet, d.url+"/_weir/challenge", "").Text)))
		body := fmt.Sprintf(`{"national_id": %q, "phone": %q, "wilaya": "16", "full_name": %q%s}`,
			nationalID, phone, name, extra)
		got := e2e.Send(http.MethodPost, d.url+"/apply"+query, body,
			"Content-Type", "application/json", "Weir-Ticket", invitation, challenge.Header, solution)
		if got.StatusCode != http.StatusAccepted {
			d.Fatalf("%d %s", got.StatusCode, got.Text)
		}
		return got
	}
}

func (d demo) register(phone, name string) (reference string) {
	submit := d.invite(phone, name)
	submit("?send=code", "")
	return submit("", fmt.Sprintf(`, "sms_code": %q`, d.awaitCode(phone))).Get("reference").Str
}

// press clicks a button, in the table row that has some text if that is given.
func press(tab *browser.Tab, label, inRow string) {
	tab.Await(fmt.Sprintf(`(window.confirm = () => true) && [...document.querySelectorAll("button")].some((b) =>
		b.textContent === %q && b.checkVisibility() && !b.disabled && !b.ariaDisabled &&
			(b.closest("tr")?.textContent ?? "").includes(%q) && !b.click())`, label, inRow))
}

func show(tab *browser.Tab, page, text string) {
	tab.Click(`nav a[href="#` + page + `"]`)
	tab.AwaitText(text)
}

func TestNewcomerWatchesTheCrowdRegistersAndOperatesInABrowser(t *testing.T) {
	t.Parallel()
	people := 600
	if os.Getenv("WEIR_SCREENSHOTS") != "" {
		people = 1500
	}
	d, chromium := startDemo(t, people), browser.Start(t)
	laptop, phone := chromium.Tab(t, browser.Options{Width: 1280}), chromium.Tab(t, browser.Options{Dark: true})
	phone.Open(d.adminURL)
	phone.Type("#sign-in input", d.token)
	phone.Audit()
	press(phone, "Open the dashboard", "")
	laptop.Open(d.link)

	// With the room paused, the visitor is sure to meet the line.
	show(laptop, "live", "Room: launch")
	press(laptop, "Pause", "")
	laptop.AwaitText("paused")
	visitor := chromium.Tab(t, browser.Options{})
	visitor.Open(d.url + "/apply")
	visitor.Await(`!document.querySelector("[name=national_id]")`)
	// A press this soon after Pause may count as part of a double click, so it is repeated.
	laptop.Await(`![...document.querySelectorAll("button")].some((b) => b.textContent === "Resume" && !b.click())`)
	show(laptop, "demo", "impatient people")
	press(laptop, "Send a crowd", "")

	show(laptop, "clients", "Heaviest clients")
	press(laptop, "Look up", "visitors")
	press(laptop, "Reset", "")
	press(laptop, "Ban", "visitors")
	laptop.AwaitText("everywhere")
	laptop.Screenshot("dashboard-clients")
	press(laptop, "Lift", "")
	laptop.AwaitText("Nobody is banned")

	visitor.Await(`document.documentElement.hasAttribute("data-weir-started") && document.querySelector("#submit")`)
	visitor.Type("[name=national_id]", nationalID)
	visitor.Type("[name=phone]", "0550 12 34 56")
	visitor.Type("[name=full_name]", "<b>First claimant</b>")
	visitor.Eval(`document.querySelector("[name=wilaya]").value = "16"`)
	visitor.Click("#submit")
	visitor.Await(`document.querySelector("[name=sms_code]").offsetParent`)
	visitor.Type("[name=sms_code]", d.awaitCode("+213550123456"))
	visitor.Click("#submit")
	visitor.Await(`/\w{4}-\w{4}-\w{4}/.test(document.body.innerText)`)

	testenv.Eventually(t, "Weir's side has served nine in ten", func() bool {
		return d.call(http.MethodGet, "/api/demo", "").Get("guarded.served").Int() >= int64(people)*9/10
	})
	if bare := d.call(http.MethodGet, "/api/demo", "").Get("bare"); bare.Get("served").Int() > int64(people)/2 {
		t.Errorf("the bare site did not fall: %s", bare.Raw)
	}
	d.register("+213661000000", "Second claimant")
	d.invite("+213662000000", "Still asleep")("?send=later", "")
	for name, tab := range map[string]*browser.Tab{"laptop": laptop, "phone": phone} {
		for _, page := range [][2]string{
			{"demo", "has passed the checks"}, {"live", "A new code waits"}, {"live", "eligibility"},
			{"clients", "Heaviest"}, {"registrations", "<b>First claimant</b>"}, {"audit", "admin lifted the ban on"},
		} {
			show(tab, page[0], page[1])
			tab.Screenshot("dashboard-" + page[0] + "-" + name)
			tab.Audit()
		}
	}

	show(laptop, "demo", "Arrived")
	laptop.Await(`[...document.querySelectorAll(".figures")].filter((f) => f.offsetParent).every((figures) => {
		const [arrived, served, gaveUp, unserved] =
			[...figures.querySelectorAll("dd")].map((dd) => Number(dd.textContent.replaceAll(",", "")))
		return arrived > 0 && unserved >= 0 && arrived === served + gaveUp + unserved
	})`)

	show(laptop, "registrations", "Second claimant")
	press(laptop, "Uphold", "")
	laptop.AwaitText("There is no such claim")
	const idInput = `[...document.querySelectorAll("label")].find((l) => l.textContent.includes("national_id")).control`
	laptop.Eval(fmt.Sprintf("Object.assign(%s, {value: %q}).form.requestSubmit()", idInput, nationalID))
	laptop.AwaitText("claim, dismissed")
	laptop.AwaitText("Still asleep")
	press(laptop, "Let in", "")
	laptop.AwaitText("let in without a code")
	show(laptop, "live", "stricter")
	press(laptop, "Enforce", "stricter")
	laptop.AwaitText("overrides the file")
	laptop.Type("input[placeholder='600/1m']", "77/1m")
	press(laptop, "Set the rate", "")
	testenv.Eventually(t, "the rate has changed", func() bool {
		return int(d.call(http.MethodGet, "/api/rooms/launch", "").Get("admit_per_minute").Float()+0.5) == 77
	})

	// A small night, as the race detector makes it many times slower.
	for name, tab := range map[string]*browser.Tab{"laptop": laptop, "phone": phone} {
		const numbers = `document.querySelector("input[name=room]").form.querySelectorAll("input[type=number]")`
		tab.Eval(`[1500, 2].forEach((value, i) => (` + numbers + `[i].value = value))`)
		show(tab, "simulator", "Assumptions")
		tab.AwaitText("Defences: cdn, queue, idempotency, room, limits")
		tab.Screenshot("dashboard-simulator-" + name)
		tab.Audit()
	}
	laptop.Click("input[name=room]")
	laptop.AwaitText("Defences: cdn, queue, idempotency, limits")
}

func TestOperatorRetriesAFailedJobInABrowser(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	check := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !mended.Load() {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	defer check.Close()
	w := e2e.StartWeir(t, fmt.Sprintf(`forms:
  - name: apply
    challenge: false
    fields: [{name: name, type: text}]
    steps: [{webhook: {url: %q, secret: a-secret-that-is-long-enough}, attempts: 1}]`, check.URL))
	registered := e2e.Send(http.MethodPost, w.URL+"/apply", `{"name": "A"}`, "Content-Type", "application/json")
	receipt := registered.Get("receipt").Str

	tab := browser.Start(t).Tab(t, browser.Options{Width: 1280, Dark: true})
	tab.Open(w.AdminURL + "/#token=" + e2e.AdminToken)
	press(tab, "Show failures", "webhook")
	tab.AwaitText("502")
	tab.Audit()
	mended.Store(true)
	press(tab, "Retry", "502")
	testenv.Eventually(t, "it is accepted", func() bool {
		return e2e.Send(http.MethodGet, w.URL+receipt, "").Get("status").Str == "accepted"
	})
}
