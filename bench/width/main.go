// Command width times every command, endpoint and public function as one thing
// about its input grows, and flags those that grow faster than their job.
// Its arguments, if any, name the groups to run.
package main

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/bench/internal/rig"
)

var only = flag.String("only", "", "a regular expression that picks dimensions by name")

// A dimension is one way for an input to be large. measure builds one of size n, and times jobs on it.
type dimension struct {
	name         string
	small, large int
	measure      func(b *bench, n int)
}

type namedGroup struct {
	name       string
	dimensions []dimension
}

var groups = []namedGroup{
	{"library", []dimension{
		{"rules, in the library", 10, 10_000, libraryRules},
		{"address ranges", 10, 10_000, ranges},
		{"API keys", 1000, 1_000_000, apiKeys},
		{"clients in memory", 1000, 1_000_000, func(b *bench, n int) { clients(b, n, inMemory()) }},
		{"clients in Redis", 100, 100_000, func(b *bench, n int) { clients(b, n, b.inRedis()) }},
		{"hits in one log, in memory", 10, 100_000, func(b *bench, n int) { longLog(b, n, inMemory()) }},
		{"hits in one log, in Redis", 10, 10_000, func(b *bench, n int) { longLog(b, n, b.inRedis()) }},
		{"checks at once, in memory", 2, 2000, func(b *bench, n int) { group(b, n, inMemory()) }},
		{"checks at once, in Redis", 2, 2000, func(b *bench, n int) { group(b, n, b.inRedis()) }},
		{"waiters, jobs and hosts", 10, 10_000, pacing},
		{"bytes in one part of a request", 30, 30_000, longRequests},
	}},
	{"gateway", []dimension{
		{"rules", 10, 10_000, servedRules},
		{"bans", 10, 990, bans},
		{"lines of log", 1000, 1_000_000, replay},
		{"people waiting", 100, 50_000, waiting},
		{"people in a crowd", 20, 20_000, crowd},
	}},
	{"forms", []dimension{
		{"options", 10, 5000, func(b *bench, n int) { formPages(b, 1, n) }},
		{"text fields", 2, 90, func(b *bench, n int) { formPages(b, n, 10) }},
		{"codes under way", 10, 3000, codes},
		{"registrations in SQLite", 1000, 1_000_000, onSQLite(registrations)},
		{"registrations in PostgreSQL", 1000, 1_000_000, onPostgres(registrations)},
	}},
	{"routing", []dimension{
		{"routes", 10, 5000, routes},
		{"upstreams with protect", 2, 1000, protectedUpstreams},
		{"certificates", 2, 1000, certificates},
		{"requests held by a Protector", 10, 3000, protector},
	}},
	{"keys", []dimension{
		{"issued keys", 1000, 300_000, issuedKeys},
		{"accounts in use for 30 days", 100, 20_000, func(b *bench, n int) { usage(b, n, 30, 1) }},
		{"days of use, by 20 processes", 4, 400, func(b *bench, n int) { usage(b, 10, n, 20) }},
		{"keys in a JWKS", 2, 2000, keySets},
		{"keys in debt", 1000, 200_000, debts},
	}},
	{"staff", []dimension{
		{"members of staff", 5, 900, staffAccounts},
		{"entries in the audit log", 1000, 100_000, auditLog},
	}},
	{"rooms", []dimension{
		{"invitations", 1000, 500_000, invitations},
		{"accounts waiting", 100, 10_000, accountsWaiting},
	}},
	{"choices", []dimension{
		{"dependent options", 50, 5000, dependentChoices},
	}},
	{"cases", []dimension{
		{"cases in SQLite", 1000, 200_000, onSQLite(cases)},
		{"cases in PostgreSQL", 1000, 200_000, onPostgres(cases)},
		{"unconfirmed rows in SQLite", 1000, 200_000, onSQLite(unconfirmed)},
		{"unconfirmed rows in PostgreSQL", 1000, 200_000, onPostgres(unconfirmed)},
		{"waivers in SQLite", 50, 5000, onSQLite(waivers)},
		{"waivers in PostgreSQL", 50, 5000, onPostgres(waivers)},
		{"winners and reserves in SQLite", 100, 50_000, onSQLite(places)},
		{"winners and reserves in PostgreSQL", 100, 50_000, onPostgres(places)},
		{"entries in one history", 500, 50_000, longHistory},
	}},
	{"fixed", []dimension{
		{"nothing", 1, 1, fixedJobs},
	}},
}

// A job's time should stay the same as its dimension grows, or at most keep pace.
type growth string

const (
	flat   growth = "flat"
	linear growth = "linear"
	// slack allows for noise, and for caches that a large input overflows.
	slack = 3
)

type job struct {
	name  string
	grows growth
	times []time.Duration // at the small size, at a tenth of the large one, and at the large one
}

// A linear job is judged from a tenth of the large size, where starting up no longer hides its growth.
func (j *job) outgrows() bool {
	large := j.times[len(j.times)-1]
	if j.grows == linear {
		return large > slack*10*j.times[max(len(j.times)-2, 0)]
	}
	return large > slack*j.times[0]
}

type bench struct {
	*rig.Run
	jobs []*job
	// offered are the commands and admin calls that Weir lists, and timed those that have been run.
	offered, timed map[string]bool
}

func main() {
	flag.Parse()
	picked := regexp.MustCompile(*only)
	rig.Main(func(r *rig.Run) {
		b := &bench{Run: r, offered: map[string]bool{}, timed: map[string]bool{}}
		var flagged []string
		for _, d := range b.chosen(flag.Args()) {
			if picked.MatchString(d.name) {
				flagged = append(flagged, b.sweep(d)...)
			}
		}
		fmt.Printf("\nGrowing faster than their job: %d\n%s", len(flagged), strings.Join(flagged, ""))
		for name := range b.offered {
			if !b.timed[name] && *only == "" && flag.NArg() == 0 {
				fmt.Println("Not timed:", name)
			}
		}
	})
}

// chosen returns the dimensions of the named groups, or of all.
func (b *bench) chosen(names []string) (dimensions []dimension) {
	var known []string
	for _, g := range groups {
		known = append(known, g.name)
		if len(names) == 0 || slices.Contains(names, g.name) {
			dimensions = append(dimensions, g.dimensions...)
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			b.Fatalf("%q is not one of the groups: %s", name, strings.Join(known, ", "))
		}
	}
	return dimensions
}

func (b *bench) sweep(d dimension) (flagged []string) {
	b.jobs = nil
	for _, n := range slices.Compact([]int{d.small, max(d.large/10, d.small), d.large}) {
		b.Scope(func() { d.measure(b, n) })
	}
	rig.Header(d.name, "should be", strconv.Itoa(d.small), strconv.Itoa(d.large), "growth")
	for _, j := range b.jobs {
		small, large := j.times[0], j.times[len(j.times)-1]
		growth := fmt.Sprintf("%.1fx", float64(large)/float64(small))
		if j.outgrows() {
			flagged = append(flagged, fmt.Sprintf("- %s, by %s: %s, to %s\n", j.name, d.name, growth, brief(large)))
			growth = "**" + growth + "**"
		}
		rig.Row(j.name, string(j.grows), brief(small), brief(large), growth)
	}
	return flagged
}

// brief keeps three digits.
func brief(d time.Duration) string {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit).String()
}

func (b *bench) record(grows growth, name string, took time.Duration) {
	i := slices.IndexFunc(b.jobs, func(j *job) bool { return j.name == name })
	if i < 0 {
		i, b.jobs = len(b.jobs), append(b.jobs, &job{name: name, grows: grows})
	}
	b.jobs[i].times, b.timed[name] = append(b.jobs[i].times, took), true
}

// once times work that cannot be repeated.
func (b *bench) once(grows growth, name string, work func()) { b.record(grows, name, lap(1, work)) }

// time takes the best of several laps, as noise only ever adds.
func (b *bench) time(grows growth, name string, work func()) {
	start, calls := time.Now(), 1
	best := lap(calls, work)
	for laps := 1; time.Since(start) < 15*time.Millisecond || (laps < 3 && best < 100*time.Millisecond); laps++ {
		if time.Duration(calls)*best < time.Millisecond {
			calls *= 4
		}
		best = min(best, lap(calls, work))
	}
	b.record(grows, name, best)
}

// best times work that cannot be repeated on one thing, on a few in turn.
func (b *bench) best(grows growth, name string, work func(turn int)) {
	times := each(turns, func(turn int) time.Duration { return lap(1, func() { work(turn) }) })
	b.record(grows, name, slices.Min(times))
}

const turns = 3

func lap(calls int, work func()) time.Duration {
	start := time.Now()
	for range calls {
		work()
	}
	return max(time.Since(start)/time.Duration(calls), 1)
}

// each returns the items numbered from 0 to n-1.
func each[Item any](n int, item func(i int) Item) []Item {
	items := make([]Item, n)
	for i := range items {
		items[i] = item(i)
	}
	return items
}

// numbered repeats a format for each number from 0 to n-1.
func numbered(n int, format string) string {
	return strings.Join(each(n, func(i int) string { return fmt.Sprintf(format, i) }), "")
}
