package jobs

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/database/databasetest"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/jobs/step"
	"github.com/weir/weir/internal/testenv"
)

var byStaff = registry.Act{By: "caseworker", Reason: "owns a house", At: time.Now()}

// awaitTexts returns all that were sent, in order of their words, once nothing is left to send.
func (n *node) awaitTexts() string {
	n.t.Helper()
	n.awaitIdle()
	testenv.Eventually(n.t, "no notice is left", func() bool {
		return weir.Must(n.register.NoticesWaiting(n.t.Context(), 1)) == 0
	})
	n.awaitIdle()
	return strings.Join(slices.Sorted(slices.Values(n.inbox.all())), "|")
}

func testLateWorker(t *testing.T, at databasetest.Location) {
	var seen list[string]
	release := make(chan struct{})
	slow := check("slow", func(d step.Delivery) (step.Verdict, error) {
		seen.add(d.ID)
		<-release
		return step.Verdict{Rejected: strings.Contains(d.Record.Answers, `"id":"2"`)}, nil
	})
	n := open(t, at, slow, text("yes", "yes {id}", false), text("no", "no {id}: {reason}", true))
	rejected, corrected := n.submit(1, mobile), n.submit(2, "+33612345678")
	n.start()
	testenv.Eventually(t, "both are at the step", func() bool { return len(seen.all()) == 2 })

	weir.Must(n.register.Reject(t.Context(), rejected, byStaff))
	amend := func(stored []string) ([]string, error) { return []string{"3", stored[1]}, nil }
	weir.Must(n.register.Correct(t.Context(), corrected, registry.Correction{Act: byStaff, Amend: amend}))
	testenv.Eventually(t, "the correction is being checked", func() bool { return len(seen.all()) == 3 })
	close(release)
	n.await(corrected, registry.Accepted)
	equal(t, n.awaitTexts(), "no 1: owns a house")
	n.await(rejected, registry.Rejected)
}

func testRecheckingEveryone(t *testing.T, at databasetest.Location) {
	var isStricter atomic.Bool
	rule := check("rule", func(d step.Delivery) (step.Verdict, error) {
		fails := isStricter.Load() && !strings.Contains(d.Record.Answers, `"id":"1"`)
		return step.Verdict{Rejected: fails, Reason: "too rich"}, nil
	})
	n := open(t, at, text("receipt", "got {id}", false), rule, text("no", "no {id}: {reason}", true))
	same, changed, appealed := n.submit(1, mobile), n.submit(2, mobile), n.submit(3, "+33612345678")
	n.start()
	equal(t, n.awaitTexts(), "got 1|got 2")
	weir.Must(n.register.Accept(t.Context(), appealed, byStaff))

	isStricter.Store(true)
	equal(t, weir.Must(n.register.RecheckAll(t.Context(), byStaff)), 2)
	equal(t, n.awaitTexts(), "got 1|got 2|no 2: too rich")
	n.await(same, registry.Accepted)
	n.await(appealed, registry.Accepted)
	events := weir.Must(n.register.History(t.Context(), weir.Must(n.register.Find(t.Context(), changed))))
	last := events[len(events)-1]
	equal(t, fmt.Sprintln(len(events), last.By, last.Was, last.Status), "3 (the checks) accepted rejected\n")
}

func testOutdatedNotices(t *testing.T, at databasetest.Location) {
	n := open(t, at)
	reference := n.submit(1, mobile)
	weir.Must(n.register.Accept(t.Context(), reference, byStaff))
	weir.Must(n.register.Reject(t.Context(), reference, byStaff))
	equal(t, n.report().Steps[0], StepReport{Step: noticesStep, Tally: Tally{Waiting: 2}})
	n.start()
	testenv.Eventually(t, "both have gone", func() bool { return len(weir.Must(n.Report(t.Context())).Forms) == 0 })
	testenv.Eventually(t, "one has arrived", func() bool { return len(n.inbox.all()) > 0 })
	equal(t, strings.Join(n.inbox.all(), "|"), "Registration "+reference+" was rejected. owns a house")
}
