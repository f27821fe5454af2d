package registry

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/internal/database/databasetest"
	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/testenv"
)

type location = databasetest.Location

func TestEveryEngine(t *testing.T) {
	databasetest.Run(t, map[string]func(*testing.T, location){
		"resends":                    resends,
		"twins on two nodes":         twins,
		"overlapping batches":        overlappingBatches,
		"idempotency keys":           idempotencyKeys,
		"one solution buys one row":  oneSolution,
		"one bad row in a batch":     oneBadRow,
		"the form changes":           formChanges,
		"no unique field, two forms": twoForms,
		"a list closes under load":   closingUnderLoad,
		"unconfirmed rows":           unconfirmedRows,
		"confirming in one batch":    confirmingInOneBatch,
		"confirming on two nodes":    confirmingOnTwoNodes,
		"finding after changes":      findingAfterChanges,
	})
}

var noon = time.Date(2027, 7, 5, 12, 0, 0, 0, time.UTC)

func housing() Form {
	return Form{Name: "housing", Unique: 0, Proof: []int{1}, Fields: []field.Field{
		{Name: "id", Type: field.Digits}, {Name: "phone", Type: field.Phone}, {Name: "name", Type: field.Text},
	}}
}

// node opens the database as one more process would.
func node(t *testing.T, at location, form Form) *Register {
	t.Helper()
	register, err := New(at.Open(t), Options{Patience: time.Minute}).Open(t.Context(), form)
	if err != nil {
		t.Fatal(err)
	}
	return register
}

func answers(values ...string) Submission { return Submission{Values: values, Language: "fr"} }

func accept(t *testing.T, r *Register, submission Submission) Outcome {
	t.Helper()
	outcome, err := r.Submit(submission, noon)
	if err != nil {
		t.Errorf("%v: %v", submission.Values, err)
	}
	return outcome
}

func refuse(t *testing.T, r *Register, submission Submission, want error) {
	t.Helper()
	if outcome, err := r.Submit(submission, noon); !errors.Is(err, want) || outcome.Reference != "" {
		t.Errorf("%v: got %+v, %v; want %v", submission.Values, outcome, err, want)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func together(count int, each func(i int)) {
	var all sync.WaitGroup
	for i := range count {
		all.Go(func() { each(i) })
	}
	all.Wait()
}

func resends(t *testing.T, at location) {
	r, name := node(t, at, housing()), `Zoé "{NULL}" \ محمد'); --`
	reference := accept(t, r, answers("1", "+1", name)).Reference
	shouted := accept(t, r, answers("1", "+1", strings.ToUpper(name)))
	equal(t, shouted, Outcome{Reference: reference, Status: Received, Resent: true})
	renamed := accept(t, r, answers("1", "+1", "Other"))
	equal(t, renamed, Outcome{Reference: reference, Status: Received, Resent: true, Unapplied: true})
	equal(t, r.Values(must(r.Find(t.Context(), reference)).Answers)[2], name)
	equal(t, must(r.Receipt(reference)), Receipt{reference, noon, Received, "", Result{}})

	equal(t, accept(t, r, Submission{Values: []string{"1", "+1", name}, ResendOnly: true}).Reference, reference)
	refuse(t, r, Submission{Values: []string{"1", "+1", "Other"}, ResendOnly: true}, ErrNotFound)
	refuse(t, r, Submission{Values: []string{"2", "+1", name}, ResendOnly: true}, ErrNotFound)
	equal(t, must(r.Count(t.Context())), Counts{Registrations: 1})
}

func twins(t *testing.T, at location) {
	nodes := []*Register{node(t, at, housing()), node(t, at, housing())}
	for _, phone := range []string{"+1", "+2"} {
		references := make([]string, 100)
		together(100, func(i int) { references[i] = accept(t, nodes[i%2], answers("1", phone, "A")).Reference })
		equal(t, len(slices.Compact(references)), 1)
	}
	equal(t, must(nodes[0].Count(t.Context())), Counts{Registrations: 1, Claims: 1, OpenClaims: 1})
}

func overlappingBatches(t *testing.T, at location) {
	nodes := []*Register{node(t, at, housing()), node(t, at, housing())}
	var seen sync.Map
	together(600, func(i int) {
		id, phone := fmt.Sprint(i*37%50), fmt.Sprint("+", i%3)
		reference := accept(t, nodes[i/7%2], answers(id, phone, "A")).Reference
		earlier, _ := seen.LoadOrStore(id+phone, reference)
		equal(t, earlier.(string), reference)
		equal(t, must(nodes[i%2].Receipt(reference)).Reference, reference)
	})
	equal(t, must(nodes[0].Count(t.Context())), Counts{Registrations: 50, Claims: 100, OpenClaims: 100})
}

func idempotencyKeys(t *testing.T, at location) {
	r := node(t, at, housing())
	keyed := func(values ...string) Submission { return Submission{Values: values, Key: "k"} }
	reference := accept(t, r, keyed("1", "+1", "A")).Reference
	otherPhone := accept(t, r, keyed("1", "+2", "A"))
	equal(t, otherPhone, Outcome{Reference: reference, Status: Received, Resent: true, Unapplied: true})
	refuse(t, r, keyed("2", "+1", "A"), ErrKeyReused)
	equal(t, must(r.Count(t.Context())), Counts{Registrations: 1})
}

func oneSolution(t *testing.T, at location) {
	nodes := []*Register{node(t, at, housing()), node(t, at, housing())}
	other := accept(t, nodes[0], Submission{Values: []string{"99", "+1", "A"}, Solution: "other"})
	send := func(id int) Submission { return Submission{Values: []string{fmt.Sprint(id), "+1", "A"}, Solution: "s"} }
	references := make([]string, 20)
	together(20, func(i int) {
		outcome, err := nodes[i%2].Submit(send(i), noon)
		references[i] = outcome.Reference
		if err != nil && !errors.Is(err, ErrSolutionSpent) {
			t.Error(err)
		}
	})
	restarted := node(t, at, housing())
	equal(t, must(restarted.Count(t.Context())), Counts{Registrations: 2})
	for i, reference := range references {
		if reference == "" {
			refuse(t, restarted, send(i), ErrSolutionSpent)
		} else {
			equal(t, accept(t, restarted, send(i)).Reference, reference)
		}
	}
	// A right guess at someone's proof fares no better than a wrong one.
	refuse(t, restarted, send(99), ErrSolutionSpent)
	equal(t, accept(t, restarted, answers("99", "+1", "A")).Reference, other.Reference)
}

func oneBadRow(t *testing.T, at location) {
	r := node(t, at, housing())
	rule := `ALTER TABLE weir_registrations ADD CHECK (subject <> '13')`
	if at.Path != "" {
		rule = `CREATE TRIGGER unlucky BEFORE INSERT ON weir_registrations WHEN new.subject = '13'
			BEGIN SELECT raise(ABORT, 'no'); END`
	}
	must(r.store.db.Writer.Exec(rule))
	var writes []*write
	for i := range 40 {
		values := []string{fmt.Sprint(i), "+1", "A"}
		w := &write{Submission: answers(values...), register: r, subject: values[0], answers: r.encode(values, false)}
		writes = append(writes, w)
	}
	r.store.flushWrites(t.Context(), writes)
	for i, w := range writes {
		if i == 13 {
			equal(t, errors.Is(w.err, ErrRefused), true)
		} else {
			equal(t, must(r.Find(t.Context(), w.outcome.Reference)).subject, fmt.Sprint(i))
		}
	}
}

func formChanges(t *testing.T, at location) {
	byPhone := housing()
	byPhone.Unique, byPhone.Proof = 1, []int{0}
	node(t, at, byPhone) // with no rows yet, the next node may differ
	reference := accept(t, node(t, at, housing()), answers("1", "+1", "A")).Reference

	_, err := New(at.Open(t), Options{}).Open(t.Context(), byPhone)
	if err == nil || !strings.Contains(err.Error(), "unique by id (digits)") {
		t.Errorf("changing unique: %v", err)
	}

	grown := housing()
	grown.Fields = slices.Insert(grown.Fields, 0, field.Field{Name: "born", Type: field.Date})
	grown.Unique, grown.Proof = 1, []int{0, 1, 2, 3}
	r := node(t, at, grown)
	equal(t, fmt.Sprint(r.Values(must(r.Find(t.Context(), reference)).Answers)), "[ 1 +1 A]")
	resent := accept(t, r, answers("1990-01-01", "1", "+1", "A"))
	equal(t, resent, Outcome{Reference: reference, Status: Received, Resent: true, Unapplied: true})

	// Proof that the old row never gave leaves only the ID, which opens nothing.
	grown.Proof = []int{0, 1}
	equal(t, accept(t, node(t, at, grown), answers("1990-01-01", "1", "+9", "B")).Rival, true)
}

func twoForms(t *testing.T, at location) {
	survey := housing()
	survey.Name, survey.Unique, survey.Proof = "survey", NoUnique, []int{0, 1, 2}
	r, other := node(t, at, survey), node(t, at, housing())
	reference := accept(t, r, answers("1", "+1", "A")).Reference
	equal(t, accept(t, r, answers("1", "+1", "A")).Reference, reference)
	accept(t, r, answers("1", "+1", "B"))
	equal(t, must(r.Count(t.Context())), Counts{Registrations: 2})
	equal(t, accept(t, other, answers("1", "+1", "A")).Resent, false)
	_, err := other.Receipt(reference)
	equal(t, err, ErrNotFound)
}

func closingUnderLoad(t *testing.T, at location) {
	lottery := housing()
	lottery.ByDraw = true
	r, organiser := node(t, at, lottery), node(t, at, lottery)
	var next atomic.Int64
	var sealed Counts
	together(21, func(i int) {
		if i == 0 {
			testenv.Eventually(t, "people are registering", func() bool { return next.Load() > 200 })
			equal(t, organiser.Close(t.Context()), nil)
			sealed = must(organiser.Count(t.Context()))
			return
		}
		var err error
		for err == nil {
			_, err = r.Submit(answers(fmt.Sprint(next.Add(1)), "+1", "A"), noon)
		}
		equal(t, err, ErrClosed)
	})
	equal(t, must(r.Count(t.Context())), sealed)
}

func TestReferences(t *testing.T) {
	var source references
	seen, characters := map[string]bool{}, map[[2]byte]bool{}
	for range 5000 {
		reference := source.next()
		seen[reference] = true
		for i := sharedLength; i < len(reference); i++ {
			characters[[2]byte{byte(i), reference[i]}] = true
		}
	}
	equal(t, len(seen), 5000)
	equal(t, len(characters), 10*len(alphabet)+2)

	for typed, want := range map[string]string{
		"7K30-1QXD-B42T": "7K30-1QXD-B42T", "\u200f٧k3o lqxd b42t ": "7K30-1QXD-B42T",
		"7K30-1QXD-B42": "", "7K30-1Q/D-B42T": "",
	} {
		got, _ := ParseReference(typed)
		equal(t, got, want)
	}
}
