// Command gateway compares gateways, each pinned to one core, with wrk, a
// one-process nginx origin and any Redis on the other.
package main

import (
	"flag"
	"slices"
	"time"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/internal/testenv"
)

var (
	length = flag.Duration("length", 3*time.Second, "of one measurement, in whole seconds")
	rounds = flag.Int("rounds", 3, "to take the median of")

	traefikFastProxy = flag.Bool("traefik-fast-proxy", false, "use the experimental proxy of Traefik")
)

// bench is one comparison's surroundings.
type bench struct {
	*rig.Run
	origin string
}

func main() {
	flag.Parse()
	parts := []struct {
		name string
		run  func(bench)
	}{
		{"memory", compareInMemory}, {"redis", compareOnRedis}, {"flood", measureFlood}, {"frozen", measureFrozen},
		{"rules", compareManyRules}, {"websocket", compareWebSocket}, {"dashboard", measureDashboard},
	}
	rig.Main(func(r *rig.Run) {
		origin := testenv.StartNginx(r, `server { listen LISTEN; location / { return 200 "ok\n"; } }`, rig.OnOtherCore...)
		for _, part := range parts {
			if flag.NArg() == 0 || slices.Contains(flag.Args(), part.name) {
				r.Scope(func() { part.run(bench{r, origin.Addr}) })
			}
		}
	})
}

// traffic is a limit that passes everything, or next to nothing.
type traffic struct {
	name      string
	perSecond int
}

var passed, refused = traffic{"passed", 10_000_000}, traffic{"refused", 1}

// throughput checks that the replies were of the kind that the traffic is named for.
func (b bench) throughput(t traffic, args ...string) func() float64 {
	return func() float64 {
		load := b.Wrk(*length, args...)
		share := float64(load.NotOK) / float64(load.Requests)
		if load.SocketErrors || (t == passed && share > 0) || (t == refused && share < 0.99) {
			b.Fatalf("%v, %s: %+v", args, t.name, load)
		}
		return load.PerSecond
	}
}

func compareInMemory(b bench) {
	rig.Header("Requests/s", "Weir", "Traefik", "nginx", "HAProxy", "Weir / Traefik", "Weir / nginx")
	for _, t := range []traffic{passed, refused} {
		b.Scope(func() {
			rates := rig.Medians(*rounds, b.throughput(t, b.startWeir(limitOf(t)).URL), b.throughput(t, b.startTraefik(t, "")),
				b.throughput(t, b.startNginx(t)), b.throughput(t, b.startHAProxy(t)))
			rig.Row(t.name, rig.Thousands(rates[0]), rig.Thousands(rates[1]), rig.Thousands(rates[2]), rig.Thousands(rates[3]),
				rig.Times(rates[0]/rates[1]), rig.Times(rates[0]/rates[2]))
		})
	}
}
