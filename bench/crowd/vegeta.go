package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/loadtest/rehearse"
	"github.com/weir/weir/internal/testenv"
)

const (
	length      = 2 * time.Second
	connections = 64
	// flatOutPeople keep the generator busy for about as long.
	flatOutPeople = 150_000
)

// attack is vegeta's library in a process of its own. It keeps no body and encodes
// no result, which makes it cheaper than the vegeta command.
func attack(args []string) {
	rate, _ := strconv.Atoi(args[1])
	attacker := vegeta.NewAttacker(vegeta.Workers(connections), vegeta.MaxWorkers(connections),
		vegeta.Connections(connections),
		vegeta.MaxBody(0), vegeta.HTTP2(false), vegeta.Proxy(nil))
	var metrics vegeta.Metrics
	for result := range attacker.Attack(vegeta.NewStaticTargeter(vegeta.Target{Method: "GET", URL: args[0]}),
		vegeta.Rate{Freq: rate, Per: time.Second}, length, "") {
		metrics.Add(result)
	}
	metrics.Close()
	_ = json.NewEncoder(os.Stdout).Encode(metrics.StatusCodes["200"])
}

func againstVegeta(r *rig.Run) {
	origin := testenv.StartNginx(r, `server { listen LISTEN; location / { return 200 "ok\n"; } }`, rig.OnOtherCore...)
	self, err := os.Executable()
	r.Check(err)
	scenario := testenv.WriteFile(r, r.TempDir(), "plain.yaml",
		fmt.Sprintf("{curve: even, bots: 0, double_submit: 0, patience: 1m, clients: one, connections: %d}", connections))
	rig.Header("requests per CPU-second", "weir rehearse", "vegeta", "ratio")
	for _, rate := range []int{2000, 20_000, 0} {
		name, people, over := fmt.Sprintf("paced at %d/s", rate), rate*int(length.Seconds()), length
		if rate == 0 {
			name, people, over = "flat out", flatOutPeople, 0
		}
		medians := rig.Medians(*rounds, func() float64 {
			result, used := measure[rehearse.Result](r, slices.Concat(rig.OnMeasuredCore, []string{
				e2e.WeirBinary(r), "rehearse", origin.URL, "--mode", "light",
				"--scenario", scenario, "--people", strconv.Itoa(people),
				"--over", over.String(), "--min-served", "100%", "--json", "-"})...)
			return float64(result.Served) / used.cpu.Seconds()
		}, func() float64 {
			served, used := measure[int](r,
				slices.Concat(rig.OnMeasuredCore, []string{self, "attack", origin.URL, strconv.Itoa(rate)})...)
			return float64(served) / used.cpu.Seconds()
		})
		rig.Row(name, rig.Thousands(medians[0]), rig.Thousands(medians[1]), rig.Times(medians[0]/medians[1]))
	}
}
