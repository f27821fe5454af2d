package registry

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weir/weir/internal/database/databasetest"
	"github.com/weir/weir/internal/form/field"
)

func TestFurtherUniqueValues(t *testing.T) {
	databasetest.Run(t, map[string]func(*testing.T, location){
		"both spouses apply":        bothSpousesApply,
		"a correction moves values": aCorrectionMovesValues,
		"the rule comes later":      theRuleComesLater,
		"screening on two nodes":    screeningOnTwoNodes,
	})
}

func households() Form {
	return Form{Name: "housing", Unique: 0, Proof: []int{1}, AlsoUnique: [][]int{{0, 2}, {3}}, Fields: []field.Field{
		{Name: "id", Type: field.Digits},
		{Name: "name", Type: field.Text},
		{Name: "spouse", Type: field.Digits, Optional: true},
		{Name: "number", Type: field.Digits},
	}}
}

// screened screens, and says what each row is.
func screened(t *testing.T, r *Register, rows ...Outcome) string {
	t.Helper()
	equal(t, r.FindClashes(t.Context()), nil)
	var words []string
	for _, row := range rows {
		record := must(r.Find(t.Context(), row.Reference))
		if record.Rival && record.Status == Received {
			words = append(words, "claim")
		} else {
			words = append(words, string(record.Status))
		}
	}
	return strings.Join(words, " ")
}

func bothSpousesApply(t *testing.T, at location) {
	r := node(t, at, households())
	first := accept(t, r, answers("1", "A", "2", "10"))
	other := accept(t, r, answers("3", "C", "", "1")) // in another set, "1" is another value
	second := accept(t, r, answers("2", "B", "1", "1"))
	equal(t, second, Outcome{Reference: second.Reference, Status: Received})
	equal(t, screened(t, r, first, other, second), "received received claim")
	equal(t, accept(t, r, answers("2", "B", "1", "1")).Reference, second.Reference)

	// A large batch inserts before it looks, and the claim's ID has no registration to stop it.
	rush := make([]*write, fewWrites)
	for i := range rush {
		resend := answers("2", "B", "1", "1")
		rush[i] = &write{Submission: resend, register: r, subject: "2", answers: r.encode(resend.Values, false)}
	}
	r.store.flushWrites(t.Context(), rush)
	equal(t, rush[0].outcome.Reference, second.Reference)

	claim := must(r.Find(t.Context(), second.Reference))
	disputed := must(r.Disputed(t.Context(), claim))[0]
	equal(t, disputed.Reference, first.Reference)
	equal(t, fmt.Sprint(r.Shared(claim, disputed)), "[id spouse]")

	must(r.Uphold(t.Context(), second.Reference, Act{By: "staff", At: noon}))
	late := accept(t, r, answers("4", "D", "1", "40"))
	equal(t, screened(t, r, first, other, second, late), "dismissed dismissed received claim")

	must(r.ErasePerson(t.Context(), "2"))
	var left int
	const leftBehind = `SELECT count(*) FROM weir_values WHERE holder = $1`
	equal(t, r.store.db.Reader.QueryRow(leftBehind, claim.ID).Scan(&left), nil)
	equal(t, left, 0)
}

func aCorrectionMovesValues(t *testing.T, at location) {
	r := node(t, at, households())
	renumber := func(row Outcome, number string) {
		must(r.Correct(t.Context(), row.Reference, Correction{
			Act:   Act{By: ThePerson, At: noon},
			Amend: func(stored []string) ([]string, error) { return r.Amend(stored, map[string]string{"number": number}) },
		}))
	}
	first := accept(t, r, answers("1", "A", "", "10"))
	mistyped := accept(t, r, answers("2", "B", "", "10"))
	equal(t, screened(t, r, first, mistyped), "received claim")
	renumber(mistyped, "20")
	equal(t, screened(t, r, first, mistyped), "received received")
	renumber(first, "20")
	freed := accept(t, r, answers("3", "C", "", "10"))
	equal(t, screened(t, r, first, mistyped, freed), "claim received received")
	must(r.Withdraw(t.Context(), freed.Reference, Act{By: ThePerson, At: noon}))
	equal(t, screened(t, r, freed, accept(t, r, answers("3", "C", "", "10"))), "withdrawn received")
}

func theRuleComesLater(t *testing.T, at location) {
	form := households()
	form.AlsoUnique = nil
	r := node(t, at, form)
	first := accept(t, r, answers("1", "A", "", "10"))
	second := accept(t, r, answers("2", "B", "", "10"))
	equal(t, screened(t, r, first, second), "received received")

	// Listing the entrants of a draw must not wait for anything else to have screened them.
	entrants := 0
	must(node(t, at, households()).Entrants(t.Context(), "", func(Entrant) { entrants++ }))
	equal(t, entrants, 1)
}

func screeningOnTwoNodes(t *testing.T, at location) {
	nodes := []*Register{node(t, at, households()), node(t, at, households())}
	const people = 2*screenBatch + 50
	random := rand.New(rand.NewPCG(3, 4))
	numbers := make([]string, people)
	distinct := map[string]bool{}
	for i := range numbers {
		numbers[i] = fmt.Sprint(random.IntN(people))
		distinct[numbers[i]] = true
	}
	together(people, func(i int) {
		accept(t, nodes[i%2], answers(fmt.Sprint(i), "A", "", numbers[i]))
		if i%75 == 0 {
			_ = nodes[i%2].FindClashes(t.Context()) // it may give way to the inserts
		}
	})
	equal(t, nodes[0].FindClashes(t.Context()), nil)
	counts := must(nodes[0].Count(t.Context()))
	equal(t, counts.Registrations, int64(len(distinct)))
	equal(t, counts.Claims, int64(people-len(distinct)))
}
