package main

import (
	"context"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/loadtest/rehearse"
	"github.com/weir/weir/internal/loadtest/report"
	"github.com/weir/weir/internal/testenv"
)

var (
	setUp  = flag.String("setup", "sqlite", "whole: sqlite, or fleet for two nodes with Redis, PgBouncer and PostgreSQL")
	people = flag.Int("people", 3_000_000, "whole: the size of the crowd")
	over   = flag.Duration("over", 5*time.Minute, "whole: everyone arrives within this time")
	within = flag.Duration("within", 12*time.Minute, "whole: everyone must hold a reference within this time")
	limit  = flag.Duration("limit", 24*time.Minute, "whole: the crowd is stopped after this time")
	admit  = flag.Int("admit", 3500, "whole: people let in a second")
)

const mostMegabytes = 512

func siteConfig(admitPerSecond int) string {
	return rig.Site(admitPerSecond, challenge.DefaultDifficulty)
}

// wholeNight follows everyone to their reference, and fails unless every check holds.
func wholeNight(r *rig.Run) {
	var nodes []*e2e.Weir
	var fleet *e2e.Fleet
	switch *setUp {
	case "sqlite":
		nodes = append(nodes, e2e.StartWeir(r, siteConfig(*admit)))
	case "fleet":
		postgres := testenv.StartPostgres(r, "shared_buffers=1GB", "max_wal_size=4GB")
		fleet = e2e.StartFleetOn(r, testenv.StartRedis(r, "--appendonly", "yes"), postgres, siteConfig(*admit))
		nodes = fleet.Nodes
	default:
		r.Fatalf("-setup is sqlite or fleet")
	}
	command := []string{e2e.WeirBinary(r), "rehearse", nodes[0].URL + "/apply", "-c", nodes[0].ConfigPath(), "--json",
		"-", "--mode", "light", "--keep",
		"--people", strconv.Itoa(*people), "--over", over.String(), "--give-up", "1h",
		"--time-limit", limit.String()}
	for _, node := range nodes[1:] {
		command = append(command, "--node", node.Addr)
	}
	result, used := measure[rehearse.Result](r, command...)
	if result.Audit == nil {
		r.Fatalf("no form was sent")
	}
	fmt.Printf("%s people arrive within %s at a room that admits %s a second. "+
		"The generator is handed its solutions, which are issued and verified in full.\n",
		report.Count(result.People), report.Span(*over), report.Count(*admit))
	describeNight(&result)
	describeCosts(&result, used, nodes, fleet)
	checkNight(r, &result, readStored(r, nodes[0], fleet), nodes)
}

func describeNight(result *rehearse.Result) {
	g := result.Generator
	rig.Header("requests", "in the busiest second", "solutions sent", "order fairness", "median wait",
		"latency, 99th percentile", "generator behind")
	rig.Row(report.Count(g.Sent), report.Number(slices.Max(result.Series.Requests)), report.Count(g.Solutions),
		fmt.Sprintf("%.3f", result.Fairness),
		report.Seconds(result.Wait.Median), report.Seconds(result.Latency.P99), fmt.Sprint(g.Behind))
	if step := int(within.Seconds())/result.Series.StepSeconds - 1; step >= 0 && step < len(result.Series.Served) {
		fmt.Printf("Served by %s: %s\n", report.Span(time.Duration((step+1)*result.Series.StepSeconds)*time.Second),
			report.Number(result.Series.Served[step]))
	}
	for _, cause := range result.Causes {
		fmt.Printf("%s: %s\n", cause.Cause, report.Count(cause.Count))
	}
	for _, warning := range result.Warnings {
		fmt.Println(warning)
	}
}

func describeCosts(result *rehearse.Result, generator usage, nodes []*e2e.Weir, fleet *e2e.Fleet) {
	costs := rig.Costs{People: result.Served}
	costs.Header()
	costs.Row("the generator", generator.cpu, float64(generator.megabytes))
	costs.Site(nodes, fleet)
}

// stored is what the database itself says.
type stored struct{ rows, people, bytes int }

func readStored(r *rig.Run, node *e2e.Weir, fleet *e2e.Fleet) (s stored) {
	ctx := context.Background()
	open, where, size := database.OpenSQLite, filepath.Join(node.Dir, "weir-data", "weir.db"),
		"SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
	if fleet != nil {
		open, where, size = database.OpenPostgres, fleet.DatabaseURL, "SELECT pg_total_relation_size('weir_registrations')"
	}
	db, err := open(ctx, where)
	r.Check(err)
	defer db.Close()
	r.Check(db.Reader.QueryRowContext(ctx,
		"SELECT count(*), count(DISTINCT subject), ("+size+") FROM weir_registrations").Scan(&s.rows, &s.people, &s.bytes))
	return s
}

func checkNight(r *rig.Run, result *rehearse.Result, db stored, nodes []*e2e.Weir) {
	checks := rig.NewChecks()
	checks.Add("everyone holds a reference within "+report.Span(*within),
		result.Served == *people && result.Seconds <= within.Seconds(),
		fmt.Sprintf("%s in %.0f s", report.Count(result.Served), result.Seconds))
	checks.Add("the database has one row for each", db.rows == *people && db.people == *people,
		fmt.Sprintf("%s rows, %s IDs, %d MB", report.Count(db.rows), report.Count(db.people), db.bytes/1e6))
	checks.AddNothingLost(result)
	checks.Add("no 5xx other than the room's own", result.Generator.ServerErrors == 0,
		strconv.Itoa(result.Generator.ServerErrors))
	for i, node := range nodes {
		peak := rig.PeakMegabytes(node.PID())
		checks.Add(fmt.Sprintf("Weir %d is running, and stayed under %d MB", i+1, mostMegabytes),
			peak > 0 && peak < mostMegabytes, fmt.Sprintf("%.0f MB", peak))
	}
	checks.Require(r)
}
