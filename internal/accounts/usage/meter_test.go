package usage

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testenv"
)

var (
	accountA    = Account{Index: 0, Name: "a"}
	accountB    = Account{Index: 7, Name: "b"}
	lastAccount = Account{Index: 300, Name: "last"}
	acme        = Account{Index: 1, Name: "acme"}
)

func newMeter(dir string, client redis.UniversalClient) *Meter {
	return New(Options{Dir: dir, Redis: client, Prefix: "weir:", Log: slog.New(slog.DiscardHandler)})
}

func (m *Meter) start() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		m.Run(ctx)
	}()
	return func() {
		cancel()
		<-done
	}
}

// turn is one second's work.
func (m *Meter) turn() {
	m.gather(false)
	for _, c := range m.copiers {
		m.save(context.Background(), c)
	}
}

// report covers two days, in case the test runs over midnight.
func (m *Meter) report() string {
	totals := map[string]int64{}
	for _, day := range []time.Time{time.Now().UTC().AddDate(0, 0, -1), time.Now().UTC()} {
		rows, err := m.Day(context.Background(), day)
		if err != nil {
			return err.Error()
		}
		for _, row := range rows {
			totals[row.Account] += row.Requests
		}
	}
	return fmt.Sprint(totals)
}

func TestDaysEndAtMidnightAndRestartsLoseNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, first := t.TempDir(), time.Now().UTC()
		time.Sleep(24*time.Hour - 2500*time.Millisecond)
		for range 2 {
			m := newMeter(dir, nil)
			stop := m.start()
			for range 3 {
				m.Add(accountB, "", 1)
				m.Add(accountA, "", 1)
				m.Add(accountA, "tokens", 500)
				time.Sleep(900 * time.Millisecond)
			}
			m.Add(lastAccount, "", 1)
			stop()
		}
		m := newMeter(dir, nil)
		want := []string{
			"[{2000-01-01 a 3 map[tokens:1500]} {2000-01-01 b 3 map[]}]",
			"[{2000-01-02 a 3 map[tokens:1500]} {2000-01-02 b 3 map[]} {2000-01-02 last 2 map[]}]",
		}
		for i := range want {
			if got := fmt.Sprint(weir.Must(m.Day(t.Context(), first.AddDate(0, 0, i)))); got != want[i] {
				t.Errorf("got %s, want %s", got, want[i])
			}
		}
		time.Sleep(KeptDays * 24 * time.Hour)
		m.turn()
		if kept := weir.Must(m.files.list()); len(kept) != 2 || kept[0].day != "2000-01-02" {
			t.Errorf("after %d days there are %v", KeptDays, kept)
		}
	})
}

func TestASheetStaysSmallAndACrashLosesOnlyTheLastBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		m := newMeter(dir, nil)
		long := strings.Repeat("x", 20_000)
		for range 50 {
			m.Add(accountA, "", 2)
			m.Add(accountA, long, 1)
			m.turn()
		}
		path := m.files.path(m.sheets[0].sheetID)
		text := string(weir.Must(os.ReadFile(path)))
		if len(text) > 2*slackBytes {
			t.Errorf("two items take %d bytes", len(text))
		}
		for changed, want := range map[string]string{
			text: "map[a:100]", text[:len(text)-5]: "map[a:98]", strings.Replace(text, "a\t", "b\t", 1): "is damaged",
			text[:len(text)-5] + "xxxx\n": "is damaged", text[:100]: "is damaged",
		} {
			testenv.WriteFile(t, dir, filepath.Base(path), changed)
			if got := newMeter(dir, nil).report(); !strings.Contains(got, want) {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	})
}

func TestUseIsKeptUntilItCanBeStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		blocked := testenv.WriteFile(t, t.TempDir(), "usage", "a file where the folder should be")
		m := newMeter(blocked, nil)
		for range 2 {
			m.Add(accountA, "", 1)
			m.turn()
			time.Sleep(12 * time.Hour)
		}
		m.turn()
		wasUp := m.IsUp()
		_ = os.Remove(blocked)
		m.turn()
		if got := newMeter(blocked, nil).report(); got != "map[a:2]" || wasUp || !m.IsUp() {
			t.Errorf("got %s; up was %v and is %v", got, wasUp, m.IsUp())
		}
	})
}

func TestAFleetsUseOutlastsRedis(t *testing.T) {
	server := testenv.StartRedis(t)
	client := redis.NewClient(&redis.Options{Addr: server.Addr, MaxRetries: -1, DialerRetries: 1})
	defer client.Close()
	dirA := t.TempDir()
	a, b, reader := newMeter(dirA, client), newMeter(t.TempDir(), client), newMeter(t.TempDir(), client)
	use := func() {
		for _, m := range []*Meter{a, b} {
			m.Add(acme, "", 1)
			m.turn()
		}
	}
	expect := func(when, want string) {
		t.Helper()
		testenv.Eventually(t, when+": "+want, func() bool {
			a.turn()
			b.turn()
			return reader.report() == want && a.report() == want && a.IsUp() && b.IsUp()
		})
	}
	use()
	use()
	client.Save(t.Context())
	use()
	expect("at first", "map[acme:6]")

	server.Kill()
	use()
	if got := a.report(); !strings.Contains(got, "cannot be read") {
		t.Errorf("without Redis, one node's part is exported as the whole: %s", got)
	}
	a = newMeter(dirA, client)
	use()
	server.Restart(t)
	expect("after an old copy and a restart", "map[acme:10]")

	client.FlushAll(t.Context())
	expect("after an empty Redis", "map[acme:10]")
	use()
	expect("afterwards", "map[acme:12]")
}
