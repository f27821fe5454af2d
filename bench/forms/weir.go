package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/keyring"
	"github.com/weir/weir/internal/testenv"
)

const sharedSecret = "a-secret-for-this-benchmark"

// The sample form, with its limits at their defaults.
const config = `
secret: %s
trusted_proxies: [127.0.0.1]
forms:
  - name: housing
    path: /apply
    unique: national_id
    proof: [phone]
    challenge: %v
    fields:
      - {name: national_id, type: digits, length: 18}
      - {name: phone, type: phone, region: DZ}
      - {name: wilaya, type: choice, options: %q}
      - {name: full_name, type: text}
`

// An instance is a configured Weir with a database of its own.
type instance struct {
	*e2e.Weir
	url string // empty for SQLite
}

func (b *bench) newWeir(challenge bool) instance {
	wilayas := filepath.Join(e2e.Root(), "internal/cli/starters/form/wilayas.csv")
	return b.configure(fmt.Sprintf(config, sharedSecret, challenge, wilayas))
}

func (b *bench) configure(text string) instance {
	var url string
	switch {
	case b.pooler != nil:
		url = b.pooler.NewDatabase(b)
	case b.postgres != nil:
		url = b.postgres.NewDatabase(b)
	}
	if url != "" {
		text += "database: " + url
	}
	return instance{e2e.NewWeir(b, text), url}
}

func (b *bench) loadWeir(w instance, resends float64, solutions ...string) rig.Load {
	w.Restart(b)
	load := b.load(w.URL, resends, solutions...)
	registered := w.Metric(b, `weir_form_submissions_total{form="housing",result="registered"}`)
	if registered < 0.95*(1-resends)*float64(load.Requests) {
		b.Fatalf("%d requests made only %.0f registrations", load.Requests, registered)
	}
	return load
}

func (b *bench) open(w instance) *database.DB {
	open, address := database.OpenPostgres, w.url
	if w.url == "" {
		open, address = database.OpenSQLite, filepath.Join(w.Dir, "weir-data", "weir.db")
	}
	db, err := open(context.Background(), address)
	b.Check(err)
	return db
}

// filled returns an instance whose register holds count people, stored as submissions are.
func (b *bench) filled(count int) instance {
	w, ctx := b.newWeir(false), context.Background()
	db := b.open(w)
	defer db.Close()
	register, err := registry.New(db, registry.Options{Patience: time.Minute}).Open(ctx,
		registry.Form{Name: "housing", Proof: []int{1}, Fields: []field.Field{
			{Name: "national_id", Type: field.Digits}, {Name: "phone"}, {Name: "wilaya"}, {Name: "full_name"},
		}})
	b.Check(err)
	var people errgroup.Group
	var next atomic.Int64
	for range 1024 {
		people.Go(func() (err error) {
			for err == nil && next.Add(1) <= int64(count) {
				values := []string{
					fmt.Sprint(1e17 + rand.Int64N(9e17)), fmt.Sprintf("+21355%07d", rand.IntN(1e7)),
					fmt.Sprintf("%02d", 1+rand.IntN(69)), "الاسم واللقب",
				}
				_, err = register.Submit(registry.Submission{Values: values, Language: "ar"}, time.Now())
			}
			return err
		})
	}
	b.Check(people.Wait())
	if db.Postgres != nil {
		// Or autovacuum would do it during some other case's turn.
		_, err = db.Writer.Exec("VACUUM ANALYZE")
		b.Check(err)
	}
	return w
}

// presolve writes more solutions than one measurement can spend. Solving is the visitor's work.
func (b *bench) presolve() string {
	challenger := challenge.New(challenge.Options{Keys: keyring.Keyring{sharedSecret}.Keys("challenge")})
	solutions := make([]string, int(50_000*length.Seconds()))
	var solvers errgroup.Group
	for first := range 2 {
		solvers.Go(func() error {
			for i := first; i < len(solutions); i += 2 {
				solutions[i] = challenger.Presolved()
			}
			return nil
		})
	}
	b.Check(solvers.Wait())
	return testenv.WriteFile(b, b.TempDir(), "solutions", strings.Join(solutions, "\n"))
}

func (b *bench) exports() {
	w := b.filled(*rows)
	rig.Header(fmt.Sprintf("%d rows from %s", *rows, *engine), "time", "peak memory", "file")
	for format := range strings.SplitSeq(*formats, ",") {
		out := filepath.Join(w.Dir, "export."+format)
		export := testenv.Start(b, e2e.WeirBinary(b), "export", "housing", "-c", w.ConfigPath(), "--out", out)
		start := time.Now()
		peak := peakMemory(export)
		took := time.Since(start)
		file, err := os.Stat(out)
		if err != nil || !strings.Contains(export.Output(), fmt.Sprintf(": %d\n", *rows)) {
			b.Fatalf("the export failed: %s", export.Output())
		}
		rig.Row(format, fmt.Sprintf("%.1f s", took.Seconds()), fmt.Sprintf("%.0f MB", peak),
			fmt.Sprintf("%d MB", file.Size()/1e6))
	}
}

// peakMemory follows a process's high-water mark until it ends. The figure that
// wait gives would include this program's own, from before the exec.
func peakMemory(process *testenv.Process) (megabytes float64) {
	for ; !process.Exited(); time.Sleep(10 * time.Millisecond) {
		megabytes = max(megabytes, rig.PeakMegabytes(process.PID()))
	}
	return megabytes
}
