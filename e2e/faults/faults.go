// Package faults breaks a real site while a crowd registers, and checks what is left.
// bench/faults runs it with a large crowd, bench/night with phones, and this package's tests with a small crowd.
package faults

import (
	"context"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/loadtest/crowd"
	"github.com/weir/weir/internal/loadtest/rehearse"
)

// A Plan is the size of a run.
type Plan struct {
	// People arrive evenly Over a span, and the room lets in Admit each second.
	People, Admit int
	Over          time.Duration
	// Outage is how long each fault lasts once it is felt, and Calm the time before the next.
	Outage, Calm time.Duration
	// Settings, if set, replaces the usual configuration. It ends with its list of forms, of which one is
	// named housing and has the webhook as its step. Its room covers /apply alone.
	Settings func(webhookURL string) string
	// Roots verify the nodes, if Settings gives them a certificate.
	Roots *x509.CertPool
	// Logf is told how the run is going.
	Logf func(format string, args ...any)
}

// A Fault is something that goes wrong. Mend does only what a supervisor or an
// operator would do to the broken part: it never touches another.
type Fault struct {
	Name         string
	Strike, Mend func()
	// Stops means that the fault must be seen to stop a node from serving.
	Stops bool
	// Forgets means that Redis loses its data, so that places are no longer promised.
	Forgets bool
}

// A Recovery is what followed one fault. Its times run from the start of Mend.
type Recovery struct {
	Fault string
	// At is when the fault struck, and Present how many people were then on their way through.
	At      time.Duration
	Present int
	// Serving is when every node gave a ticket and a reference again, and Working
	// when that registration had passed its step.
	Serving, Working time.Duration
}

// A Report is the outcome of a run.
type Report struct {
	*rehearse.Result
	Recoveries []Recovery
	Steps      Steps
	// Broken names each promise that was not kept.
	Broken []string
}

// Named returns the site's faults whose names hold a text.
func (s *Site) Named(text string) []Fault {
	return slices.DeleteFunc(slices.Clone(s.Faults), func(f Fault) bool { return !strings.Contains(f.Name, text) })
}

// Run is RunWith a light crowd.
func (s *Site) Run(faults ...Fault) Report {
	s.t.Helper()
	return s.RunWith(s.lightCrowd(), faults...)
}

// RunWith sends a crowd, and strikes with each fault in turn. It ends the test if the
// site does not recover from one within two minutes.
func (s *Site) RunWith(o rehearse.Options, faults ...Fault) Report {
	s.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	var rehearsing sync.WaitGroup
	defer rehearsing.Wait()
	defer cancel()
	var progress atomic.Pointer[crowd.Progress]
	progress.Store(&crowd.Progress{})
	mended := make(chan struct{})
	ended := make(chan error, 1)

	o.Progress = func(p crowd.Progress) {
		if before := progress.Swap(&p); int(p.Seconds)/10 > int(before.Seconds)/10 {
			s.plan.Logf("%+v", p)
		}
	}
	eachRow := o.Real.EachRow
	o.Real.EachRow = func(visit func(reference, subject string)) error {
		select {
		case <-mended:
			return eachRow(visit)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	var report Report
	start := time.Now()
	promisedUntil := crowd.MaxTime
	rehearsing.Go(func() {
		var err error
		report.Result, err = rehearse.Run(ctx, o)
		ended <- err
	})
	s.await("someone has registered", func() bool { return progress.Load().Served > 0 || len(ended) > 0 })

	for _, fault := range faults {
		time.Sleep(s.plan.Calm)
		now := progress.Load()
		recovery := Recovery{Fault: fault.Name, At: time.Since(start), Present: now.Arrived - now.Served - now.GaveUp}
		if fault.Forgets {
			promisedUntil = min(promisedUntil, time.Duration(now.Seconds*float64(time.Second)))
		}
		recovery.Serving, recovery.Working = s.suffer(fault)
		report.Recoveries = append(report.Recoveries, recovery)
		s.plan.Logf("%+v", recovery)
	}
	close(mended)
	for ; len(ended) == 0; time.Sleep(time.Second) {
		s.await("the site serves the last of the crowd", func() bool { return s.probe() != "" })
	}
	s.check(<-ended)
	s.plan.Logf("the crowd has gone: %+v, %+v; waiting for the steps", report.Audit, report.Places)
	report.Steps = s.auditSteps(ctx)
	report.judge(promisedUntil)
	return report
}

// EvenCrowd arrives evenly at the nodes' /apply, and registers for real. Nobody gives up.
func EvenCrowd(nodes []*e2e.Weir, db *database.DB, people int, over time.Duration) rehearse.Options {
	o := rehearse.Options{
		Scenario: rehearse.Usual(over),
		URL:      nodes[0].URL + "/apply",
		Admin:    rehearse.Admin{URL: nodes[0].AdminURL, Token: e2e.AdminToken},
		Real:     &rehearse.Real{},
	}
	o.Real.EachRow = func(visit func(reference, subject string)) error {
		return eachRow(context.Background(), db, func(r row) { visit(r.reference, r.subject) })
	}
	for _, node := range nodes[1:] {
		o.Nodes = append(o.Nodes, node.Addr)
	}
	o.People = people
	o.Curve = crowd.Curve{Name: "even"}
	o.GiveUp = time.Hour
	return o
}

func (s *Site) lightCrowd() rehearse.Options {
	o := EvenCrowd(s.Nodes, s.DB, s.plan.People, s.plan.Over)
	o.Mode = rehearse.Light
	o.Clients = rehearse.ByHeader
	o.TimeLimit = 2*s.plan.Over + 5*time.Minute
	o.Sleep = o.Typing
	return o
}

func (s *Site) suffer(fault Fault) (serving, working time.Duration) {
	fault.Strike()
	if fault.Stops {
		s.await("the site feels this: "+fault.Name, func() bool {
			for _, disk := range s.full {
				disk.Fill(s.t) // a server may have deleted a file
			}
			return s.probe() == ""
		})
	}
	time.Sleep(s.plan.Outage)
	start := time.Now()
	fault.Mend()
	var reference string
	s.await("the site serves again after this: "+fault.Name, func() bool {
		reference = s.probe()
		return reference != ""
	})
	serving = time.Since(start)
	s.await("steps run again after this: "+fault.Name, func() bool { return s.accepted(reference) })
	return serving, time.Since(start)
}

func (r *Report) judge(promisedUntil time.Duration) {
	r.Broken = r.Failures
	breaks := func(broken bool, format string, args ...any) {
		if broken {
			r.Broken = append(r.Broken, fmt.Sprintf(format, args...))
		}
	}
	breaks(r.Served != r.People, "Only %d of %d people got a reference.", r.Served, r.People)
	breaks(r.Places.Held < r.Served, "Only %d people were seen to hold a ticket.", r.Places.Held)
	breaks(!r.Places.Kept() && r.Places.WrongFrom < promisedUntil.Seconds(), "Places were not kept: %+v.", r.Places)
	breaks(r.Steps.Unfinished > 0, "The steps of %d registrations did not finish.", r.Steps.Unfinished)
	breaks(r.Steps.Doubled > 0, "%d calls repeated a registration under another ID.", r.Steps.Doubled)
}
