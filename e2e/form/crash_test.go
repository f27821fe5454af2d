package form_test

import (
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/testenv"
)

// A crowd registers without pause. Nobody who has a reference sends again.
type crowd struct {
	next, served atomic.Int64
	acknowledged sync.Map
	stopping     atomic.Bool
	senders      sync.WaitGroup
}

func (c *crowd) start(t *testing.T, url string) {
	t.Cleanup(c.stop)
	for range 32 {
		c.senders.Go(func() {
			for person := int(c.next.Add(1)); !c.stopping.Load(); {
				switch got := e2e.Send("POST", url+"/apply", answers(person)); got.StatusCode {
				case http.StatusAccepted:
					c.acknowledged.Store(e2e.NationalID(person), got.Field("reference"))
					c.served.Add(1)
					person = int(c.next.Add(1))
				case 0, http.StatusServiceUnavailable:
					time.Sleep(20 * time.Millisecond)
				default:
					t.Errorf("got %d: %s", got.StatusCode, got.Text)
					return
				}
			}
		})
	}
}

func (c *crowd) awaitMore(t *testing.T) {
	goal := c.served.Load() + 200
	testenv.Eventually(t, "more people have registered", func() bool { return c.served.Load() > goal })
}

func (c *crowd) stop() {
	c.stopping.Store(true)
	c.senders.Wait()
}

func (c *crowd) audit(t *testing.T, w *e2e.Weir) {
	c.stop()
	references, lost := stored(t, w), 0
	for id, reference := range c.acknowledged.Range {
		if references[id.(string)] != reference {
			lost++
		}
	}
	if lost > 0 {
		t.Errorf("%d of %d acknowledged references are lost", lost, c.served.Load())
	}
	e2e.Contains(t, admin(t, w, "GET", "/api/forms/housing"), `"claims":0`)
}

func TestKillingWeirLosesNothingOnSQLite(t *testing.T) {
	t.Parallel()
	w, people := e2e.StartWeir(t, unguarded), &crowd{}
	people.start(t, w.URL)
	for range 6 {
		people.awaitMore(t)
		w.Restart(t)
	}
	people.audit(t, w)
}

func TestKillingWeirAndPostgresLosesNothing(t *testing.T) {
	t.Parallel()
	// Left to these settings, a crash would take the last ten seconds of commits.
	postgres := testenv.StartPostgres(t, "synchronous_commit=off", "wal_writer_delay=10s", "fsync=off")
	w, people := e2e.StartWeir(t, withDatabase(postgres.NewDatabase(t))), &crowd{}
	people.start(t, w.URL)
	for range 3 {
		people.awaitMore(t)
		postgres.Restart(t)
		people.awaitMore(t)
		w.Restart(t)
	}
	people.audit(t, w)
}

func TestAFrozenOrDeadDatabaseGetsA503(t *testing.T) {
	t.Parallel()
	pooler := testenv.StartPgBouncer(t, testenv.StartPostgres(t, "fsync=off"))
	w := e2e.StartWeir(t, withDatabase(pooler.NewDatabase(t)))
	wantBusy := func() {
		t.Helper()
		got := e2e.Send("POST", w.URL+"/apply", answers(2))
		if got.StatusCode != http.StatusServiceUnavailable || got.Header.Get("Retry-After") == "" {
			t.Errorf("got %+v", got)
		}
		e2e.Contains(t, e2e.Send("GET", w.URL+"/apply", "").Text, "<form")
	}
	register(t, w, answers(1))
	pooler.Signal(syscall.SIGSTOP)
	wantBusy()
	pooler.Signal(syscall.SIGCONT)
	if reference := register(t, w, answers(2)); stored(t, w)[e2e.NationalID(2)] != reference {
		t.Errorf("%s is not stored", reference)
	}
	pooler.Kill()
	wantBusy()
}

// These two follow docs/database.md. A backup can also be copied into place as the database.

func TestBackupAndRestoreSQLite(t *testing.T) {
	t.Parallel()
	w, people := e2e.StartWeir(t, unguarded), &crowd{}
	reference := register(t, w, answers(0))
	people.start(t, w.URL)
	people.awaitMore(t)
	weir(t, w.Dir, "backup", "--out", "backup.db")
	people.stop()
	const late = 1 << 30
	register(t, w, answers(late))

	w.Kill()
	run(t, w.Dir, "rm", "-f", "weir-data/weir.db-wal", "weir-data/weir.db-shm")
	run(t, w.Dir, "cp", "backup.db", "weir-data/weir.db")
	w.Restart(t)
	restored := stored(t, w)
	if len(restored) < 200 || restored[e2e.NationalID(late)] != "" || register(t, w, answers(0)) != reference {
		t.Errorf("%d rows were restored", len(restored))
	}

	weir(t, w.Dir, "backup", "--out", "second.db")
	w.Kill()
	run(t, w.Dir, "mv", "weir-data", "old-data")
	weir(t, w.Dir, "restore", "second.db")
	w.Restart(t)
	e2e.Equal(t, "the rows after weir restore", len(stored(t, w)), len(restored))
	if info, err := os.Stat(filepath.Join(w.Dir, "backup.db")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the backup is %v, %v", info, err)
	}
}

func TestBackupAndRestorePostgres(t *testing.T) {
	t.Parallel()
	postgres := testenv.StartPostgres(t, "fsync=off")
	original, restored := postgres.NewDatabase(t), postgres.NewDatabase(t)
	w := e2e.StartWeir(t, withDatabase(original))
	want := map[string]string{e2e.NationalID(1): register(t, w, answers(1))}
	run(t, w.Dir, testenv.PostgresProgram(t, "pg_dump"), "--format=custom", "--file=backup.dump", original)
	run(t, w.Dir, testenv.PostgresProgram(t, "pg_restore"),
		"--no-owner", "--single-transaction", "--dbname="+restored, "backup.dump")

	w.WriteConfig(t, withDatabase(restored))
	w.Restart(t)
	want[e2e.NationalID(2)] = register(t, w, answers(2))
	register(t, w, answers(1))
	if got := stored(t, w); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
