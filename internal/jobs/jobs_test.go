package jobs

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/database/databasetest"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/jobs/sms"
	"github.com/weir/weir/internal/jobs/step"
	"github.com/weir/weir/internal/testenv"
)

func TestJobs(t *testing.T) {
	cases := map[string]func(*testing.T, databasetest.Location){
		"flow": testFlow, "claims and erasure": testClaimsAndErasure, "failures": testFailures, "outcomes": testOutcomes,
		"two workers": testTwoWorkers, "retired step": testRetiredStep,
		"rescue": testRescue, "expired code": testExpiredCode,
		"spent budget": testSpentBudget,
		"late worker":  testLateWorker, "rechecking everyone": testRecheckingEveryone,
		"outdated notices": testOutdatedNotices,
	}
	for name, run := range cases {
		cases[name] = func(t *testing.T, at databasetest.Location) {
			t.Parallel()
			run(t, at)
		}
	}
	databasetest.Run(t, cases)
}

func testFlow(t *testing.T, at databasetest.Location) {
	var second list[string]
	n := open(t, at,
		text("receipt", "got {id}", false),
		check("first", func(d step.Delivery) (step.Verdict, error) {
			return step.Verdict{Rejected: strings.Contains(d.Record.Answers, `"id":"2"`), Reason: "too rich"}, nil
		}),
		text("no", "no {id}: {reason}", true), passing("second", &second), text("yes", "yes {reference}", false))
	accepted, rejected, abroad := n.submit(1, mobile), n.submit(2, mobile), n.submit(3, "+33612345678")
	equal(t, n.report().Backlog, 3)
	n.start()
	n.await(accepted, registry.Accepted)
	n.await(abroad, registry.Accepted)
	equal(t, n.await(rejected, registry.Rejected).Reason, "too rich")
	n.awaitIdle()
	equal(t, len(second.all()), 2)
	equal(t, fmt.Sprint(slices.Sorted(slices.Values(n.inbox.all()))), "[got 1 got 2 no 2: too rich yes "+accepted+"]")
}

func testClaimsAndErasure(t *testing.T, at databasetest.Location) {
	var seen list[string]
	release := make(chan struct{})
	slow := check("slow", func(d step.Delivery) (step.Verdict, error) {
		seen.add(d.Record.Reference)
		<-release
		return step.Verdict{}, nil
	})
	var later list[string]
	n := open(t, at, slow, passing("later", &later))
	squatter, owner, erased := n.submit(1, mobile), n.submit(1, "+213661234567"), n.submit(2, mobile)
	n.start()
	testenv.Eventually(t, "all three are at the step", func() bool { return len(seen.all()) == 3 })

	weir.Must(n.register.Uphold(t.Context(), owner, registry.Act{}))
	equal(t, n.register.Erase(t.Context(), erased), nil)
	close(release)
	n.await(owner, registry.Accepted)
	n.awaitIdle()
	n.await(squatter, registry.Dismissed)
	equal(t, len(later.all()), 1)
}

func testFailures(t *testing.T, at databasetest.Location) {
	var ids list[string]
	var mended atomic.Bool
	flaky := check("flaky", func(d step.Delivery) (step.Verdict, error) {
		ids.add(d.ID)
		if !mended.Load() {
			return step.Verdict{}, errors.New("it answered 500")
		}
		return step.Verdict{}, nil
	})
	flaky.Attempts = 2
	n := open(t, at, flaky)
	reference := n.submit(1, mobile)
	n.start()
	testenv.Eventually(t, "the job gives up", func() bool { return n.report().Steps[0].Failed == 1 })
	n.await(reference, registry.Checking)
	id := ids.all()[0]
	const steps = "/api/forms/housing/steps/"
	n.call("GET", steps+"flaky/failures", "", 200, id, `"attempts":2,"gave_up":true,"error":"it answered 500"`)
	n.call("GET", steps+"flaky/failures?after=999", "", 200, `"failures":[]`)
	n.call("GET", steps+"misspelt/failures", "", 404)
	n.call("POST", steps+"misspelt/retry", "", 404)
	n.call("POST", "/api/outcomes/"+id, `{"outcome":"accepted"}`, 409)
	mended.Store(true)
	n.call("POST", steps+"flaky/retry?id="+id+"0", "", 200, `"retried":0`)
	n.call("POST", steps+"flaky/retry", "", 200, `"retried":1`)
	n.await(reference, registry.Accepted)
	equal(t, fmt.Sprint(ids.all()), fmt.Sprint([]string{id, id, id}))
}

func testOutcomes(t *testing.T, at databasetest.Location) {
	var published list[string]
	broker := passing("broker", &published)
	broker.ResendAfter = 50 * time.Millisecond
	n := open(t, at, broker)
	reference := n.submit(1, mobile)
	n.start()
	testenv.Eventually(t, "a message that nobody answered is sent again", func() bool { return len(published.all()) >= 2 })
	n.await(reference, registry.Checking)
	id := published.all()[0]
	equal(t, published.all()[1], id)

	api := open(t, at, broker) // a node that does no work
	api.call("POST", "/api/outcomes/"+id, `{"outcome":"maybe"}`, 400, "a verdict is")
	api.call("POST", "/api/outcomes/"+reference, `{"outcome":"accepted"}`, 400, "the ID")
	api.call("POST", "/api/outcomes/0000-0000-0000"+id[len(reference):], `{"outcome":"accepted"}`, 200, `"applied":false`)
	api.call("POST", "/api/outcomes/"+id, `{"outcome":"rejected","reason":"owns\u0000\na home"}`, 200, `"applied":true`)
	api.call("POST", "/api/outcomes/"+id, `{"outcome":"accepted"}`, 200, `"applied":false`)
	equal(t, n.await(reference, registry.Rejected).Reason, "owns a home")
	n.awaitIdle()
}

func testTwoWorkers(t *testing.T, at databasetest.Location) {
	const people = 60
	var seen list[string]
	var busy, most atomic.Int64
	var calls [2]atomic.Int64
	var nodes [2]*node
	var opening sync.WaitGroup
	release := make(chan struct{})
	for i := range nodes {
		counting := check("counting", func(d step.Delivery) (step.Verdict, error) {
			if now := busy.Add(1); now > int64(unhurried.Concurrency) {
				most.Store(now)
			}
			defer busy.Add(-1)
			calls[i].Add(1)
			seen.add(d.Record.Reference)
			<-release
			return step.Verdict{}, nil
		})
		counting.Rate = weir.Rate{Count: 50, Period: time.Second} // which also bounds what one worker fetches
		opening.Go(func() { nodes[i] = open(t, at, counting) })
	}
	opening.Wait()
	stopFirst := nodes[0].start()
	nodes[1].start()
	testenv.Eventually(t, "the slots are shared", func() bool {
		return nodes[0].gates[1].shrink(99) == 2 && nodes[1].gates[1].shrink(99) == 2
	})
	for id := range people {
		nodes[1].submit(id, mobile)
	}
	testenv.Eventually(t, "both are at work", func() bool { return calls[0].Load() == 2 && calls[1].Load() == 2 })

	var stopping sync.WaitGroup
	stopping.Go(stopFirst)
	testenv.Eventually(t, "the first is draining", func() bool { return !nodes[0].gates[1].isOpen() })
	start := time.Now()
	close(release)
	stopping.Wait()
	nodes[1].awaitIdle()
	equal(t, most.Load(), 0)
	equal(t, calls[0].Load(), 2)
	equal(t, len(seen.all()), people) // a drain repeats nothing
	if took := time.Since(start); took < time.Second {
		t.Errorf("%d calls at 50 a second took %v", people-4, took)
	}
}

func testRetiredStep(t *testing.T, at databasetest.Location) {
	var seen list[string]
	old := open(t, at, passing("old", &seen))
	reference := old.submit(1, mobile)
	equal(t, (&relay{Service: old.Service, flow: old.flows[0]}).turn(t.Context()), nil)

	n := open(t, at, passing("new", &seen))
	n.start()
	n.call("GET", "/api/jobs", "", 200, `{"step":"old","retired":true,"waiting":1`)
	n.call("POST", "/api/forms/housing/steps/old/retry", "", 200, `"retried":1`)
	n.await(reference, registry.Accepted)
}

// An outage can lose the reply to a fetch, or the note that a job has failed.
func testRescue(t *testing.T, at databasetest.Location) {
	n := open(t, at, passing("check", &list[string]{}))
	n.submit(1, mobile)
	equal(t, errors.Join(n.beat(t.Context()), (&relay{Service: n.Service, flow: n.flows[0]}).turn(t.Context())), nil)
	owner := n.DB.Pick(`ARRAY[$1::text]`, `jsonb_array($1)`)
	weir.Must(n.DB.Writer.Exec(`UPDATE river_job SET state = 'running', attempt = 1, attempted_by = `+owner, n.id))
	var suspects map[int64]bool
	rescue := func(running int64) {
		t.Helper()
		suspects = weir.Must(n.rescue(t.Context(), suspects))
		equal(t, n.report().Steps[0].Running, running)
	}
	release := n.hold(1)
	rescue(1)
	rescue(1)
	release()
	rescue(1)
	rescue(0)
	var spent int
	equal(t, n.DB.Reader.QueryRow(`SELECT attempt FROM river_job`).Scan(&spent), nil)
	equal(t, spent, 0)
}

func testExpiredCode(t *testing.T, at databasetest.Location) {
	n := open(t, at, text("receipt", "receipt", false))
	now := time.Now()
	late := sms.Holder{Number: "+213661234567"}
	weir.Must(n.SMS.Codes.Ask(sms.Holder{Number: mobile}, "fresh", now))
	weir.Must(n.SMS.Codes.Ask(late, "stale", now.Add(-sms.CodeLifetime)))
	n.start()
	testenv.Eventually(t, "the queue is empty", func() bool { return weir.Must(n.Report(t.Context())).SMS.Prompt == 0 })
	equal(t, fmt.Sprint(n.inbox.all()), "[fresh]")
	equal(t, weir.Must(n.SMS.Codes.Exemption(late, now)).Excused, true)
	equal(t, weir.Must(n.Report(t.Context())).SMS.Used, 1)
}

func testSpentBudget(t *testing.T, at databasetest.Location) {
	n := open(t, at, text("receipt", "receipt", false))
	n.SMS.Outbox.Budget.ForCodes = n.SMS.Outbox.Budget.Daily
	reference := n.submit(1, mobile)
	stop := n.start()
	n.await(reference, registry.Accepted)
	testenv.Eventually(t, "the text is put off", func() bool {
		g := n.flows[0].steps[0].gate
		g.mu.Lock()
		defer g.mu.Unlock()
		return !g.next.IsZero()
	})
	stop()
	equal(t, len(n.inbox.all()), 0)

	raised := open(t, at, text("receipt", "receipt", false))
	raised.start()
	raised.awaitIdle()
	equal(t, fmt.Sprint(raised.inbox.all()), "[receipt]")
}
