package admin_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/testenv"
)

const limits = `
trusted_proxies: [127.0.0.1]
limits:
  - {name: site, match: /site, rate: 3/30d}
  - {name: keys, match: /keys, key: "header:X-Token", rate: 1000000/s}
  - {name: trial, match: /trial, rate: 0, shadow: true}
`

func startOrigin(t *testing.T) string {
	return "upstream: " + e2e.StartOrigin(t, e2e.AnswerOK) + "\n"
}

func operate(t *testing.T, w *e2e.Weir, call, body string, want int) e2e.Reply {
	t.Helper()
	method, path, _ := strings.Cut(call, " ")
	got := e2e.Send(method, w.AdminURL+path, body, "Authorization", "Bearer "+e2e.AdminToken)
	if got.StatusCode != want {
		t.Fatalf("%s %s: got %d %s, want %d", call, body, got.StatusCode, got.Text, want)
	}
	return got
}

func visit(w *e2e.Weir, path, from, token string) int {
	return e2e.Send(http.MethodGet, w.URL+path, "", "X-Forwarded-For", from, "X-Token", token).StatusCode
}

func awaitVisit(t *testing.T, w *e2e.Weir, path, from, token string, want int) {
	t.Helper()
	testenv.Eventually(t, fmt.Sprintf("%s from %s gets %d", path, from, want), func() bool {
		return visit(w, path, from, token) == want
	})
}

func TestChangesReachEveryNodeSurviveARestartAndAreAudited(t *testing.T) {
	t.Parallel()
	for _, store := range []string{"one node", "redis"} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			const secretKey = "a-secret-api-key-of-some-length"
			config := startOrigin(t) + limits
			var redis *testenv.Redis
			if store == "redis" {
				redis = testenv.StartRedis(t, "--rdbcompression", "no")
				config += fmt.Sprintf("secret: a-secret-for-tests\nredis: {url: %q, timeout: 30s}", redis.URL())
			}
			first := e2e.StartWeir(t, config)
			second := first
			if redis != nil {
				second = e2e.StartWeir(t, config)
			}

			for range 4 {
				visit(second, "/site", "2001:db8::1", "")
			}
			found := operate(t, first, "POST /api/clients/lookup", `{"rule": "site", "client": "2001:db8::2"}`, 200)
			if found.Get("[client,standings.0.allowed,standings.0.remaining]").Raw != `["2001:db8::/56",false,0]` {
				t.Errorf("looked up: %s", found.Text)
			}
			operate(t, first, "POST /api/clients/reset", `{"rule": "site", "client": "2001:db8::2"}`, 200)
			awaitVisit(t, second, "/site", "2001:db8::1", "", 200)

			// The second node sees the traffic, and the first is asked about it.
			var overview e2e.Reply
			testenv.Eventually(t, "the key is among the heaviest", func() bool {
				visit(second, "/keys", "192.0.2.1", secretKey)
				overview = operate(t, first, "GET /api/overview", "", 200)
				return overview.Get(`heavy.#(rule=="keys")`).Exists()
			})
			nodes := overview.Get("nodes.#").Int()
			if (nodes == 2) != (redis != nil) || overview.Get(`rules.#(name=="site").over`).Int() != 1 ||
				!strings.Contains(overview.Text, "limit_decisions_total:keys:passed") {
				t.Errorf("%.3000s", overview.Text)
			}
			handle := overview.Get(`heavy.#(rule=="keys").handle`).Raw
			keyBan := operate(t, first, "POST /api/bans", fmt.Sprintf(`{"rule": "keys", "handle": %s}`, handle), 200)
			operate(t, first, "POST /api/bans", `{"client": "198.51.100.0/24", "for": "7d"}`, 200)
			operate(t, first, "POST /api/bans", `{"client": "203.0.113.9", "for": "1s"}`, 200)
			operate(t, first, "PUT /api/rules/trial/mode", `{"shadow": false}`, 200)
			awaitVisit(t, second, "/trial", "192.0.2.1", "", 429)
			awaitVisit(t, second, "/", "203.0.113.9", "", 200)

			second.Restart(t)
			second.Reload(t, config)
			got := [4]int{
				visit(second, "/trial", "192.0.2.1", ""),
				visit(second, "/", "198.51.100.7", ""),
				visit(second, "/keys", "192.0.2.1", secretKey),
				visit(second, "/keys", "192.0.2.1", "another"),
			}
			if got != [4]int{429, 403, 403, 200} {
				t.Errorf("after a restart and a reload: %v", got)
			}
			operate(t, second, "DELETE /api/bans/"+keyBan.Get("id").Str, "", 200)
			awaitVisit(t, first, "/keys", "192.0.2.1", secretKey, 200)

			audit := operate(t, second, "GET /api/audit", "", 200)
			modeChange := audit.Get("1.[call,sentence]").Raw
			const want = `["PUT /api/rules/trial/mode","admin switched the rule trial to enforcing."]`
			if audit.Get("#").Int() != 7 || modeChange != want {
				t.Errorf("the audit log: %s", audit.Text)
			}
			stored, _ := os.ReadFile(filepath.Join(first.Dir, "weir-data", "bans.v1.json"))
			if redis != nil {
				dump := filepath.Join(t.TempDir(), "dump.rdb")
				redis.CLI("CONFIG", "SET", "repl-diskless-sync-delay", "0")
				redis.CLI("--rdb", dump)
				if stored = weir.Must(os.ReadFile(dump)); strings.Contains(string(stored), "198.51.100") {
					t.Error("an address is readable in Redis")
				}
			}
			if len(stored) == 0 || strings.Contains(string(stored)+audit.Text+overview.Text+first.Output(), secretKey) {
				t.Error("nothing was stored, or the key has leaked")
			}
		})
	}
}

func TestMistakesAreExplained(t *testing.T) {
	t.Parallel()
	w := e2e.StartWeir(t, startOrigin(t)+limits)
	for _, c := range []struct {
		call, body string
		status     int
		detail     string
	}{
		{"POST /api/bans", `{"client": "0.0.0.0/0"}`, 400, "no wider than /8"},
		{"POST /api/bans", `{"client": "192.0.2.1", "for": "ever"}`, 400, "a second to a year"},
		{"POST /api/bans", `{"address": "192.0.2.1"}`, 400, `unknown field "address"`},
		{"POST /api/clients/lookup", `{"rule": "site", "client": "someone"}`, 400, "counts by ip"},
		{"POST /api/clients/reset", `{"rule": "keys", "handle": "AAAA"}`, 400, "handle"},
		{"PUT /api/rules/none/mode", `{"shadow": true}`, 404, "no rule"},
		{"PUT /api/rules/site/mode", `{}`, 400, "shadow"},
		{"DELETE /api/bans/none", "", 404, "no such ban"},
	} {
		if got := operate(t, w, c.call, c.body, c.status).Get("detail").Str; !strings.Contains(got, c.detail) {
			t.Errorf("%s %s: %q", c.call, c.body, got)
		}
	}
}

func TestTokenIsGeneratedAndOtherSitesAreRefused(t *testing.T) {
	t.Parallel()
	dir, public, private := t.TempDir(), testenv.FreeAddr(t), testenv.FreeAddr(t)
	settings := fmt.Sprintf("listen: %s\nadmin: {listen: %q}\n%s%s", public, private, startOrigin(t), limits)
	config := testenv.WriteFile(t, dir, "weir.yaml", settings)
	process := testenv.Start(t, e2e.WeirBinary(t), "serve", "-c", config)
	process.AwaitPort(t, private)
	token := strings.TrimSpace(string(weir.Must(os.ReadFile(filepath.Join(dir, "weir-data", "admin-token")))))
	ban := func(addr string, headers ...string) int {
		return e2e.Send(http.MethodPost, "http://"+addr+"/api/bans", `{"client": "192.0.2.1"}`, headers...).StatusCode
	}
	got := [4]int{
		ban(private), ban(private, "Cookie", "token="+token),
		ban(private, "Authorization", "Bearer "+token, "Sec-Fetch-Site", "cross-site"),
		ban(private, "Authorization", "Bearer "+token, "Origin", "https://other.invalid"),
	}
	ban(public, "Authorization", "Bearer "+token)
	overview := e2e.Send(http.MethodGet, "http://"+private+"/api/overview", "", "Authorization", "Bearer "+token)
	if got != [4]int{401, 401, 403, 403} || overview.Get("bans").Raw != "[]" || strings.Contains(process.Output(), token) {
		t.Errorf("statuses %v, overview %s", got, overview.Text)
	}
}

func TestNoOtherOriginMayReadAnError(t *testing.T) {
	t.Parallel()
	w := e2e.StartWeir(t, startOrigin(t)+limits+"cors_origins: [https://app.example.org]")
	const origin, allowed = "https://app.example.org", "Access-Control-Allow-Origin"
	for _, c := range []struct {
		path, token string
		status      int
	}{
		{"/api/overview", "wrong", 401},
		{"/api/overview?after=soon", e2e.AdminToken, 400},
		{"/api/nothing", e2e.AdminToken, 404},
	} {
		got := e2e.Send(http.MethodGet, w.AdminURL+c.path, "", "Origin", origin, "Authorization", "Bearer "+c.token)
		if got.StatusCode != c.status || got.Header.Get(allowed) != "" {
			t.Errorf("%s: %d with %v", c.path, got.StatusCode, got.Header)
		}
	}
	if got := e2e.Send(http.MethodGet, w.URL+"/_weir/nothing", "", "Origin", origin); got.Header.Get(allowed) != origin {
		t.Errorf("an error of the public listener has %v", got.Header)
	}
}

func TestABotThatHammersOnlyARoomIsListedAndCanBeBanned(t *testing.T) {
	t.Parallel()
	w := e2e.StartWeir(t, startOrigin(t)+"trusted_proxies: [127.0.0.1]\nrooms: [{name: sale, match: /sale, admit: 0}]")
	const bot = "203.0.113.7"
	var overview e2e.Reply
	testenv.Eventually(t, "the bot is among the heaviest", func() bool {
		visit(w, "/sale", bot, "")
		overview = operate(t, w, "GET /api/overview", "", 200)
		return overview.Get("heavy.#").Int() > 0
	})
	if got := overview.Get("heavy.#.[rule,client]").Raw; got != `[["_weir","`+bot+`"]]` {
		t.Errorf("the heaviest are %s", got)
	}
	ban := fmt.Sprintf(`{"rule": "_weir", "handle": %s}`, overview.Get("heavy.0.handle").Raw)
	operate(t, w, "POST /api/bans", ban, 200)
	awaitVisit(t, w, "/sale", bot, "", 403)
}
