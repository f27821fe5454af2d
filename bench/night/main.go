// Command night sends a crowd of phones through everything that Weir has for a registration: HTTPS, a limit, a room,
// the challenge, the form of examples/housing, SMS codes and a webhook. With -faults, each part of the site is
// broken in turn meanwhile. It fails unless every check holds.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime/debug"
	"time"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/e2e/faults"
	"github.com/weir/weir/internal/loadtest/crowd"
	"github.com/weir/weir/internal/loadtest/rehearse"
)

var (
	setUp    = flag.String("setup", "sqlite", "sqlite, or fleet for two nodes with Redis, PgBouncer and PostgreSQL")
	people   = flag.Int("people", 358_000, "the size of the crowd")
	over     = flag.Duration("over", 5*time.Minute, "everyone arrives, evenly, within this time")
	within   = flag.Duration("within", 15*time.Minute, "everyone must hold a reference within this time")
	limit    = flag.Duration("limit", 25*time.Minute, "the crowd is stopped after this time")
	followUp = flag.Duration("follow-up", 5*time.Minute, "codes and checks are then waited for this long")
	admit    = flag.Int("admit", 600, "people let in a second")
	smsRate  = flag.Int("sms", 1000, "messages that the gateway takes a second")
	link     = flag.Duration("link", 0, "added to each round trip of a phone")
	broken   = flag.Bool("faults", false, "strike with each of e2e/faults, which include restarts")
	logs     = flag.Bool("logs", false, "print Weir's logs afterwards")
	profile  = flag.String("profile", "", "write the generator's CPU profile to this file")
)

func main() {
	flag.Parse()
	debug.SetGCPercent(250) // the phones share their cores with Weir, and have memory to spare
	rig.Main(func(r *rig.Run) {
		if *broken {
			runWithFaults(r)
			return
		}
		s := startSite(r)
		o := s.crowd()
		stopProfile := r.ProfileCPU(*profile)
		result, err := rehearse.Run(context.Background(), o)
		stopProfile()
		r.Check(err)
		r.Check(result.Document().WriteText(os.Stdout))
		if *logs {
			for _, node := range s.nodes {
				fmt.Print(node.Output())
			}
		}
		s.describeCosts(result)
		s.check(r, result).Require(r)
	})
}

func (s *site) crowd() rehearse.Options {
	o := faults.EvenCrowd(s.nodes, s.db, *people, *over)
	o.URL = "https://" + s.nodes[0].Addr + "/apply"
	o.Roots = s.certificate.Config.RootCAs
	o.Real.Messages = s.messages
	o.Real.Checking = s.countChecking
	o.Mode = rehearse.AsPhones
	o.TimeLimit = *limit
	o.FollowUp = *followUp
	o.Link = *link
	var reportAt float64
	o.Progress = func(p crowd.Progress) {
		if p.Seconds >= reportAt {
			reportAt += 30
			log.Printf("%+v", p)
		}
	}
	return o
}
