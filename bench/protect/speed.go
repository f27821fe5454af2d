package main

import (
	"fmt"
	"time"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/testenv"
)

// speed measures what protection costs Weir before an origin that is never the bottleneck.
func speed(r *rig.Run) {
	origin := testenv.StartNginx(r, `server { listen LISTEN; return 200 "ok"; }`, rig.OnOtherCore...)
	refused := 0
	var w *e2e.Weir
	contender := func(protect bool) func() float64 {
		w = e2e.NewWeir(r, fmt.Sprintf("upstream: %s\nprotect: %t", origin.URL, protect))
		w.Wrapper = rig.OnMeasuredCore
		w.Restart(r)
		pid, url := w.PID(), w.URL
		return func() float64 {
			before := rig.CPU(pid)
			load := r.Wrk(2*time.Second, url)
			refused += load.NotOK
			return float64(load.Requests) / (rig.CPU(pid) - before).Seconds()
		}
	}
	rates := rig.Medians(5, contender(false), contender(true))
	cost := 1 - rates[1]/rates[0]
	count := func(result string) float64 {
		return w.Metric(r, fmt.Sprintf(`weir_protect_requests_total{result=%q,upstream=%q}`, result, origin.URL))
	}
	queued := count("delayed") / (count("delayed") + count("passed"))
	rig.Header("requests for each CPU-second", "with protect", "cost", "queued", "refused", "target", "met")
	rig.Row(rig.Thousands(rates[0]), rig.Thousands(rates[1]), percent(cost), percent(queued),
		fmt.Sprint(refused), "under 3%", yesOrNo(cost < 0.03 && refused == 0))
}
