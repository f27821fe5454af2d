package sms

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/database/databasetest"
)

var (
	noon  = time.Date(2027, 7, 5, 12, 0, 0, 0, time.UTC)
	owner = Holder{"housing", "109990123456789012", mobile}
)

// A desk is one node's Codes, and the last letter that it posted.
type desk struct {
	*Codes
	t    *testing.T
	log  bytes.Buffer
	mu   sync.Mutex
	last Letter
}

func newDesk(t *testing.T, at databasetest.Location, daily int64) *desk {
	d := &desk{t: t}
	budget := &Budget{DB: at.Open(t), Daily: daily, ForCodes: daily / 5, Log: slog.New(slog.NewTextHandler(&d.log, nil))}
	d.Codes = weir.Must(NewCodes(budget, Regions{"DZ"}, bytes.Repeat([]byte{1}, 32), bytes.Repeat([]byte{2}, 32)))
	d.Post = func(_ context.Context, _ *sql.Tx, letter Letter) error {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.last = letter
		return nil
	}
	return d
}

func (d *desk) send(after time.Duration) (code string) {
	d.t.Helper()
	if _, err := d.Send(d.t.Context(), owner, "{code}", noon.Add(after)); err != nil {
		d.t.Fatalf("after %v: %v", after, err)
	}
	return weir.Must(d.Open(d.last)).Text
}

func (d *desk) check(holder Holder, code string, after time.Duration, want error) {
	d.t.Helper()
	if verified, err := d.Check(d.t.Context(), holder, code, noon.Add(after)); !errors.Is(err, want) || verified != (want == nil && code != "") {
		d.t.Errorf("%q after %v: got %v, %v; want %v", code, after, verified, err, want)
	}
}

// together counts the errors of calls made all at once.
func together(count int, call func(i int) error) map[error]int {
	var mu sync.Mutex
	var all sync.WaitGroup
	counts := map[error]int{}
	for i := range count {
		all.Go(func() {
			err := call(i)
			mu.Lock()
			defer mu.Unlock()
			counts[err]++
		})
	}
	all.Wait()
	return counts
}

func TestCodes(t *testing.T) {
	t.Parallel()
	databasetest.Run(t, map[string]func(*testing.T, databasetest.Location){
		"life": testLife, "gaps": testGaps, "guesses": testGuesses, "budget": testBudget, "excuses": testExcuses,
	})
}

func testLife(t *testing.T, at databasetest.Location) {
	d := newDesk(t, at, 100)
	d.check(owner, "123456", 0, ErrExpired)
	code := d.send(0)
	var holder string
	var sealed []byte
	if err := d.budget.DB.Reader.QueryRow(`SELECT holder, sealed FROM weir_codes`).Scan(&holder, &sealed); err != nil {
		t.Fatal(err)
	}
	if len(code) != CodeLength || bytes.Contains(append(sealed, d.last.Sealed...), []byte(code)) || strings.Contains(holder+string(d.last.Sealed), mobile[1:]) {
		t.Errorf("the code %q, or its number, is stored in the clear", code)
	}
	d.check(Holder{"housing", "another", mobile}, code, 0, ErrExpired)
	for range 2 * maxGuesses { // as when a submission is retried through an outage
		d.check(owner, code, CodeLifetime-time.Second, nil)
	}
	d.check(owner, code, CodeLifetime, ErrExpired)

	code = d.send(CodeLifetime)
	if err := d.Use(t.Context(), owner); err != nil {
		t.Fatal(err)
	}
	d.check(owner, code, CodeLifetime, ErrExpired)
	for after, want := range []int{1, 0} {
		var left int
		err := errors.Join(d.Prune(t.Context(), noon.Add(time.Duration(after+1)*memory)), d.budget.DB.Reader.QueryRow(`SELECT count(*) FROM weir_codes`).Scan(&left))
		if err != nil || left != want {
			t.Errorf("%d holders are left, %v", left, err)
		}
	}
}

func testGaps(t *testing.T, at databasetest.Location) {
	d := newDesk(t, at, 100)
	first, elapsed := d.send(0), time.Duration(0)
	for _, gap := range []time.Duration{30 * time.Second, time.Minute, 2 * time.Minute, 4 * time.Minute, time.Hour} {
		elapsed += gap
		if _, err := d.Send(t.Context(), owner, "{code}", noon.Add(elapsed-time.Second)); !errors.Is(err, TooSoon{time.Second}) {
			t.Errorf("a second before a gap of %v ends: %v", gap, err)
		}
		if code := d.send(elapsed); code != first && gap < CodeLifetime {
			t.Errorf("the resend after %v has another code", gap)
		}
	}
	if used := weir.Must(d.budget.Used(t.Context(), noon)); used != 6 {
		t.Errorf("paid for %d", used)
	}
}

func testGuesses(t *testing.T, at databasetest.Location) {
	nodes := []*desk{newDesk(t, at, 100), newDesk(t, at, 100)}
	d := nodes[0]
	code := d.send(0)
	d.check(owner, "wrong", 0, ErrWrongCode)
	d.send(time.Minute)
	got := together(100, func(i int) error {
		_, err := nodes[i%2].Check(t.Context(), owner, fmt.Sprint("wrong", i), noon.Add(time.Minute))
		return err
	})
	if got[ErrWrongCode] != maxGuesses-1 || got[ErrNoGuesses] != 100-got[ErrWrongCode] {
		t.Errorf("got %v", got)
	}
	d.check(owner, code, time.Minute, ErrNoGuesses)
	if _, err := d.Send(t.Context(), owner, "{code}", noon.Add(31*time.Minute)); !errors.Is(err, TooSoon{30 * time.Minute}) {
		t.Errorf("a new code would give new guesses: %v", err)
	}
	d.check(owner, d.send(61*time.Minute), 61*time.Minute, nil)
}

func testBudget(t *testing.T, at databasetest.Location) {
	nodes := []*desk{newDesk(t, at, 20), newDesk(t, at, 20)}
	if got := together(30, func(int) error { return nodes[0].budget.Spend(t.Context(), false, noon) }); got[nil] != 16 {
		t.Errorf("other messages must leave a fifth for codes: %v", got)
	}
	got := together(60, func(i int) error {
		_, err := nodes[i%2].Send(t.Context(), Holder{"housing", "id", fmt.Sprintf("+213550%06d", i)}, "{code}", noon)
		return err
	})
	if got[nil] != 4 || got[ErrBudgetSpent] != 56 || strings.Count(nodes[1].log.String(), "level=ERROR") != 1 {
		t.Errorf("got %v, and the log %s", got, &nodes[1].log)
	}
	restarted := newDesk(t, at, 20)
	if _, err := restarted.Send(t.Context(), owner, "{code}", NextDay(noon).Add(-time.Second)); !errors.Is(err, ErrBudgetSpent) {
		t.Errorf("after a restart: %v", err)
	}
	restarted.check(owner, "", 0, nil)
	restarted.check(owner, "", 12*time.Hour, ErrNoCode)
	restarted.send(12 * time.Hour)
}

func testExcuses(t *testing.T, at databasetest.Location) {
	d := newDesk(t, at, 100)
	d.send(0)
	d.check(owner, "", 0, ErrNoCode)
	for _, want := range []error{nil, ErrNoCode} {
		if err := d.Report(t.Context(), d.last, want != nil); err != nil {
			t.Fatal(err)
		}
		d.check(owner, "", 0, want)
		d.check(Holder{"housing", "another", mobile}, "", 0, ErrNoCode)
	}
}
