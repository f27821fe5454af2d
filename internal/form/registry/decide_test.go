package registry

import (
	"bytes"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/database/databasetest"
	"github.com/weir/weir/internal/form/draw"
	"github.com/weir/weir/internal/form/field"
)

func TestCasework(t *testing.T) {
	databasetest.Run(t, map[string]func(*testing.T, location){
		"rival claims": rivalClaims, "erasure": erasure, "withdrawal": withdrawal, "corrections": corrections,
		"a new phone": newPhone, "retention": retention, "counts follow every change": countsFollowChanges,
	})
}

var (
	byStaff  = Act{By: "caseworker", Reason: "papers seen", At: noon}
	byPerson = Act{By: ThePerson, At: noon}
)

func failure[T any](_ T, err error) error { return err }

func to(act Act, values ...string) Correction {
	return Correction{Act: act, Amend: func([]string) ([]string, error) { return values, nil }}
}

func actions(t *testing.T, r *Register, reference string) string {
	events := must(r.History(t.Context(), must(r.Find(t.Context(), reference))))
	return fmt.Sprint(database.Column(events, func(e Event) Action { return e.Action }))
}

func takeNotices(t *testing.T, r *Register) (notices []string) {
	equal(t, r.store.db.Transact(t.Context(), func(tx *sql.Tx) error {
		for _, dispatch := range must(r.TakeNotices(t.Context(), tx, 100)) {
			notices = append(notices, string(dispatch.Notice)+" "+dispatch.Reference)
		}
		return nil
	}), nil)
	slices.Sort(notices)
	return notices
}

func wantForgotten(t *testing.T, at location, r *Register) {
	t.Helper()
	var left int
	const count = `SELECT (SELECT count(*) FROM weir_history WHERE changes LIKE '%Forgotten%') +
		(SELECT count(*) FROM weir_registrations WHERE answers || reason LIKE '%Forgotten%')`
	equal(t, r.store.db.Reader.QueryRow(count).Scan(&left), nil)
	equal(t, left, 0)
	if at.Path != "" {
		onDisk := append(must(os.ReadFile(at.Path)), must(os.ReadFile(at.Path+"-wal"))...)
		equal(t, bytes.Contains(onDisk, []byte("Forgotten")), false)
		equal(t, bytes.Contains(onDisk, []byte("Kept")), true)
	}
}

func rivalClaims(t *testing.T, at location) {
	r, ctx := node(t, at, housing()), t.Context()
	r.SendNotices()
	stranger, owner := answers("1", "+1", "Stranger"), answers("1", "+2", "Owner")
	squat, claim := accept(t, r, stranger).Reference, accept(t, r, owner).Reference
	equal(t, must(r.OpenClaims(ctx, 0, 10))[0].Reference, claim)
	equal(t, failure(r.Dismiss(ctx, squat, byStaff)), error(ErrNotAClaim))

	for range 2 {
		equal(t, must(r.Uphold(ctx, claim, byStaff)).Rival, false)
	}
	equal(t, must(first(r.Registrations(ctx))).Reference, claim)
	equal(t, must(r.DismissedClaims(ctx, 0, 10))[0].Reference, squat)
	equal(t, accept(t, r, owner), Outcome{Reference: claim, Status: Received, Resent: true})
	equal(t, accept(t, r, stranger), Outcome{Reference: squat, Status: Dismissed, Resent: true, Rival: true})
	equal(t, fmt.Sprint(takeNotices(t, r)), "[displaced "+squat+" upheld "+claim+"]")

	third := accept(t, r, answers("1", "+3", "Third")).Reference
	must(r.Dismiss(ctx, third, byStaff))
	equal(t, must(r.Count(ctx)), Counts{Registrations: 1, Claims: 2})
	equal(t, failure(r.Uphold(ctx, third, byStaff)), error(ErrDismissed))

	equal(t, must(r.Reopen(ctx, squat, byStaff)).Rival, true)
	must(r.Uphold(ctx, squat, byStaff))
	equal(t, must(r.Person(ctx, "1", 10))[0].Reference, squat)
	equal(t, actions(t, r, squat), "[submitted displaced reopened upheld]")

	must(r.Reopen(ctx, third, byStaff))
	equal(t, r.Close(ctx), nil)
	must(r.KeepSeal(ctx, draw.Sealed{Seal: []byte("a seal")}, must(r.HistoryMark(ctx))))
	equal(t, failure(r.Uphold(ctx, third, byStaff)), error(ErrSealed))
	equal(t, failure(r.Reject(ctx, squat, byStaff)), error(ErrSealed))
	equal(t, failure(r.Correct(ctx, squat, to(byStaff, "1", "+1", "B"))), error(ErrSealed))
	equal(t, failure(r.RecheckAll(ctx, byStaff)), error(ErrSealed))
}

func erasure(t *testing.T, at location) {
	r, ctx := node(t, at, housing()), t.Context()
	r.SendNotices()
	registration := accept(t, r, answers("1", "+1", "Forgotten A")).Reference
	claim := accept(t, r, answers("1", "+2", "Forgotten B")).Reference
	accept(t, r, answers("2", "+1", "Kept"))
	must(r.Correct(ctx, registration, to(byStaff, "1", "+1", "Forgotten Z")))

	equal(t, r.Erase(ctx, registration), nil)
	equal(t, r.Erase(ctx, registration), ErrNotFound)
	equal(t, must(r.Find(ctx, claim)).Rival, true)
	accept(t, r, answers("1", "+3", "Forgotten C"))
	equal(t, len(must(r.ErasePerson(ctx, "1"))), 2)
	equal(t, failure(r.Receipt(claim)), ErrNotFound)
	equal(t, must(r.Count(ctx)), Counts{Registrations: 1})
	equal(t, len(takeNotices(t, r)), 0)
	wantForgotten(t, at, r)
}

func withdrawal(t *testing.T, at location) {
	r, ctx := node(t, at, housing()), t.Context()
	squat := accept(t, r, answers("1", "+1", "Stranger")).Reference
	claim := accept(t, r, answers("1", "+2", "Owner")).Reference
	equal(t, must(r.Withdraw(ctx, squat, byPerson)).Status, Withdrawn)
	equal(t, must(r.Correct(ctx, claim, to(byPerson, "1", "+2", "The owner"))).Rival, true)
	equal(t, must(r.Count(ctx)), Counts{Claims: 1, OpenClaims: 1})
	equal(t, failure(r.Correct(ctx, squat, to(byPerson, "1", "+1", "B"))), error(ErrWithdrawn))

	must(r.Uphold(ctx, claim, byStaff))
	secondPhone := accept(t, r, answers("1", "+3", "The owner")).Reference
	must(r.Withdraw(ctx, claim, byStaff))
	equal(t, must(r.Receipt(secondPhone)).Status, Withdrawn)
	equal(t, must(r.Count(ctx)), Counts{})

	equal(t, must(r.Reopen(ctx, secondPhone, byStaff)).Rival, true)
	equal(t, must(r.Reopen(ctx, claim, byStaff)).Rival, false)
}

func corrections(t *testing.T, at location) {
	r, ctx := node(t, at, housing()), t.Context()
	taken := accept(t, r, answers("2", "+2", "Other")).Reference
	reference := accept(t, r, answers("1", "+1", "Amnia")).Reference
	later := Act{By: "caseworker", Reason: "a typo", At: noon.Add(time.Hour)}
	var record Record
	for range 2 {
		record = must(r.Correct(ctx, reference, to(later, "1", "+1", "Amina")))
	}
	equal(t, record.ReceivedAt, noon)
	changes := []Change{{"name", "Amnia", "Amina"}}
	want := Event{later.At, "caseworker", ActionCorrected, Received, Received, "a typo", changes}
	equal(t, fmt.Sprint(must(r.History(ctx, record))[1:]), fmt.Sprint([]Event{want}))

	equal(t, must(r.Correct(ctx, reference, to(byPerson, "2", "+1", "Amina"))).Rival, true)
	equal(t, must(r.Find(ctx, taken)).Rival, false)
	equal(t, must(r.Correct(ctx, reference, to(byPerson, "3", "+1", "Amina"))).Rival, false)
	equal(t, accept(t, r, answers("1", "+9", "Third")).Rival, false)

	must(r.Reject(ctx, reference, byStaff))
	equal(t, must(r.Correct(ctx, reference, to(byPerson, "3", "+1", "Amine"))).Reason, byStaff.Reason)
	equal(t, must(r.Correct(ctx, reference, to(byStaff, "3", "+1", "Amina"))).Status, Received)
	equal(t, r.Close(ctx), nil)
	equal(t, failure(r.Correct(ctx, reference, to(byPerson, "3", "+1", "Late"))), ErrClosed)
}

func newPhone(t *testing.T, at location) {
	r, ctx := node(t, at, verifying()), t.Context()
	r.SendNotices()
	reference := accept(t, r, proved("1", "+11", "Amina")).Reference
	record := must(r.Correct(ctx, reference, to(byStaff, "1", "+12", "Amina")))
	equal(t, record.Answers, `{"id":"1","phone":"+12","name":"Amina"}`)
	equal(t, must(r.Unconfirmed(ctx, 0, 10))[0].Reference, reference)
	equal(t, fmt.Sprint(takeNotices(t, r)), "[new_phone "+reference+"]")

	equal(t, accept(t, r, proved("1", "+99", "Stranger")).Rival, true)
	equal(t, must(r.Confirm(reference)), Outcome{Reference: reference, Status: Received})
	equal(t, len(must(r.Unconfirmed(ctx, 0, 10))), 0)
	equal(t, must(r.Correct(ctx, reference, to(byStaff, "1", "+12", "A"))).Answers,
		`{"id":"1","phone":"+12","name":"A","_verified":"true"}`)
}

func retention(t *testing.T, at location) {
	r, ctx := node(t, at, housing()), t.Context()
	r.SendNotices()
	loser := accept(t, r, answers("1", "+1", "Forgotten A")).Reference
	kept := accept(t, r, answers("2", "+2", "Kept")).Reference
	must(r.Correct(ctx, loser, to(byStaff, "1", "+1", "Forgotten B")))
	must(r.Reject(ctx, loser, Act{By: "caseworker", Reason: "Forgotten owns a house"}))
	june, july := noon.AddDate(0, 11, 0), noon.AddDate(1, 0, 0)
	equal(t, r.SetRetention(ctx, june, july), nil)

	equal(t, must(r.ApplyRetention(ctx, june.Add(-time.Second))), 0)
	equal(t, must(r.ApplyRetention(ctx, june)), 1)
	wantForgotten(t, at, r)
	equal(t, must(r.Receipt(loser)).Status, Rejected)
	equal(t, failure(r.Person(ctx, "1", 10)), ErrNotFound)
	equal(t, len(must(r.WithPhone(ctx, "+1", 10))), 0)
	equal(t, len(takeNotices(t, r)), 0)
	equal(t, failure(r.Accept(ctx, loser, byStaff)), error(ErrErased))

	newcomer := must(r.Submit(answers("3", "+3", "Newcomer"), july.Add(time.Second))).Reference
	equal(t, must(r.ApplyRetention(ctx, july.Add(time.Minute))), 1)
	equal(t, must(r.Find(ctx, kept)).Erased(), true)
	equal(t, must(r.Find(ctx, newcomer)).Erased(), false)
}

// One node changes rows at random, and another's census must agree with the database after each change.
func countsFollowChanges(t *testing.T, at location) {
	form := verifying()
	options := &field.Options{}
	for _, value := range []string{"north", "south"} {
		equal(t, options.Add(field.Option{Value: value}), nil)
	}
	form.Fields[2] = field.Field{Name: "region", Type: field.Choice, Options: options}
	r, counter, ctx := node(t, at, form), node(t, at, form), t.Context()
	random := rand.New(rand.NewPCG(21, 3))
	values := func() []string {
		region := []string{"north", "south", "gone", ""}[random.IntN(4)]
		return []string{fmt.Sprint(random.IntN(6)), fmt.Sprint("+", random.IntN(3)), region}
	}
	references := []string{accept(t, r, proved(values()...)).Reference}
	// The rows must straddle the end of a block.
	skip := r.store.db.Pick(`SELECT setval(pg_get_serial_sequence('weir_registrations', 'id'), 1018)`,
		`UPDATE sqlite_sequence SET seq = 1018 WHERE name = 'weir_registrations'`)
	must(r.store.db.Writer.Exec(skip))
	for range 120 {
		var err error
		reference := references[random.IntN(len(references))]
		changes := []func(){
			func() { references = append(references, accept(t, r, proved(values()...)).Reference) },
			func() { references = append(references, accept(t, r, unproved(values()...)).Reference) },
			func() { err = failure(r.Correct(ctx, reference, to(byStaff, values()...))) },
			func() { err = failure(r.Waive(reference, byStaff)) },
			func() { err = failure(r.Reject(ctx, reference, byStaff)) },
			func() { err = failure(r.Uphold(ctx, reference, byStaff)) },
			func() { err = failure(r.Dismiss(ctx, reference, byStaff)) },
			func() { err = failure(r.Withdraw(ctx, reference, byStaff)) },
			func() { err = failure(r.Reopen(ctx, reference, byStaff)) },
			func() { err = r.Erase(ctx, reference) },
			func() { err = r.store.MergeBlockChanges(ctx) },
		}
		changes[random.IntN(len(changes)+2)%len(changes)]()
		if database.RowFault(err) != "" {
			t.Fatal(err)
		}
		total, groups, err := counter.Tally(ctx, "region")
		equal(t, err, nil)
		equal(t, total.Counts(), must(r.Count(ctx)))
		south := must(collect(r.records(ctx, r.store.db.Reader, `answers LIKE '%south%' AND status = 'withdrawn'`)))
		equal(t, groups[1].Of(Withdrawn), int64(len(south)))
		called := must(collect(r.records(ctx, r.store.db.Reader, `answers LIKE '%"+1"%' ORDER BY id`)))
		equal(t, slices.Equal(must(counter.WithPhone(ctx, "+1", 1000)), called), true)
	}
}
