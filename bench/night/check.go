package main

import (
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/e2e/faults"
	"github.com/weir/weir/internal/loadtest/rehearse"
	"github.com/weir/weir/internal/loadtest/report"
)

const mostMegabytes = 1000

func (s *site) describeCosts(result *rehearse.Result) {
	costs := rig.Costs{People: result.Served}
	costs.Header()
	var own syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &own) // it fails only for a bad argument
	used := time.Duration(own.Utime.Nano() + own.Stime.Nano())
	costs.Row("the generator, gateway and registry", used, rig.PeakMegabytes(os.Getpid()))
	costs.Site(s.nodes, s.fleet)
}

func (s *site) check(r *rig.Run, result *rehearse.Result) *rig.Checks {
	var accepted, verified int
	r.Check(s.db.Reader.QueryRow(`SELECT count(*) FILTER (WHERE status = 'accepted'),
		count(*) FILTER (WHERE CAST(answers AS text) LIKE '%"_verified"%')
		FROM `+faults.CrowdsRows).Scan(&accepted, &verified))
	checks := rig.NewChecks()
	checks.Add("everyone holds a reference within "+report.Span(*within),
		result.Served == *people && result.Seconds <= within.Seconds(),
		fmt.Sprintf("%s in %.0f s", report.Count(result.Served), result.Seconds))
	checks.Add("nobody met a dead end", result.GaveUp+result.Codes.Stuck == 0,
		fmt.Sprintf("%d left, %d could not confirm", result.GaveUp, result.Codes.Stuck))
	checks.AddNothingLost(result)
	checks.Add("every phone is confirmed, and every check finished", verified == *people && accepted == *people,
		fmt.Sprintf("%s and %s, by %.0f s", report.Count(verified), report.Count(accepted), result.FollowedUntil))
	for i, node := range s.nodes {
		peak := rig.PeakMegabytes(node.PID())
		checks.Add(fmt.Sprintf("Weir %d is running, and stayed under %d MB", i+1, mostMegabytes),
			peak > 0 && peak < mostMegabytes, fmt.Sprintf("%.0f MB", peak))
	}
	return checks
}
