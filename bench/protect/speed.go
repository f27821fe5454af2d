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
	contender := func(protect bool) func() float64 {
		w := e2e.NewWeir(r, fmt.Sprintf("upstream: %s\nprotect: %t", origin.URL, protect))
		w.Wrapper = rig.OnMeasuredCore
		w.Restart(r)
		return func() float64 {
			before := rig.CPU(w.PID())
			load := r.Wrk(2*time.Second, w.URL)
			refused += load.NotOK
			return float64(load.Requests) / (rig.CPU(w.PID()) - before).Seconds()
		}
	}
	rates := rig.Medians(5, contender(false), contender(true))
	cost := 1 - rates[1]/rates[0]
	rig.Header("requests for each CPU-second", "with protect", "cost", "refused", "target", "met")
	rig.Row(rig.Thousands(rates[0]), rig.Thousands(rates[1]), percent(cost), fmt.Sprint(refused), "under 3%",
		yesOrNo(cost < 0.03 && refused == 0))
}
