package admin_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/e2e/browser"
	"github.com/weir/weir/internal/testenv"
)

const oneForm = `
forms:
  - {name: apply, challenge: false, unique: id, proof: [id], fields: [{name: id, type: digits}]}
`

func command(t *testing.T, w *e2e.Weir, args ...string) string {
	t.Helper()
	output, err := exec.Command(e2e.WeirBinary(t), append(args, "-c", w.ConfigPath())...).CombinedOutput()
	if err != nil {
		t.Fatalf("weir %s: %v\n%s", args, err, output)
	}
	return string(output)
}

func addStaff(t *testing.T, w *e2e.Weir, name, role string) (token string) {
	words := strings.Fields(command(t, w, "staff", "add", name, "--role", role))
	return words[len(words)-1]
}

func TestAccountsWorkAndAreRevokedOnEveryNode(t *testing.T) {
	t.Parallel()
	for _, store := range []string{"one node", "redis"} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			config := startOrigin(t) + limits
			if store == "redis" {
				config += "secret: a-secret-for-tests\nredis: {timeout: 30s, url: " + testenv.StartRedis(t).URL() + "}"
			}
			first := e2e.NewWeir(t, config)
			token := addStaff(t, first, "Desk 1", "helpdesk")
			first.Restart(t)
			second := first
			if store == "redis" {
				second = e2e.StartWeir(t, config)
			}
			get := func(path string) e2e.Reply { return e2e.Get(second.AdminURL+path, "Authorization", "Bearer "+token) }
			get("/api/me").Want(t, 200, `"Desk 1"`, `"helpdesk"`)
			get("/debug/pprof/profile").Want(t, 403, "operator")
			operate(t, second, "POST /api/bans", `{"client": "198.51.100.7"}`, 200)
			if bans := get("/api/overview").Want(t, 200).Get("bans").Raw; bans != "[]" {
				t.Errorf("the help desk sees the bans %s", bans)
			}
			listed := command(t, first, "staff", "list")
			e2e.Contains(t, listed, "Desk 1", "helpdesk")
			stored, _ := os.ReadFile(filepath.Join(first.Dir, "weir-data", "staff.v1.json"))

			command(t, first, "staff", "revoke", "desk 1")
			get("/api/me").Want(t, 401)
			audit := operate(t, second, "GET /api/audit", "", 200).Text
			e2e.Contains(t, audit, "added the account Desk 1, as helpdesk.", "revoked the account Desk 1.")
			if strings.Contains(listed+string(stored)+audit+second.Output(), token) {
				t.Error("the token is kept or shown")
			}
		})
	}
}

func TestStaffAndBansOutlastAnEmptiedRedisAndARestart(t *testing.T) {
	t.Parallel()
	redis := testenv.StartRedis(t)
	config := startOrigin(t) + limits + "secret: a-secret-for-tests\nredis: " + redis.URL()
	w := e2e.StartWeir(t, config)
	operate(t, w, "POST /api/bans", `{"client": "198.51.100.7"}`, 200)
	kept, revoked := addStaff(t, w, "kept", "viewer"), addStaff(t, w, "revoked", "viewer")
	operate(t, w, "DELETE /api/staff/revoked", "", 200)
	w.Kill()
	redis.CLI("FLUSHALL")
	w.Restart(t)

	newcomer := e2e.StartWeir(t, config)
	me := func(token string) e2e.Reply {
		return e2e.Get(newcomer.AdminURL+"/api/me", "Authorization", "Bearer "+token)
	}
	testenv.Eventually(t, "the account is back", func() bool { return me(kept).StatusCode == http.StatusOK })
	me(revoked).Want(t, http.StatusUnauthorized)
	awaitVisit(t, newcomer, "/", "198.51.100.7", "", http.StatusForbidden)
}

func TestTheAuditLogNamesWhoAndWhichButNothingTyped(t *testing.T) {
	t.Parallel()
	w := e2e.StartWeir(t, oneForm)
	const id = "109990123456" // which is also a well-formed reference
	reference := e2e.Send(http.MethodPost, w.URL+"/apply", `{"id": "`+id+`"}`, "Content-Type", "application/json").
		Want(t, http.StatusAccepted).Field("reference")
	token := addStaff(t, w, "desk", "helpdesk")
	ask := func(method, path, body string) e2e.Reply {
		return e2e.Send(method, w.AdminURL+"/api/forms/"+path, body, "Authorization", "Bearer "+token)
	}
	ask(http.MethodGet, "apply/registrations/"+id, "").Want(t, 404)
	ask(http.MethodGet, id+"/registrations/"+id, "").Want(t, 404)
	ask(http.MethodDelete, "apply/registrations/"+id, "").Want(t, 403)
	ask(http.MethodGet, "apply/registrations/"+reference, "").Want(t, 200)
	ask(http.MethodPost, "apply/person/lookup", `{"id": "`+id+`"}`).Want(t, 200)
	command(t, w, "export", "apply")

	found := operate(t, w, "GET /api/audit?search="+reference, "", 200).Get("#.[who,references]").Raw
	if entry := `["desk",["` + reference + `"]]`; found != "["+entry+","+entry+"]" {
		t.Errorf("the entries on the registration are %s", found)
	}
	stored := string(weir.Must(os.ReadFile(filepath.Join(w.Dir, "weir-data", "audit.v1.jsonl"))))
	e2e.Contains(t, stored, "desk tried to ", "exported the registrations of apply (rows: 1).")
	if strings.Contains(stored, id) {
		t.Errorf("the ID is in the log:%s", stored)
	}
}

func TestTheAdminListenerHasTLSThatCommandsTrust(t *testing.T) {
	t.Parallel()
	w := e2e.NewWeir(t, "")
	certificate := testenv.WriteCertificate(t, w.Dir, "admin")
	settings := "listen: %s\nadmin: {listen: %q, token: %s, tls: {cert: site.crt, key: site.key}}"
	testenv.WriteFile(t, w.Dir, "weir.yaml", fmt.Sprintf(settings, w.Addr, w.AdminAddr, e2e.AdminToken)+oneForm)
	w.Restart(t)
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: certificate.Config, DisableKeepAlives: true}}
	bearer := []string{"Authorization", "Bearer " + e2e.AdminToken}
	e2e.SendBy(client, http.MethodGet, "https://"+w.AdminAddr+"/api/me", "", bearer...).Want(t, 200, "operator")
	if plain := e2e.Get(w.AdminURL+"/api/me", bearer...); plain.StatusCode == http.StatusOK {
		t.Error("plain HTTP is served too")
	}
	e2e.Contains(t, command(t, w, "rehearse", w.URL+"/apply", "--purge"), "purged: 0")
}

func TestEachPersonSignsInToWhatTheirRoleAllowsInABrowser(t *testing.T) {
	t.Parallel()
	w := e2e.StartWeir(t, startOrigin(t)+limits+oneForm+"rooms: [{name: sale, match: /sale, admit: 1/s}]")
	tab := browser.Start(t).Tab(t, browser.Options{Width: 1280})
	signIn := func(token string) {
		tab.Await(`document.querySelector("#sign-in").offsetParent`)
		const input = `document.querySelector("[name=token]")`
		tab.Eval(fmt.Sprintf(`Object.assign(%s, {value: %q}).form.requestSubmit()`, input, token))
	}
	wantTabs := func(want string) {
		t.Helper()
		tab.AwaitText("Room: sale")
		if got := tab.Eval(`[...document.querySelectorAll("nav a")].map((a) => a.textContent)`); got != want {
			t.Errorf("the tabs are %s, want %s", got, want)
		}
	}
	tab.Open(w.AdminURL + "/#token=ab%cd")
	tab.AwaitText("That token is not right")
	tab.Eval(`document.querySelector("#sign-in-notice").textContent = ""`)
	signIn("رمز")
	tab.AwaitText("That token is not right")
	tab.Screenshot("dashboard-sign-in")
	signIn("“" + e2e.AdminToken + "”\u200e")
	wantTabs("Live,Clients,Registrations,Simulator,Staff,Audit")

	show(tab, "staff", "There are no accounts")
	tab.Type("[name=staff-name]", "مكتب 1")
	press(tab, "Add", "")
	viewer := tab.Text("p[role=status] code")
	tab.AwaitText("Revoke")
	tab.Screenshot("dashboard-staff")
	tab.Audit()
	show(tab, "live", "Room: sale")
	held := tab.Eval(`Object.values(sessionStorage).join()`)
	e2e.Get(w.AdminURL+"/api/me", "Authorization", "Bearer "+held).Want(t, http.StatusOK, "admin")
	press(tab, "Sign out", "")
	tab.AwaitText("You have signed out")
	e2e.Get(w.AdminURL+"/api/me", "Authorization", "Bearer "+held).Want(t, http.StatusUnauthorized)
	if left := tab.Eval(`(sessionStorage.session ?? "") + document.querySelectorAll(".page").length`); left != "0" {
		t.Errorf("after signing out, the tab holds %q", left)
	}

	signIn(viewer)
	wantTabs("Live,Registrations,Simulator")
	tab.AwaitText("Claims to decide")
	const offered = `[...document.querySelectorAll("button")].filter((b) => b.offsetParent).map((b) => b.textContent)`
	if got := tab.Eval(offered) + tab.Text("#trouble"); got != "Sign out" {
		t.Errorf("a viewer is offered %s", got)
	}
	tab.Screenshot("dashboard-viewer")
	const shownInputs = `[...document.querySelectorAll("input")].filter((input) => input.offsetParent).length`
	show(tab, "registrations", "apply")
	if tab.Eval(shownInputs) != "0" {
		t.Error("a viewer is offered a search")
	}
	command(t, w, "staff", "revoke", "مكتب 1")
	tab.AwaitText("Your token has been revoked")
	signIn(addStaff(t, w, "desk", "helpdesk"))
	show(tab, "registrations", "apply")
	tab.Await(shownInputs)
	e2e.Contains(t, operate(t, w, "GET /api/audit", "", 200).Text, "admin signed out.", "desk signed in.")
}
