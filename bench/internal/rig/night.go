package rig

import (
	"fmt"
	"os"
	"runtime/pprof"
	"strings"
	"time"

	"github.com/weir/weir/e2e"
	"github.com/weir/weir/e2e/faults"
	"github.com/weir/weir/internal/loadtest/rehearse"
	"github.com/weir/weir/internal/loadtest/report"
)

// Costs prints what each process used to serve a crowd.
type Costs struct{ People int }

// Header starts the table.
func (Costs) Header() { Header("process", "CPU", "for each person served", "peak memory") }

// Row prints given figures.
func (c Costs) Row(name string, cpu time.Duration, megabytes float64) {
	each := cpu.Microseconds() / int64(max(c.People, 1))
	Row(name, fmt.Sprintf("%.0f s", cpu.Seconds()), fmt.Sprint(each, " µs"), fmt.Sprintf("%.0f MB", megabytes))
}

// Process prints those of a running process.
func (c Costs) Process(name string, pid int) { c.Row(name, CPU(pid), PeakMegabytes(pid)) }

// Site prints those of the nodes, and of the fleet's servers if there is one.
func (c Costs) Site(nodes []*e2e.Weir, fleet *e2e.Fleet) {
	for i, node := range nodes {
		c.Process(fmt.Sprint("Weir ", i+1), node.PID())
	}
	if fleet != nil {
		c.Process("Redis", fleet.Redis.PID())
		c.Process("PgBouncer", fleet.PgBouncer.PID())
		c.Process("PostgreSQL (its first process's memory)", fleet.Postgres.PID())
	}
}

// ShowRecoveries prints what followed each fault.
func ShowRecoveries(recoveries []faults.Recovery) {
	seconds := func(span time.Duration) string { return fmt.Sprintf("%.1f s", span.Seconds()) }
	Header("fault", "struck at", "people present", "serving after", "steps after")
	for _, recovery := range recoveries {
		Row(recovery.Fault, seconds(recovery.At), report.Count(recovery.Present), seconds(recovery.Serving),
			seconds(recovery.Working))
	}
}

// Checks is a table of what must hold.
type Checks struct{ missed []string }

// NewChecks starts the table.
func NewChecks() *Checks {
	Header("check", "found", "holds")
	return &Checks{}
}

// Add prints a row.
func (c *Checks) Add(name string, holds bool, found string) {
	Row(name, found, fmt.Sprint(holds))
	if !holds {
		c.missed = append(c.missed, name)
	}
}

// AddNothingLost prints the rows for a crowd's references and places.
func (c *Checks) AddNothingLost(result *rehearse.Result) {
	c.Add("no reference is lost or doubled", result.Audit != nil && result.Lost+result.Duplicated == 0,
		fmt.Sprintf("%d lost, %d doubled", result.Lost, result.Duplicated))
	c.Add("everyone kept their place", result.Places.Kept(), fmt.Sprintf("%+v", result.Places))
}

// Require fails the run unless all held.
func (c *Checks) Require(r *Run) {
	if c.missed != nil {
		r.Fatalf("missed: %s", strings.Join(c.missed, "; "))
	}
}

// ProfileCPU profiles this process until stop is called, unless the path is empty.
func (r *Run) ProfileCPU(path string) (stop func()) {
	if path == "" {
		return func() {}
	}
	file, err := os.Create(path)
	r.Check(err)
	r.Check(pprof.StartCPUProfile(file))
	return func() {
		pprof.StopCPUProfile()
		r.Check(file.Close())
	}
}
