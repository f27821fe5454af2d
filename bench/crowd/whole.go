package main

import (
	"flag"
	"fmt"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/internal/rehearse"
	"github.com/weir/weir/internal/report"
	"github.com/weir/weir/internal/testenv"
)

var wholeAdmit = flag.Int("admit", 2500, "people a second, for the part called whole")

// startSite serves a room, the challenge and a form on SQLite.
func startSite(r *rig.Run, admitPerSecond int) *testenv.Weir {
	return testenv.StartWeir(r, fmt.Sprintf(`
trusted_proxies: [127.0.0.1]
rooms: [{name: launch, admit: %d/1s}]
forms:
  - name: housing
    path: /apply
    unique: national_id
    fields: [{name: national_id, type: digits, length: 18}, {name: phone, type: phone, region: DZ}, {name: full_name, type: text}]
`, admitPerSecond))
}

// wholeNight sends everyone within five minutes, and follows them to their references.
func wholeNight(r *rig.Run) {
	site := startSite(r, *wholeAdmit)
	result, used := measure[rehearse.Result](r, testenv.WeirBinary(r), "rehearse", site.URL+"/apply", "-c", site.ConfigPath(), "--json", "-",
		"--people", "1400000", "--over", "5m", "--give-up", "1h", "--time-limit", "15m")
	if result.Audit == nil {
		r.Fatalf("no form was sent")
	}
	rig.Header("served", "last after", "lost", "duplicated", "errors", "requests", "fairness", "generator behind", "Weir's peak memory", "the generator's")
	rig.Row(report.Count(result.Served), report.Seconds(result.Seconds), report.Count(result.Lost), report.Count(result.Duplicated), report.Count(result.Errors),
		report.Count(result.Generator.Sent), fmt.Sprintf("%.3f", result.Fairness), fmt.Sprint(result.Generator.Behind),
		fmt.Sprintf("%.0f MB", rig.PeakMegabytes(site.PID())), fmt.Sprint(used.megabytes, " MB"))
	for _, cause := range result.Causes {
		fmt.Printf("%+v\n", cause)
	}
}
