package main

import (
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/e2e/faults"
	"github.com/weir/weir/internal/testenv"
)

// runWithFaults leaves out the table of costs, because the processes that bore them have been replaced.
func runWithFaults(r *rig.Run) {
	start, isKnown := map[string]func(testenv.T, faults.Plan) *faults.Site{
		"sqlite": faults.OneNode, "fleet": faults.Fleet,
	}[*setUp]
	if !isKnown {
		r.Fatalf("-setup is sqlite or fleet")
	}
	if !testenv.CanMount() {
		fmt.Println("The full disks are left out: mounting one takes root.")
	}
	s := newSite(r)
	target := start(r, faults.Plan{
		People: *people, Outage: 3 * time.Second, Calm: 7 * time.Second, Logf: log.Printf,
		Settings: func(webhookURL string) string { return s.config(r, webhookURL) },
		Roots:    s.certificate.Config.RootCAs,
	})
	s.nodes = target.Nodes
	s.db = target.DB
	found := target.RunWith(s.crowd(), target.Faults...)
	r.Check(found.Document().WriteText(os.Stdout))
	if *logs {
		fmt.Print(target.Logs())
	}
	rig.ShowRecoveries(found.Recoveries)
	checks := s.check(r, found.Result)
	last := found.Recoveries[len(found.Recoveries)-1]
	checks.Add("the crowd was there for the last fault", last.Present > 0, fmt.Sprint(last.Present, " people"))
	checks.Add("the webhook heard of everyone, under one ID", found.Steps.Unfinished+found.Steps.Doubled == 0,
		fmt.Sprintf("%+v", found.Steps))
	checks.Add("no other promise was broken", len(found.Broken) == 0, strings.Join(found.Broken, " "))
	checks.Require(r)
}
