package rules

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/storetest"
)

// issuedKeys gives each account the keys NAME-1 and NAME-2.
type issuedKeys struct {
	accounts []*Account
	used     map[string]int64
}

func (k *issuedKeys) Find(digest [sha256.Size]byte, _ *stage.Request) (*Account, KeyState) {
	is := func(key string) bool { return digest == sha256.Sum256([]byte(key)) }
	for _, account := range k.accounts {
		if is(account.Name+"-1") || is(account.Name+"-2") {
			return account, KeyValid
		}
	}
	for _, state := range []KeyState{KeyRevoked, KeyExpired, KeyUnsure} {
		if is(state.String()) {
			return nil, state
		}
	}
	return nil, KeyUnknown
}

func (k *issuedKeys) Named(name string) *Account {
	account, _ := k.Find(sha256.Sum256([]byte(name+"-1")), nil)
	return account
}

func (k *issuedKeys) Used(account *Account, rule string, amount int64) {
	k.used[account.Name+"/"+rule] += amount
}

type keyedAPI struct {
	*testing.T
	*Engine
	issued *issuedKeys
	handed stage.Handed
}

func newKeyedAPI(t *testing.T, edit func(*Config)) *keyedAPI {
	issued := &issuedKeys{used: map[string]int64{}, accounts: []*Account{
		{Name: "small"},
		{Name: "big", Plan: "paid"},
		{Name: "own", Rates: map[string]weir.Rate{"api": {Count: 3, Period: time.Hour}}},
		{Name: "staff", Unlimited: true},
	}}
	listed := &APIKeys{}
	for _, key := range []string{"listed", "revoked"} {
		if err := listed.Add(key, "paid"); err != nil {
			t.Fatal(err)
		}
	}
	keys := &KeyOptions{Header: "K", Listed: listed, Issued: issued, Required: true}
	config := Config{
		Keys:  keys,
		Store: weir.NewMemory(weir.MemoryOptions{Clock: new(storetest.Clock).Now}),
		Rules: []Rule{{
			Name: "api", Match: Match{Paths: []string{"/api/*"}}, Key: ByAccount(keys), CostHeader: "X-Cost",
			Plans:      map[string]weir.Limit{"free": weir.PerHour(2), "paid": weir.PerHour(4)},
			Priorities: map[string]int{"paid": 5},
			Exempt:     []Match{{Paths: []string{"/api/docs"}}},
		}},
	}
	if edit != nil {
		edit(&config)
	}
	return &keyedAPI{T: t, Engine: weir.Must(New(config)), issued: issued}
}

func keyedRequest(path, key string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, path, nil)
	if key != "" {
		r.Header.Set("K", key)
	}
	return r
}

// send reaches an upstream that reports the query's cost, or that is not reached after all.
func (a *keyedAPI) send(r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	note := stage.Func(func(r *stage.Request, _ *stage.Outcome) { a.handed = r.Handed })
	stage.Handler(stage.NewSequence(a.Engine, note), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("unsent") {
			stage.Refund(w)
		}
		w.Header()["X-Cost"] = r.URL.Query()["cost"]
		fmt.Fprint(w, "secret")
	})).ServeHTTP(w, r)
	return w
}

// expect sends the keys in turn, and compares the statuses.
func (a *keyedAPI) expect(want, path string, keys ...string) {
	a.Helper()
	var got []string
	for i := range strings.Fields(want) {
		got = append(got, strconv.Itoa(a.send(keyedRequest(path, keys[i%len(keys)])).Code))
	}
	if strings.Join(got, " ") != want {
		a.Errorf("%s with %q: got %v, want %s", path, keys, got, want)
	}
}

func TestKeysShareTheirAccountsAllowance(t *testing.T) {
	a := newKeyedAPI(t, nil)
	a.expect("200 200 429 429", "/api/x", "small-1", "Bearer small-2")
	a.expect("200 200 200 200 429", "/api/x", "big-1", "big-2")
	a.expect("200 200 200 429", "/api/x", "own-1", "own-2")
	a.expect("200 200 200 200 200", "/api/x", "staff-1")
	a.expect("200 200 200 200 429", "/api/x", "listed")

	a.issued.accounts[0] = &Account{Name: "small", Rates: map[string]weir.Rate{"api": {Count: 3, Period: time.Hour}}}
	a.expect("200 429", "/api/x", "small-1")
}

func TestRequiredKey(t *testing.T) {
	a := newKeyedAPI(t, func(c *Config) {
		c.Exempt = []Match{{Paths: []string{"/api/health"}}}
		c.Keys.Public = []Match{{Paths: []string{"/api/form"}}}
		c.Rules = append(c.Rules, Rule{Key: Global(), Limit: weir.PerHour(8)})
	})
	a.expect("401 401 401 401 503", "/api/x", "", "wrong", "revoked", "expired", "unchecked")
	a.expect("401", "/x/../API/x", "")
	for _, public := range []string{"/", "/api/docs", "/api/health", "/api/form"} {
		a.expect("200", public, "wrong")
	}

	preflight := keyedRequest("/api/x", "")
	preflight.Header.Set("Origin", "https://app.example.org")
	refused := a.send(preflight).Header()
	if refused.Get("WWW-Authenticate") == "" || refused.Get("Access-Control-Allow-Origin") == "" {
		t.Errorf("a page cannot read the 401: %v", refused)
	}
	preflight.Method = http.MethodOptions
	preflight.Header.Set("Access-Control-Request-Method", "GET")
	if w := a.send(preflight); w.Code != http.StatusOK || w.Body.Len() > 0 {
		t.Errorf("a preflight got %d %q", w.Code, w.Body)
	}

	replayed := 0
	if !a.Replay(stage.View(keyedRequest("/api/x", "")), http.StatusOK, func(int, Event) { replayed++ }) || replayed != 2 {
		t.Errorf("a log's line without a key met %d rules", replayed)
	}

	for range UnauthorizedBound.Count {
		a.send(keyedRequest("/api/x", "wrong"))
	}
	a.expect("429 200", "/api/x", "wrong", "big-1")
}

func TestRequiredKeyBesideAddresses(t *testing.T) {
	newKeyedAPI(t, func(c *Config) {
		c.Rules = append(c.Rules, Rule{Limit: weir.PerHour(2), Count: Failures})
	}).expect("401 401 429", "/api/x", "wrong")

	newKeyedAPI(t, func(c *Config) {
		c.Allow = []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}
	}).expect("401 200 200 200", "/api/x", "wrong", "small-1", "small-1", "small-1")

	named := newKeyedAPI(t, func(c *Config) { c.Keys.RequiredAt = []Match{{Paths: []string{"/private"}}} })
	named.expect("401 200", "/private", "", "small-1")
	named.expect("200 200 429", "/api/x", "", "wrong", "revoked")
}

func TestWhatIsHandedOnAndUsed(t *testing.T) {
	a := newKeyedAPI(t, nil)
	for _, step := range []struct{ path, key, want string }{
		{"/api/x?cost=2", "big-1", "big paid 5"},
		{"/api/x?unsent", "big-2", "big paid 5"},
		{"/", "big-1", "big paid 0"},
		{"/api/x?cost=70", "staff-1", "staff  0"},
		{"/api/x", "listed", " paid 5"},
		{"/", "wrong", "  0"},
	} {
		a.send(keyedRequest(step.path, step.key))
		got := fmt.Sprintf("%s %s %d", a.handed.Account, a.handed.Plan, a.handed.Priority)
		if got != step.want || (a.handed.Client == "") != (step.key == "wrong") {
			t.Errorf("%+v: handed on %+v", step, a.handed)
		}
	}
	if used := fmt.Sprint(a.issued.used); used != "map[big/:2 big/api:2 staff/:1 staff/api:70]" {
		t.Errorf("used: %s", used)
	}
	left := weir.Must(a.Left(stage.View(keyedRequest("/", "big-2"))))
	if left.Account != "big" || len(left.Limits) != 1 || left.Limits[0].Decision.Remaining != 2 {
		t.Errorf("left: %+v", left)
	}
}

func TestOnlyAVerifiedPlanIsHandedOn(t *testing.T) {
	claim := ByViewList("claim", func(r *stage.Request) []string { return strings.Fields(r.Header.Get("K")) })
	for _, step := range []struct {
		plan      Key
		sent, got string
	}{{claim, "other free Paid", "paid"}, {claim, "other", ""}, {ByHeader("K"), "paid", ""}} {
		a := newKeyedAPI(t, func(c *Config) {
			c.Keys = nil
			c.Rules[0].Key = ByAddress()
			c.Rules[0].Plan = step.plan
		})
		a.expect("200", "/api/x", step.sent)
		if a.handed.Plan != step.got {
			t.Errorf("%v of %q: the plan is %q", step.plan, step.sent, a.handed.Plan)
		}
	}
}

func TestOperatorFindsAnAccountByNameOrKey(t *testing.T) {
	a := newKeyedAPI(t, nil)
	for _, client := range []string{"own", "own-2"} {
		a.expect("200", "/api/x", "own-1")
		key := weir.Must(a.KeyOf("api", client))
		standings := weir.Must(a.Peek(t.Context(), "api", key))
		described := a.rules[0].Key.Describe(key)
		if len(standings) != 1 || standings[0].Decision.Remaining != 2 || described != "account own" {
			t.Errorf("%s: %s has %+v", client, described, standings)
		}
		if err := a.Reset(t.Context(), "api", key); err != nil {
			t.Fatal(err)
		}
	}
	of := func(key string) string { return a.rules[0].Key.Of(stage.View(keyedRequest("/", key))) }
	if of("own-1") == "" || of("own-1") != of("own-2") || of("revoked") != "" || of("") != "" {
		t.Error("a key does not stand for its account alone")
	}
}
