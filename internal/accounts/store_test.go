package accounts

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"pgregory.net/rapid"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/accounts/lines"
	"github.com/weir/weir/internal/rules"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/testenv"
)

func testLimits(plans ...string) rules.Config {
	keys := &rules.KeyOptions{Header: "X-API-Key"}
	api := rules.Rule{Name: "api", Key: rules.ByAccount(keys), Plans: map[string]weir.Limit{}}
	for _, plan := range plans {
		api.Plans[plan] = weir.PerMinute(3)
	}
	inFlight := rules.Rule{Name: "api-in-flight", Key: api.Key, Limit: weir.AtOnce(2)}
	return rules.Config{Keys: keys, Rules: []rules.Rule{api, inFlight, {Name: "by-address", Limit: weir.PerMinute(3)}}}
}

// open returns a store that follows nobody until it is told to, so that tests choose the order of events.
func open(t *testing.T, dir string, client redis.UniversalClient) *Store {
	t.Helper()
	s := New(Options{Dir: dir, Redis: client, Prefix: "weir:", Log: slog.New(slog.DiscardHandler)})
	if err := s.Load(t.Context()); err != nil {
		t.Fatal(err)
	}
	s.Configure(testLimits("free", "Pro"))
	return s
}

func startRedis(t *testing.T) (*testenv.Redis, *redis.Client) {
	server := testenv.StartRedis(t)
	client := redis.NewClient(&redis.Options{Addr: server.Addr, MaxRetries: -1, DialerRetries: 1})
	t.Cleanup(func() { _ = client.Close() })
	return server, client
}

// settle gives each store two turns at each of its journals.
func settle(t *testing.T, stores ...*Store) {
	t.Helper()
	for _, s := range slices.Concat(stores, stores) {
		for _, f := range slices.Backward(s.followers) {
			testenv.Eventually(t, "the journal answers", func() bool { return f.mend(t.Context()) == nil })
		}
	}
}

func (s *Store) issue(account, plan string) Issued {
	return weir.Must(s.Issue(context.Background(), Order{Account: account, Plan: plan}))
}

func (s *Store) describe(key Issued, at time.Time) string {
	account, state := s.Find(sha256.Sum256([]byte(key.Secret)), &stage.Request{Time: at})
	if account == nil {
		return state.String()
	}
	return account.Name + " " + account.Plan
}

func expect(t *testing.T, s *Store, key Issued, want string) {
	t.Helper()
	if got := s.describe(key, time.Now()); got != want {
		t.Errorf("the key of %s is %q, want %q", key.Account, got, want)
	}
}

func TestKeysOutlastARestartAndAreStoredHashed(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	s := open(t, dir, nil)
	settle(t, s)
	if _, err := os.Stat(dir); err == nil {
		t.Error("the folder was made before there was a key")
	}
	kept, revoked := s.issue("acme", "PRO"), s.issue("acme", "")
	expiry := time.Now().Add(time.Hour)
	brief := weir.Must(s.Issue(t.Context(), Order{Account: "b@example.org", Label: `é \t`, Expires: expiry}))
	weir.Must(s.Revoke(t.Context(), ID(revoked.Secret)))
	edit := Edit{Plan: new("free"), Rates: map[string]string{"api": "10k/month", "api-in-flight": "7"}}
	weir.Must(s.Edit(t.Context(), "acme", edit))

	for _, s := range []*Store{s, open(t, dir, nil)} {
		expect(t, s, kept, "acme free")
		expect(t, s, revoked, "revoked")
		expect(t, s, brief, "b@example.org ")
		expect(t, s, Issued{Secret: kept.Secret + "x"}, "unknown")
		if got := s.describe(brief, expiry); got != "expired" {
			t.Errorf("at its expiry a key is %q", got)
		}
		rates := s.Named("acme").Rates
		if rates["api"] != (weir.Rate{Count: 10_000, Period: weir.Month}) || rates["api-in-flight"].Count != 7 {
			t.Errorf("the own rates are %v", rates)
		}
		if newest := s.Keys("", 0).Keys[0]; newest != brief.Key {
			t.Errorf("%+v is listed as %+v", brief.Key, newest)
		}
	}
	if bytes.Contains(weir.Must(os.ReadFile(s.path)), []byte(strings.TrimPrefix(kept.Secret, KeyPrefix))) {
		t.Error("the file holds a key")
	}
	plans, ruleNames := s.Configure(rules.Config{Keys: &rules.KeyOptions{}, Rules: testLimits("pro").Rules[:1]})
	if fmt.Sprint(plans, ruleNames) != "[free] [api-in-flight]" {
		t.Errorf("a reload loses %v and %v", plans, ruleNames)
	}
}

func TestMistakesChangeNothing(t *testing.T) {
	s := open(t, t.TempDir(), nil)
	s.issue("acme", "pro")
	before := weir.Must(os.ReadFile(s.path))
	check := func(err error, want string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for order, want := range map[Order]string{
		{}: "name", {Account: "=1+1"}: "name", {Account: "a\r\nb"}: "name", {Account: "a", Plan: "por"}: "[free, pro]",
		{Account: "acme", Plan: "free"}: "on the plan pro", {Account: "a", Label: "\x1b"}: "label",
		{Account: "a", Expires: time.Unix(1, 0)}: "expired",
	} {
		_, err := s.Issue(t.Context(), order)
		check(err, want)
	}
	for want, rates := range map[string]map[string]string{
		"[api, api-in-flight]": {"by-address": "1/s"}, "not a rate": {"api": "5"},
	} {
		_, err := s.Edit(t.Context(), "acme", Edit{Plan: new("free"), Rates: rates})
		check(err, want)
	}
	_, err := s.Edit(t.Context(), "nobody", Edit{})
	check(err, "no account")
	_, err = s.Revoke(t.Context(), "0123456789abcdef")
	check(err, "no issued key")
	if !bytes.Equal(before, weir.Must(os.ReadFile(s.path))) || s.Named("acme").Plan != "pro" {
		t.Error("something was changed")
	}
}

func TestTwoProcessesShareAFileAndListsHavePages(t *testing.T) {
	dir := t.TempDir()
	stores := []*Store{open(t, dir, nil), open(t, dir, nil)}
	var issuing sync.WaitGroup
	for i := range 900 {
		account := "shared"
		if i%3 == 0 {
			account = fmt.Sprint("Own", i)
		}
		issuing.Go(func() { stores[i%2].issue(account, "pro") })
	}
	issuing.Wait()
	settle(t, stores...)
	s := stores[0]
	for account, want := range map[string]int{"": 900, "shared": 600, "Own3": 1, "nobody": 0} {
		ids := map[string]bool{}
		for page := s.Keys(account, 0); ; page = s.Keys(account, page.Next) {
			for _, key := range page.Keys {
				ids[key.ID] = true
			}
			if page.Next == 0 {
				break
			}
		}
		if len(ids) != want {
			t.Errorf("%q has %d keys, want %d", account, len(ids), want)
		}
	}
	first := s.Accounts("own", 0)
	if rest := s.Accounts("own", first.Next); len(first.Accounts)+len(rest.Accounts) != 300 || rest.Next != 0 {
		t.Errorf("%d and %d accounts", len(first.Accounts), len(rest.Accounts))
	}
}

func TestACutLineIsDroppedAndADamagedOneIsNamed(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, nil)
	first := s.issue("a", "")
	testenv.WriteFile(t, dir, "keys.v1", string(weir.Must(os.ReadFile(s.path)))+"key\t"+strings.Repeat("0", 2000))
	second := open(t, dir, nil).issue("b", "")
	s = open(t, dir, nil)
	expect(t, s, first, "a ")
	expect(t, s, second, "b ")

	sound := string(weir.Must(os.ReadFile(s.path)))
	testenv.WriteFile(t, dir, "keys.v1", strings.Replace(sound, "account\tb", "account\tc", 1))
	s = New(Options{Dir: dir, Log: slog.New(slog.DiscardHandler)})
	for range 2 {
		if err := s.Load(t.Context()); err == nil || !strings.Contains(err.Error(), "keys.v1: line 4 is damaged") {
			t.Errorf("got %v", err)
		}
	}
	testenv.WriteFile(t, dir, "keys.v1", sound)
	if err := s.Load(t.Context()); err != nil {
		t.Errorf("once mended: %v", err)
	}
}

func TestKeysOutlastRedis(t *testing.T) {
	t.Parallel()
	server, client := startRedis(t)
	dirA := t.TempDir()
	a, b := open(t, dirA, client), open(t, t.TempDir(), client)
	kept, revoked := a.issue("acme", "free"), b.issue("acme", "")
	settle(t, a, b)
	stale := t.TempDir()
	_ = os.CopyFS(stale, os.DirFS(dirA))
	client.Save(t.Context())
	weir.Must(b.Revoke(t.Context(), revoked.ID))
	weir.Must(a.Edit(t.Context(), "acme", Edit{Plan: new("pro")}))
	settle(t, a, b)

	server.Kill()
	if _, err := a.Revoke(t.Context(), kept.ID); err == nil {
		t.Error("a revocation that no other node can learn of was accepted")
	}
	a = open(t, dirA, client)
	for _, s := range []*Store{a, b} {
		expect(t, s, kept, "acme pro")
		expect(t, s, revoked, "revoked")
	}
	expect(t, open(t, t.TempDir(), client), kept, "unchecked")

	// Redis comes back with an old copy, and later with nothing. A node with an old copy fills it first.
	for _, lose := range []func(){func() { server.Restart(t) }, func() { client.FlushAll(t.Context()) }} {
		lose()
		copied := t.TempDir()
		_ = os.CopyFS(copied, os.DirFS(stale))
		behind := open(t, copied, client)
		settle(t, behind, a, b)
		for _, s := range []*Store{a, b, behind, open(t, t.TempDir(), client)} {
			expect(t, s, kept, "acme pro")
			expect(t, s, revoked, "revoked")
		}
	}
}

func TestACutOffNodeSaysSoAndLearnsOfRevocationsAtItsNextRead(t *testing.T) {
	t.Parallel()
	server, client := startRedis(t)
	server.CLI("ACL", "SETUSER", "far", "on", "nopass", "~*", "+@all")
	farClient := redis.NewClient(&redis.Options{Addr: server.Addr, Username: "far", Password: "any"})
	defer farClient.Close()
	near := open(t, t.TempDir(), client)
	kept, revoked := near.issue("acme", "free"), near.issue("acme", "")
	usual, closed := open(t, t.TempDir(), farClient), open(t, t.TempDir(), farClient)
	closed.failClosed = true

	server.CLI("ACL", "SETUSER", "far", "-@stream")
	weir.Must(near.Revoke(t.Context(), revoked.ID))
	for s, want := range map[*Store]string{usual: "acme free", closed: "unchecked"} {
		if s.primary.catchUp(t.Context()) == nil || s.IsUp() {
			t.Error("a node that is cut off does not say so")
		}
		expect(t, s, revoked, want)
	}

	server.CLI("ACL", "SETUSER", "far", "+@stream")
	for _, s := range []*Store{usual, closed} {
		testenv.Eventually(t, "Redis answers", func() bool { return s.primary.catchUp(t.Context()) == nil })
		expect(t, s, revoked, "revoked")
		expect(t, s, kept, "acme free")
	}
}

func TestUseStaysWithItsAccountThroughAnEdit(t *testing.T) {
	s := open(t, t.TempDir(), nil)
	first, second := s.issue("first", "free"), s.issue("second", "free")
	use := func(key Issued, amount int64) {
		account, _ := s.Find(sha256.Sum256([]byte(key.Secret)), &stage.Request{})
		s.Used(account, "", amount)
	}
	use(second, 10)
	use(first, 1)
	weir.Must(s.Edit(t.Context(), "second", Edit{Plan: new("pro")}))
	use(second, 10)
	totals := map[string]int64{}
	for _, day := range []time.Time{time.Now().UTC().AddDate(0, 0, -1), time.Now().UTC()} {
		for _, row := range weir.Must(weir.Must(s.usage.Read()).Day(t.Context(), day, "")) {
			totals[row.Account] += row.Requests
		}
	}
	if got := fmt.Sprint(totals); got != "map[first:1 second:20]" {
		t.Error(got)
	}
}

func TestReplacedLinesAreShed(t *testing.T) {
	t.Parallel()
	_, client := startRedis(t)
	for _, client := range []redis.UniversalClient{nil, client} {
		dir := t.TempDir()
		s, lagging := open(t, dir, client), open(t, dir, client)
		key := s.issue("acme", "free")
		settle(t, lagging)
		var text []byte
		for version := range int64(2 * slackLines) {
			change := record{kind: accountKind, account: rules.Account{Name: "acme", Plan: "pro"}, version: 2 + version}
			text = change.appendTo(text)
		}
		if err := s.primary.journal.append(t.Context(), text); err != nil {
			t.Fatal(err)
		}
		weir.Must(s.Revoke(t.Context(), key.ID))
		settle(t, s, lagging)
		stored := weir.Must(s.primary.journal.read(t.Context(), position{})).text
		if count := bytes.Count(stored, []byte("\n")); count > 10 {
			t.Errorf("the journal still has %d lines", count)
		}
		for _, s := range []*Store{lagging, open(t, dir, client)} {
			expect(t, s, key, "revoked")
			if s.Named("acme").Plan != "pro" {
				t.Error("the last change was lost")
			}
		}
	}
}

func TestNodesAgreeWhateverTheOrderOfLines(t *testing.T) {
	anyRecord := rapid.Custom(func(t *rapid.T) record {
		n := rapid.ByteMax(2).Draw(t, "which")
		r := record{kind: accountKind, account: rules.Account{Name: fmt.Sprint("a", n%2)}}
		if rapid.Bool().Draw(t, "is a key") {
			r.kind = keyKind
			r.key = keyFacts{digest: sha256.Sum256([]byte{n}), created: 1}
			r.key.revoked = rapid.Int64Range(0, 2).Draw(t, "revoked")
			return r
		}
		r.version = rapid.Int64Range(1, 3).Draw(t, "version")
		r.account.Plan = rapid.SampledFrom([]string{"", "free", "pro"}).Draw(t, "plan")
		r.account.Unlimited = rapid.Bool().Draw(t, "unlimited")
		if rapid.Bool().Draw(t, "has a rate") {
			rate := weir.Rate{Count: rapid.Int64Min(0).Draw(t, "count") % 1e12, Period: 1500 * time.Microsecond}
			r.account.Rates = map[string]weir.Rate{"a\t\"": rate}
		}
		return r
	})
	stateAfter := func(t *rapid.T, records []record) (state []string) {
		table := newTable(inFile)
		table.merge(records, 0)
		for text := range table.encode(table.everyRow()) {
			state = slices.AppendSeq(state, strings.Lines(string(text)))
			for fields := range lines.Read(text) {
				table.merge([]record{weir.Must(parseRecord(fields))}, inFile)
			}
		}
		if lacked := table.lackedBy(inFile); len(lacked) > 0 {
			t.Fatalf("%v do not read back as they were written, and would be written for ever", lacked)
		}
		slices.Sort(state)
		return state
	}
	rapid.Check(t, func(t *rapid.T) {
		records := rapid.SliceOf(anyRecord).Draw(t, "records")
		shuffled := rapid.Permutation(slices.Concat(records, records)).Draw(t, "shuffled")
		if one, other := stateAfter(t, records), stateAfter(t, shuffled); !slices.Equal(one, other) {
			t.Fatalf("%q\n%q", one, other)
		}
	})
}

func FuzzRecord(f *testing.F) {
	f.Add("account\tacme\t1\tpro\tfalse\t{\"api\":\"5/1m\"}")
	f.Add("key\t" + strings.Repeat("ab", 32) + "\tacme\t1\t0\t0\tlabel")
	f.Fuzz(func(t *testing.T, line string) {
		r, err := parseRecord(strings.Split(line, "\t"))
		if err != nil || r.kind == startKind {
			return
		}
		for fields := range lines.Read(r.appendTo(nil)) {
			again, err := parseRecord(fields)
			if err != nil || again.key != r.key || !sameSettings(&again.account, &r.account) {
				t.Errorf("%+v came back as %+v, %v", r, again, err)
			}
		}
	})
}
