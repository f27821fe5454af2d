// Command night sends a crowd of phones through everything that Weir has for a registration: HTTPS, a limit, a room,
// the challenge, the form of examples/housing, SMS codes and a webhook. It fails unless every check holds.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"syscall"
	"time"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/loadtest/crowd"
	"github.com/weir/weir/internal/loadtest/rehearse"
	"github.com/weir/weir/internal/testenv"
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
	restart  = flag.Duration("restart", 0, "replace each node's process at this time")
	logs     = flag.Bool("logs", false, "print Weir's logs afterwards")
	profile  = flag.String("profile", "", "write the generator's CPU profile to this file")
)

func main() {
	flag.Parse()
	rig.Main(func(r *rig.Run) {
		s := startSite(r)
		o := s.crowd()
		if *restart > 0 {
			time.AfterFunc(*restart, func() { s.restartInTurn(r) })
		}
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
		s.check(r, result)
	})
}

func (s *site) crowd() rehearse.Options {
	o := rehearse.Options{
		Scenario: rehearse.Usual(*over),
		URL:      "https://" + s.nodes[0].Addr + "/apply",
		Roots:    s.certificate.Config.RootCAs,
		Admin:    rehearse.Admin{URL: s.nodes[0].AdminURL, Token: e2e.AdminToken},
		Real:     &rehearse.Real{EachRow: s.eachRow, Messages: s.messages, Checking: s.countChecking},
	}
	o.Mode = rehearse.AsPhones
	o.People = *people
	o.Curve = crowd.Curve{Name: "even"}
	o.GiveUp = time.Hour
	o.TimeLimit = *limit
	o.FollowUp = *followUp
	o.Link = *link
	for _, node := range s.nodes[1:] {
		o.Nodes = append(o.Nodes, node.Addr)
	}
	var reportAt float64
	o.Progress = func(p crowd.Progress) {
		if p.Seconds >= reportAt {
			reportAt += 30
			log.Printf("%+v", p)
		}
	}
	return o
}

// restartInTurn upgrades each node as the manual says: the new process starts, and the old one is told to stop.
func (s *site) restartInTurn(r *rig.Run) {
	for _, node := range s.nodes {
		old := node.Process
		s.note(old.PID())
		node.Process = testenv.Start(r, e2e.WeirBinary(r), "serve", "-c", node.ConfigPath())
		old.Signal(syscall.SIGTERM)
		if old.Wait() != 0 {
			r.Fatalf("a node did not stop cleanly:\n%s", old.Output())
		}
	}
}
