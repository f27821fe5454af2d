// Command keys measures issued API keys and tokens against their targets. Arguments choose the parts to run.
package main

import (
	"flag"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/testenv"
)

var (
	keyCount     = flag.Int("keys", 1_000_000, "to issue")
	accountCount = flag.Int("accounts", 250_000, "that share them")
	routeCount   = flag.Int("routes", 1000, "of the large gateway")
	length       = flag.Duration("length", 2*time.Second, "of one measurement, in whole seconds")
	rounds       = flag.Int("rounds", 5, "to take the median of")
)

func main() {
	flag.Parse()
	parts := []struct {
		name string
		run  func(*rig.Run)
	}{{"speed", compareSpeed}, {"fleet", measureFleet}, {"token", measureTokens}, {"usage", checkUsage}}
	rig.Main(func(r *rig.Run) {
		rig.Header("Measure", "Figure", "Target")
		for _, part := range parts {
			if flag.NArg() == 0 || slices.Contains(flag.Args(), part.name) {
				r.Scope(func() { part.run(r) })
			}
		}
	})
}

// keyLimits refuses nobody who has a key.
const keyLimits = `
api_keys: {required: true}
limits: [{name: api, key: api-key, rate: {free: 1000000/1s, pro: 10000000/1s}}]
`

func onRedis(redis *testenv.Redis) string {
	return "secret: a-secret-for-benchmarks\nredis: " + redis.URL() + "\n"
}

func callAdmin(r *rig.Run, w *e2e.Weir, method, path, body string) e2e.Reply {
	reply := e2e.Send(method, w.AdminURL+path, body, "Authorization", "Bearer "+e2e.AdminToken)
	if reply.StatusCode != http.StatusOK && reply.StatusCode != http.StatusCreated {
		r.Fatalf("%s %s: %v", method, path, reply)
	}
	return reply
}

func issue(r *rig.Run, w *e2e.Weir, account string) e2e.Reply {
	return callAdmin(r, w, http.MethodPost, "/api/keys", fmt.Sprintf(`{"account": %q, "plan": "pro"}`, account))
}

// start reports how long a node takes to serve, and the memory that it then holds.
func start(r *rig.Run, w *e2e.Weir, title string) {
	e2e.WeirBinary(r)
	began := time.Now()
	w.Restart(r)
	rig.Row(title, fmt.Sprintf("%.2f s, %.0f MB", time.Since(began).Seconds(), rig.ResidentMegabytes(w.PID())), "")
}
