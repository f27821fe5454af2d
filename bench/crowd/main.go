// Command crowd measures weir rehearse and weir simulate, and checks one against the other.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/loadtest/rehearse"
	"github.com/weir/weir/internal/loadtest/report"
	"github.com/weir/weir/internal/loadtest/simulate"
)

var (
	only = flag.String("only", "vegeta,night,crosscheck,memory",
		"the parts to run; there are also compare (2 minutes) and whole (19 minutes)")
	rounds = flag.Int("rounds", 3, "rounds of each timed comparison")
)

func main() {
	flag.Parse()
	if flag.Arg(0) == "attack" {
		attack(flag.Args()[1:])
		return
	}
	rig.Main(func(r *rig.Run) {
		parts := map[string]func(*rig.Run){
			"vegeta": againstVegeta, "night": night, "crosscheck": crossCheck, "memory": memory, "compare": compare,
			"whole": wholeNight,
		}
		for name := range strings.SplitSeq(*only, ",") {
			if parts[name] == nil {
				r.Fatalf("there is no part %q", name)
			}
			r.Scope(func() { parts[name](r) })
		}
	})
}

type usage struct {
	wall, cpu time.Duration
	megabytes int64
}

// measure runs a program that writes JSON to standard output.
func measure[Result any](r *rig.Run, command ...string) (result Result, used usage) {
	cmd := exec.Command(command[0], command[1:]...)
	var log strings.Builder
	cmd.Stderr = &log
	start := time.Now()
	output, err := cmd.Output()
	if err != nil {
		r.Fatalf("%s: %v\n%s", filepath.Base(command[0]), err, log.String())
	}
	used = usage{
		time.Since(start), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(),
		cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss * 1024 / 1e6,
	}
	r.Check(json.Unmarshal(output, &result))
	return result, used
}

func night(r *rig.Run) {
	rig.Header("weir simulate", "requests", "time", "CPU", "peak memory")
	for _, flags := range []string{"--people 140000 --capacity 10", "--people 1400000", "--people 1400000 --with none"} {
		var result simulate.Result
		var used usage
		seconds := rig.Medians(*rounds, func() float64 {
			result, used = measure[simulate.Result](r,
				append([]string{e2e.WeirBinary(r), "simulate", "--json", "-"}, strings.Fields(flags)...)...)
			return used.wall.Seconds()
		})
		requests := 0
		for _, night := range append(result.Others, result.Night) {
			requests += night.Requests + night.BotRequests - night.StatusReads
		}
		rig.Row("`"+flags+"`", report.Count(requests), report.Seconds(seconds[0]), report.Span(used.cpu),
			fmt.Sprint(used.megabytes, " MB"))
	}
}

// memory brings everyone faster than they can be let in, so that nearly all hold a ticket at once.
func memory(r *rig.Run) {
	site := e2e.StartWeir(r, siteConfig(1000))
	result, used := measure[rehearse.Result](r, e2e.WeirBinary(r), "rehearse", site.URL+"/apply", "-c",
		site.ConfigPath(), "--json", "-",
		"--people", "1400000", "--over", "80s", "--curve", "even", "--patience", "1m", "--give-up", "1h",
		"--time-limit", "100s")
	rig.Header("people arrived", "tickets in line", "registered", "lost", "requests", "generator behind", "its CPU",
		"its peak memory")
	rig.Row(report.Count(result.Arrived), report.Number(site.Metric(r, `weir_room_waiting{room="launch"}`)),
		report.Count(result.Served), report.Count(result.Lost),
		report.Count(result.Generator.Sent), fmt.Sprint(result.Generator.Behind), report.Span(used.cpu),
		fmt.Sprint(used.megabytes, " MB"))
	if result.Audit == nil {
		r.Fatalf("no form was sent")
	}
}
