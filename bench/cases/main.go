// Command cases measures the staff's look-ups and counts over a full register, on both databases.
package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/e2e"
)

var (
	engines = flag.String("engines", "sqlite,postgres", "any of sqlite, postgres and pgbouncer")
	rows    = flag.Int("rows", 1_400_000, "registrations")
	calls   = flag.Int("calls", 100, "of each kind")
)

func main() {
	flag.Parse()
	rig.Main(func(r *rig.Run) {
		rig.Header("database", "call", "median", "slowest", "target")
		for engine := range strings.SplitSeq(*engines, ",") {
			r.Scope(func() {
				b := &bench{r, engine, r.StartFilled(engine, *rows, "")}
				b.measure()
			})
		}
	})
}

type bench struct {
	*rig.Run
	engine string
	weir   *e2e.Weir
}

// call returns the reply and how long it took.
func (b *bench) call(method, path, body string) (e2e.Reply, time.Duration) {
	started := time.Now()
	reply := e2e.SendBy(http.DefaultClient, method, b.weir.AdminURL+"/api/forms/housing"+path, body,
		"Authorization", "Bearer "+e2e.AdminToken)
	took := time.Since(started)
	if reply.StatusCode != http.StatusOK {
		b.Fatalf("%s %s: %v", method, path, reply)
	}
	return reply, took
}

func (b *bench) search(text string) (reference string, took time.Duration) {
	reply, took := b.call("POST", "/search", fmt.Sprintf(`{"text": %q}`, text))
	if reply.Get("records.#").Int() != 1 {
		b.Fatalf("%s found %s", text, reply.Text)
	}
	return reply.Field("records.0.reference"), took
}

func (b *bench) count(path, total string) time.Duration {
	reply, took := b.call("GET", path, "")
	if reply.Get(total).Int() != int64(*rows) {
		b.Fatalf("%s counted %s", path, reply.Text)
	}
	return took
}

func (b *bench) measure() {
	random := rand.New(rand.NewPCG(1, 2))
	anyone := func() (id, phone string) { return rig.FilledPerson(1 + random.IntN(*rows)) }
	anyReference := func() string {
		id, _ := anyone()
		reference, _ := b.search(id)
		return reference
	}
	find := func(text string) time.Duration {
		_, took := b.search(text)
		return took
	}
	byWilaya := func() time.Duration { return b.count("/counts?by=wilaya", "total.registrations") }

	b.row("the first count after a start", "none", 1, byWilaya)
	b.row("find by reference", "20 ms", *calls, func() time.Duration { return find(anyReference()) })
	b.row("find by ID", "20 ms", *calls, func() time.Duration {
		id, _ := anyone()
		return find(id)
	})
	b.row("find by phone", "20 ms", *calls, func() time.Duration {
		_, phone := anyone()
		return find(phone)
	})
	b.row("counts by status", "100 ms", *calls, func() time.Duration { return b.count("", "registrations") })
	b.row("counts by wilaya", "100 ms", *calls, byWilaya)
	b.row("counts by wilaya, just after a decision", "100 ms", *calls, func() time.Duration {
		b.call("POST", "/registrations/"+anyReference()+"/reject", `{"reason": "Owns a house."}`)
		return byWilaya()
	})
}

func (b *bench) row(name, target string, count int, measure func() time.Duration) {
	times := make([]time.Duration, count)
	for i := range times {
		times[i] = measure()
	}
	slices.Sort(times)
	show := func(took time.Duration) string { return fmt.Sprintf("%.1f ms", took.Seconds()*1000) }
	rig.Row(b.engine, name, show(times[count/2]), show(times[count-1]), target)
}
