package main

import (
	"context"
	"fmt"
	"math"
	"net/http/httptest"
	"time"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/loadtest/crowd"
	"github.com/weir/weir/internal/loadtest/origin"
	"github.com/weir/weir/internal/loadtest/rehearse"
	"github.com/weir/weir/internal/loadtest/report"
	"github.com/weir/weir/internal/loadtest/simulate"
)

const tolerance = 0.15

// crossCheck gives the simulator only the origin's settings: nothing is fitted to the rehearsal.
// The real room is set as the simulator advises.
func crossCheck(r *rig.Run) {
	upstream := origin.Options{Capacity: 1000, Workers: 50, Backlog: 1000, Slowdown: 2}
	plan := crowd.Usual(20 * time.Second)
	plan.People, plan.Patience, plan.Retry, plan.GiveUp, plan.Sleep = 50_000, 2*time.Second, 3*time.Second,
		24*time.Second, 5*time.Second

	rig.Header("50,000 people", "figure", "rehearsed", "simulated", "difference")
	worst := 0.0
	for _, name := range []string{"unprotected", "behind Weir"} {
		r.Scope(func() {
			server := httptest.NewServer(origin.New(upstream))
			r.Cleanup(server.Close)
			real := rehearse.Options{Scenario: rehearse.Usual(plan.Over), URL: server.URL}
			real.Mode = rehearse.Light
			real.Plan, real.Clients, real.Connections = plan, rehearse.ByHeader, 4096
			model := simulate.Usual(plan.Over)
			model.Plan, model.Plain, model.Night, model.With = plan, true, 2*time.Minute, nil
			model.Server.Capacity, model.Server.Workers, model.Server.Backlog,
				model.Server.Slowdown = upstream.Capacity, upstream.Workers, upstream.Backlog, upstream.Slowdown
			if name == "behind Weir" {
				model.With = simulate.Defences{simulate.Room, simulate.Limits}
			}
			simulated, err := simulate.Run(context.Background(), model)
			r.Check(err)
			if model.With != nil {
				real.URL = e2e.StartWeir(r,
					fmt.Sprintf("upstream: %s\ntrusted_proxies: [127.0.0.1]\n"+
						"limits: [{name: page, match: {path: /}, rate: %v}]\nrooms: [{name: launch, admit: %s}]",
						server.URL, model.Limit, simulated.Advice.Admit)).URL
			}
			rehearsed, err := rehearse.Run(context.Background(), real)
			r.Check(err)
			row := func(figure string, format func(float64) string, real, model float64) float64 {
				rig.Row(name, figure, format(real), format(model), fmt.Sprintf("%+.1f%%", 100*(model/real-1)))
				return math.Abs(model/real - 1)
			}
			worst = max(worst, row("share served", report.Percent, rehearsed.ShareServed, simulated.ShareServed),
				row("median wait", report.Seconds, rehearsed.Wait.Median, simulated.Wait.Median))
			row("requests per success", report.Number, rehearsed.RequestsPerSuccess, simulated.RequestsPerSuccess)
			row("order fairness", report.Number, rehearsed.Fairness, simulated.Fairness)
			for _, warning := range rehearsed.Warnings {
				defer fmt.Println(warning)
			}
		})
	}
	if worst > tolerance {
		r.Fatalf("the share served or the median wait differs by over %s", report.Percent(tolerance))
	}
}
