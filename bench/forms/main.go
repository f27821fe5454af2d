// Command forms measures durable submissions over HTTP against a plain handler,
// what a form's rules cost, and the export of a full register.
package main

import (
	_ "embed"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/internal/testenv"
)

//go:embed people.lua
var peopleScript string

var (
	engine  = flag.String("engine", "sqlite", "sqlite, postgres or pgbouncer")
	work    = flag.String("work", "submit", "submit, rules or export")
	rows    = flag.Int("rows", 1_400_000, "rows in the full register")
	rounds  = flag.Int("rounds", 3, "measurements of each case")
	length  = flag.Duration("length", 3*time.Second, "of one measurement")
	pool    = flag.Int("pool", 64, "the plain handler's PostgreSQL connections")
	formats = flag.String("formats", "csv,jsonl,xlsx", "to export")
)

func main() {
	flag.Parse()
	rig.Main(func(r *rig.Run) {
		b := &bench{Run: r}
		if *engine != "sqlite" {
			b.postgres = testenv.StartPostgres(r)
		}
		if *engine == "pgbouncer" {
			b.pooler = testenv.StartPgBouncer(r, b.postgres)
		}
		switch *work {
		case "export":
			b.exports()
		case "rules":
			b.rules()
		default:
			b.submissions()
		}
	})
}

type bench struct {
	*rig.Run
	postgres *testenv.Postgres
	pooler   *testenv.PgBouncer
}

func (b *bench) load(url string, resends float64, solutions ...string) rig.Load {
	return b.send(url, peopleScript, append([]string{fmt.Sprint(rand.Int32()), fmt.Sprint(resends)}, solutions...)...)
}

// send runs a script of wrk's for the set time. Anything but success ends the run.
func (b *bench) send(url, source string, args ...string) rig.Load {
	if b.postgres != nil {
		// Each case starts with recycled log files and no checkpoint under way.
		b.Check(b.postgres.Exec("CHECKPOINT"))
	}
	script := testenv.WriteFile(b, b.TempDir(), "people.lua", source)
	load := b.Wrk(*length, append([]string{"-c256", "--timeout", "10s", "-s", script, url, "--"}, args...)...)
	if load.NotOK > 0 || load.SocketErrors {
		b.Fatalf("requests failed: %+v", load)
	}
	return load
}

func (b *bench) submissions() {
	full, solutions := b.filled(*rows), b.presolve()
	fresh := func(challenge bool, resends float64, solutions ...string) rig.Load {
		return b.loadWeir(b.newWeir(challenge), resends, solutions...)
	}
	cases := []struct {
		name    string
		measure func() rig.Load
	}{
		{"plain handler", func() rig.Load { return b.load(b.startPlain(), 0) }},
		{"Weir", func() rig.Load { return fresh(false, 0) }},
		{fmt.Sprintf("Weir, %d rows stored", *rows), func() rig.Load { return b.loadWeir(full, 0) }},
		{"Weir, half are resends", func() rig.Load { return fresh(false, 0.5) }},
		{"Weir, challenge on", func() rig.Load { return fresh(true, 0, solutions) }},
	}
	var contenders []func() float64
	p99s := make([][]time.Duration, len(cases))
	for i, c := range cases {
		contenders = append(contenders, func() (rate float64) {
			b.Scope(func() {
				load := c.measure()
				rate, p99s[i] = load.PerSecond, append(p99s[i], load.P99)
			})
			return rate
		})
	}
	rates := rig.Medians(*rounds, contenders...)
	rig.Header(strings.ToUpper((*engine)[:1])+(*engine)[1:], "submissions/s", "p99", "of plain", "of Weir")
	for i, c := range cases {
		slices.Sort(p99s[i])
		p99 := p99s[i][*rounds/2].Round(time.Millisecond)
		rig.Row(c.name, rig.Thousands(rates[i]), p99.String(), rig.Times(rates[i]/rates[0]),
			fmt.Sprintf("%.0f%%", 100*rates[i]/rates[1]))
	}
}
