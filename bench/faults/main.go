// Command faults breaks each part of a site in turn while a crowd registers. It
// reports how soon the site recovered, and fails if any promise was not kept.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/e2e/faults"
	"github.com/weir/weir/internal/testenv"
)

func main() {
	plan := faults.Plan{Logf: log.Printf}
	oneNode := flag.Bool("one", false, "one node on SQLite, in place of the fleet")
	only := flag.String("only", "", "strike only with the faults whose names hold this")
	logs := flag.Bool("logs", false, "print the logs afterwards")
	flag.IntVar(&plan.People, "people", 200_000, "the size of the crowd")
	flag.IntVar(&plan.Admit, "admit", 2400, "people let in each second")
	flag.DurationVar(&plan.Over, "over", 85*time.Second, "the span of their arrivals")
	flag.DurationVar(&plan.Outage, "outage", 3*time.Second, "how long each fault lasts")
	flag.DurationVar(&plan.Calm, "calm", time.Second, "the time between faults")
	flag.Parse()
	rig.Main(func(r *rig.Run) {
		if !testenv.CanMount() {
			fmt.Println("The full disks are left out: mounting one takes root.")
		}
		start := faults.Fleet
		if *oneNode {
			start = faults.OneNode
		}
		site := start(r, plan)
		found := site.Run(site.Named(*only)...)
		if *logs {
			fmt.Fprint(os.Stderr, site.Logs())
		}
		show(found)
		if len(found.Broken) > 0 {
			r.Fatalf("%s", strings.Join(found.Broken, "\n"))
		}
	})
}

func show(found faults.Report) {
	rig.ShowRecoveries(found.Recoveries)
	fmt.Printf("\n%s\naudit %+v\nplaces %+v\nsteps %+v\nerrors %+v\nfairness %.3f, generator behind: %v\n",
		found.Document().Headline, found.Audit, found.Places, found.Steps, found.Causes, found.Fairness,
		found.Generator.Behind)
}
