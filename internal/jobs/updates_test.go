package jobs

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/database/databasetest"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/jobs/step"
	"github.com/weir/weir/internal/testenv"
)

func TestAnotherSystemEndsWithEachRegistrationsStatus(t *testing.T) {
	databasetest.Run(t, map[string]func(*testing.T, databasetest.Location){"": testUpdates})
}

func testUpdates(t *testing.T, at databasetest.Location) {
	t.Parallel()
	ctx := t.Context()
	var messages list[gjson.Result]
	rule := check("rule", func(d step.Delivery) (step.Verdict, error) {
		return step.Verdict{Rejected: strings.Contains(d.Record.Answers, `"id":"9`), Reason: "too rich"}, nil
	})
	broker := check("broker", func(d step.Delivery) (step.Verdict, error) {
		messages.add(gjson.ParseBytes(d.JSON()))
		return step.Verdict{}, nil
	})
	broker.Check = broker.Check.WithoutClaims()
	broker.TakesUpdates = true
	n := open(t, at, rule, broker)
	n.register.PublishesUpdates = true

	// latestUpdate reads the messages as the manual tells a consumer to.
	latestUpdate := func(reference string) string {
		var latest gjson.Result
		for _, m := range messages.all() {
			isUpdate := m.Get("type").Str == "registration.updated" && m.Get("data.reference").Str == reference
			if isUpdate && m.Get("timestamp").Str >= latest.Get("timestamp").Str {
				latest = m
			}
		}
		return latest.Get("[data.status,data.reason,data.answers.id]").Raw
	}
	amendTo := func(id string) registry.Correction {
		amend := func(stored []string) ([]string, error) { return []string{id, stored[1]}, nil }
		return registry.Correction{Act: byStaff, Amend: amend}
	}
	var all []string
	for _, id := range []int{1, 2, 3, 4, 5, 6, 9} {
		all = append(all, n.submit(id, mobile))
	}
	upheld, dismissed := n.submit(5, "+213550000001"), n.submit(6, "+213550000001")
	n.start()
	n.awaitIdle()

	weir.Must(n.register.Reject(ctx, all[0], byStaff))
	weir.Must(n.register.Withdraw(ctx, all[1], byStaff))
	weir.Must(n.register.Correct(ctx, all[2], amendTo("33")))
	weir.Must(n.register.Correct(ctx, all[3], amendTo("94")))
	weir.Must(n.register.Uphold(ctx, upheld, byStaff))
	weir.Must(n.register.Dismiss(ctx, dismissed, byStaff))
	weir.Must(n.register.Accept(ctx, all[6], byStaff))
	n.awaitIdle()
	testenv.Eventually(t, "no update is queued", func() bool { return !weir.Must(n.register.HasUpdates(ctx)) })
	n.awaitIdle()
	for reference, want := range map[string]string{
		all[0]: `["rejected","owns a house"]`, all[1]: `["withdrawn"]`, all[2]: `["accepted","33"]`,
		all[3]: `["rejected","too rich"]`, all[4]: `["dismissed"]`, all[5]: `[]`, all[6]: `["accepted","9"]`,
		upheld: `["accepted","5"]`, dismissed: `[]`,
	} {
		equal(t, latestUpdate(reference), want)
	}
}
