package keys_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/weir/weir"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/testenv"
)

const limits = `
limits:
  - {name: api, key: api-key, rate: {free: 3/30d, pro: 1000/30d}, costs: [{match: /report, cost: 10}]}
`

func tellAccount(w http.ResponseWriter, r *http.Request) {
	fmt.Fprintf(w, "%s on %s", r.Header.Get("Weir-Account"), r.Header.Get("Weir-Plan"))
}

func callAdmin(w *e2e.Weir, method, path, body string) e2e.Reply {
	return e2e.Send(method, w.AdminURL+path, body, "Authorization", "Bearer "+e2e.AdminToken)
}

func get(w *e2e.Weir, path, key string) e2e.Reply { return e2e.Get(w.URL+path, "X-API-Key", key) }

// command runs weir on a node's configuration, and returns its standard output.
func command(t *testing.T, w *e2e.Weir, args ...string) string {
	t.Helper()
	cmd := exec.Command(e2e.WeirBinary(t), append(args, "-c", w.ConfigPath())...)
	var errors strings.Builder
	cmd.Stderr = &errors
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("weir %v: %v\n%s", args, err, errors.String())
	}
	return strings.TrimSpace(string(output))
}

func stopAndStart(t *testing.T, w *e2e.Weir) {
	w.Signal(syscall.SIGTERM)
	w.Wait()
	w.Restart(t)
	w.AwaitPort(t, w.Addr)
}

// exported adds up the days, in case a test runs over midnight.
func exported(w *e2e.Weir, account, field string) (total int64) {
	from := "?from=" + time.Now().UTC().AddDate(0, 0, -1).Format(time.DateOnly)
	export := callAdmin(w, http.MethodGet, "/api/usage"+from+"&account="+account, "")
	for _, amount := range export.Get("usage.#." + field).Array() {
		total += amount.Int()
	}
	return total
}

func TestKeysOnOneNode(t *testing.T) {
	t.Parallel()
	upstream := "upstream: " + e2e.StartOrigin(t, tellAccount)
	w := e2e.StartWeir(t, upstream)
	callAdmin(w, http.MethodPost, "/api/keys", `{"account": "acme"}`).Want(t, http.StatusNotFound, "add api_keys")
	testenv.WriteFile(t, w.Dir, "keys.csv", "key,plan\nfrom-the-file,pro\n")
	e2e.Equal(t, "the reload", w.Reload(t, upstream+limits+"api_keys: {required: true, file: keys.csv}"), true)

	first := callAdmin(w, http.MethodPost, "/api/keys", `{"account": "acme", "plan": "free"}`).Want(t, http.StatusCreated)
	second := command(t, w, "keys", "issue", "acme", "--label", "staging", "--expires", "90d")
	forging := e2e.Get(w.URL, "X-API-Key", first.Field("key"), "Weir-Account", "other", "Weir-Plan", "pro")
	forging.Want(t, http.StatusOK, "acme on free")
	left := get(w, "/_weir/usage", second).Want(t, http.StatusOK, `"account":"acme"`)
	e2e.Equal(t, "what the other key has left", left.Field("limits.0.remaining"), "2")
	e2e.Equal(t, "a shared allowance", e2e.Statuses(3, func() e2e.Reply { return get(w, "/", second) }), "200 200 429")
	get(w, "/", "from-the-file").Want(t, http.StatusOK, "on pro")
	get(w, "/_weir/usage", "from-the-file").Want(t, http.StatusOK, `"remaining":999`)
	for _, path := range []string{"/", "/_weir/usage"} {
		get(w, path, "weir_MADEUP").Want(t, http.StatusUnauthorized)
	}

	e2e.Contains(t, command(t, w, "keys", "account", "acme", "--plan", "pro", "--rate", "api=500/1h"), "pro", "500/1h")
	get(w, "/report", second).Want(t, http.StatusOK, "acme on pro")
	get(w, "/_weir/usage", second).Want(t, http.StatusOK, `"limit":500`)
	e2e.Contains(t, command(t, w, "explain", "GET", "/", "-H", "X-API-Key: "+second), "acme", "500/1h")
	command(t, w, "keys", "revoke", first.Field("key"))

	// All that follows runs on a restored backup.
	w.Signal(syscall.SIGTERM)
	w.Wait()
	backup := filepath.Join(w.Dir, "backup.db")
	command(t, w, "backup", "--out", backup)
	_ = os.RemoveAll(filepath.Join(w.Dir, "weir-data"))
	command(t, w, "restore", backup)
	w.Restart(t)
	w.AwaitPort(t, w.Addr)
	get(w, "/", first.Field("key")).Want(t, http.StatusUnauthorized, "revoked")
	e2e.Equal(t, "refusals", w.Metric(t, `weir_key_failures_total{reason="revoked"}`), 1)
	e2e.Contains(t, command(t, w, "explain", "GET", "/", "-H", "X-API-Key: "+first.Field("key")), "revoked")
	command(t, w, "keys", "account", "acme", "--unlimited")
	get(w, "/_weir/usage", second).Want(t, http.StatusOK, `"unlimited":true`)
	get(w, "/", second).Want(t, http.StatusOK)
	testenv.Eventually(t, "the last request has ended", func() bool { return exported(w, "acme", "requests") == 5 })
	e2e.Equal(t, "the cost", exported(w, "acme", "spent.api"), 14)
	e2e.Contains(t, command(t, w, "keys", "usage"), "day,account,requests,spent:api\n", ",acme,")

	listed, audit := command(t, w, "keys", "list", "acme"), callAdmin(w, http.MethodGet, "/api/audit", "").Text
	e2e.Contains(t, listed, first.Field("id"), "revoked", "active", "staging")
	e2e.Contains(t, audit, "revoked a key", first.Field("id"))
	if shown := listed + audit + w.Output(); strings.Contains(shown, second) || strings.Contains(shown, first.Field("key")) {
		t.Errorf("a key is shown again in:\n%s", shown)
	}
}

func TestUsageKeepsEveryDigitOfAnAccountsName(t *testing.T) {
	t.Parallel()
	w := e2e.StartWeir(t, "upstream: "+e2e.StartOrigin(t, tellAccount)+limits+"api_keys: {required: true}")
	yesterday := time.Now().UTC().AddDate(0, 0, -1).Format(time.DateOnly)
	cells := map[string]string{"007": ",'007,", "109901234567890123": ",'109901234567890123,", "42": ",42,"}
	for account, cell := range cells {
		get(w, "/", command(t, w, "keys", "issue", account, "--plan", "free")).Want(t, http.StatusOK)
		testenv.Eventually(t, "the request has ended", func() bool { return exported(w, account, "requests") == 1 })
		e2e.Contains(t, command(t, w, "keys", "usage", account, "--from", yesterday), cell)
	}
}

func TestKeysOnAFleet(t *testing.T) {
	t.Parallel()
	var served atomic.Int64
	origin := e2e.StartOrigin(t, func(http.ResponseWriter, *http.Request) { served.Add(1) })
	redis := testenv.StartRedis(t)
	config := "upstream: " + origin + limits +
		"api_keys: {required: true}\nsecret: a-secret-for-tests\nredis: {timeout: 30s, url: " + redis.URL() + "}"
	a, b := e2e.StartWeir(t, config), e2e.StartWeir(t, config)
	issue := func() e2e.Reply {
		return callAdmin(a, http.MethodPost, "/api/keys", `{"account": "acme", "plan": "pro"}`).Want(t, http.StatusCreated)
	}
	revoked, kept := issue(), issue().Field("key")
	await := func(w *e2e.Weir, key string, status int) {
		t.Helper()
		testenv.Eventually(t, "a node answers", func() bool { return get(w, "/_weir/usage", key).StatusCode == status })
	}
	await(b, kept, http.StatusOK)
	callAdmin(b, http.MethodDelete, "/api/keys/"+revoked.Field("id"), "").Want(t, http.StatusOK)
	await(a, revoked.Field("key"), http.StatusUnauthorized)
	crowd := func() {
		var people sync.WaitGroup
		for _, w := range []*e2e.Weir{a, b, a, b} {
			people.Go(func() {
				statuses := e2e.Statuses(10, func() e2e.Reply { return get(w, "/", kept) })
				e2e.Equal(t, "the requests that passed", strings.Count(statuses, "200"), 10)
			})
		}
		people.Wait()
	}
	crowd()

	redis.Kill()
	crowd()
	stopAndStart(t, b)
	crowd()
	get(b, "/", revoked.Field("key")).Want(t, http.StatusUnauthorized)
	callAdmin(a, http.MethodGet, "/api/usage", "").Want(t, http.StatusServiceUnavailable)

	redis.Restart(t)
	newcomer := e2e.StartWeir(t, config)
	await(newcomer, kept, http.StatusOK)
	get(newcomer, "/", revoked.Field("key")).Want(t, http.StatusUnauthorized, "revoked")
	testenv.Eventually(t, "the export equals the upstream's count", func() bool {
		return exported(newcomer, "acme", "requests") == served.Load()
	})
}

func TestStreamsThatAShutdownCutsAreCounted(t *testing.T) {
	t.Parallel()
	w := e2e.StartGateway(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/socket" {
			_, _, _ = weir.Must(websocket.Accept(w, r, nil)).Read(r.Context())
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}, limits+"api_keys: {required: true}\nserver: {shutdown_timeout: 100ms}")
	key := callAdmin(w, http.MethodPost, "/api/keys", `{"account": "acme", "plan": "pro"}`).Field("key")
	header := http.Header{"X-Api-Key": {key}}
	for range 20 {
		socket, _, err := websocket.Dial(t.Context(), w.URL+"/socket", &websocket.DialOptions{HTTPHeader: header})
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = socket.CloseNow() }()
		request := weir.Must(http.NewRequest(http.MethodGet, w.URL+"/events", nil))
		request.Header = header
		defer weir.Must(http.DefaultClient.Do(request)).Body.Close()
	}
	stopAndStart(t, w)
	e2e.Equal(t, "the requests", exported(w, "acme", "requests"), 40)
}
