package admin_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/weir/weir/e2e"
	"github.com/weir/weir/e2e/browser"
	"github.com/weir/weir/internal/testenv"
)

// fill sets the shown control that has a label.
func fill(tab *browser.Tab, label, value string) {
	tab.Await(fmt.Sprintf(`[...document.querySelectorAll("label")].some((l) =>
		l.offsetParent && l.firstChild.textContent === %q && (l.control.value = %q) === l.control.value)`, label, value))
}

func TestClientsAndBansAreShownAsTheyAreInABrowser(t *testing.T) {
	t.Parallel()
	common := startOrigin(t) + limits
	w := e2e.StartWeir(t, common+`  - {name: real, match: /real, key: "header:X-Real-IP", rate: 2/30d}
allow: [192.0.2.200/32]`)
	tab := browser.Start(t).Tab(t, browser.Options{Width: 1280})
	tab.Open(w.AdminURL + "/#token=" + e2e.AdminToken)
	show(tab, "clients", "Nobody is banned")
	lookUp := func(rule, client, want string) {
		t.Helper()
		fill(tab, "Rule", rule)
		fill(tab, "Address or key", client)
		tab.Await(`!document.querySelector("[aria-disabled]")`)
		tab.Eval(`document.querySelector(".page:not([hidden]) form").requestSubmit()`)
		tab.AwaitText(want)
	}
	ban := func(client, length, want string) {
		t.Helper()
		fill(tab, "New bans last", length)
		fill(tab, "Address or range", client)
		tab.Await(`!document.querySelector("[aria-disabled]")`)
		tab.Eval(`document.querySelector("[placeholder='198.51.100.0/24']").form.requestSubmit()`)
		tab.AwaitText(want)
	}
	lookUp("trial", "192.0.2.1", "the rule is in shadow")
	lookUp("site", "192.0.2.200", "on the allow list")

	byHeader := func() e2e.Reply { return e2e.Get(w.URL+"/real", "X-Real-IP", "203.0.113.5") }
	if got := e2e.Statuses(3, byHeader); got != "200 200 429" {
		t.Fatal(got)
	}
	lookUp("real", "203.0.113.5", "0 of 2")
	tab.Eval(`[...document.querySelectorAll("button")].find((b) => b.textContent === "Reset").focus()`)
	press(tab, "Reset", "")
	tab.AwaitText("has a full allowance again")
	if focused := tab.Eval("document.activeElement.textContent"); focused != "Reset" {
		t.Errorf("the focus has gone to %.40q", focused)
	}
	byHeader().Want(t, http.StatusOK)
	operate(t, w, "POST /api/bans", `{"rule": "real", "client": "203.0.113.5"}`, 200)
	byHeader().Want(t, http.StatusForbidden)
	lookUp("real", "203.0.113.5", `as "203.0.113.5", until`)

	tab.Eval(`window.confirm = (question) => void document.querySelector(".page:not([hidden]) h2").append(question)`)
	ban("10.0.0.0/8", "1h", "16,777,216 addresses")
	tab.Eval(`window.confirm = () => true`)
	ban("198.51.100.0/24", "7d", "is banned for 7d")
	ban("198.51.100.0/24", "10m", "already has a longer ban")
	ban("198.51.100.7", "1h", "is banned for 1h")
	if bans := operate(t, w, "GET /api/overview", "", 200).Get("bans.#.client").Raw; bans !=
		`["\"203.0.113.5\"","198.51.100.7","198.51.100.0/24"]` {
		t.Errorf("by their ends, the bans are %s", bans)
	}
	press(tab, "Lift", "198.51.100.7")
	tab.AwaitText("is lifted, but it is still banned as 198.51.100.0/24")
	lookUp("site", "198.51.100.9", "as 198.51.100.0/24, until")

	testenv.Eventually(t, "a client that meets no rule is among the heaviest", func() bool {
		visit(w, "/no-rule", "192.0.2.77", "")
		return tab.Eval(`/192.0.2.77\s+all requests/.test(document.body.innerText)`) == "true"
	})
	tab.Screenshot("dashboard-client-banned")
	w.Reload(t, common)
	tab.Await(`!document.querySelector("select[required] [value=real]")`)
	show(tab, "audit", "admin lifted the ban on 198.51.100.7.")
	tab.Screenshot("dashboard-audit-sentences")
	tab.Audit()
}

func TestAQuietFleetSaysThatRedisHasGoneInABrowser(t *testing.T) {
	t.Parallel()
	redis := testenv.StartRedis(t)
	config := startOrigin(t) + limits + "secret: a-secret-for-tests\nredis: " + redis.URL()
	w := e2e.StartWeir(t, config)
	e2e.StartWeir(t, config)
	tab := browser.Start(t).Tab(t, browser.Options{Width: 1280})
	tab.Open(w.AdminURL + "/#token=" + addStaff(t, w, "night", "operator"))
	tab.AwaitText("2 nodes")

	redis.Kill()
	tab.AwaitText("Redis down")
	tab.AwaitText("unknown without Redis")
	tab.Screenshot("dashboard-without-redis")
	if up := w.Metric(t, "weir_redis_up"); up != 0 {
		t.Errorf("weir_redis_up is %v", up)
	}
	show(tab, "audit", "a call to Redis failed")
	if tab.Eval(`document.body.innerText.includes("no such entry")`) != "false" {
		t.Error("the audit log is said to be empty")
	}
	operate(t, w, "POST /api/bans", `{"client": "192.0.2.1"}`, 503)

	redis.Restart(t)
	testenv.Eventually(t, "the call made in the outage is recorded", func() bool {
		audit := e2e.Get(w.AdminURL+"/api/audit", "Authorization", "Bearer "+e2e.AdminToken)
		return audit.Field("0.sentence") == "admin tried to ban 192.0.2.1 for 1h."
	})
}
