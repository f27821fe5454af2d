package registry

import (
	"fmt"
	"testing"
	"time"

	"github.com/weir/weir/internal/form/field"
)

func verifying() Form {
	form := housing()
	form.Verifies, form.ByDraw = true, true
	return form
}

func unproved(values ...string) Submission {
	submission := answers(values...)
	submission.Unconfirmed = true
	return submission
}

func proved(values ...string) Submission {
	submission := answers(values...)
	submission.Verified = true
	return submission
}

func unconfirmedRows(t *testing.T, at location) {
	r := node(t, at, verifying())
	squatter := accept(t, r, unproved("1", "+99", "Stranger"))
	// Someone who knows the proof too cannot choose the owner's answers.
	insider := accept(t, r, unproved("1", "+11", "Wrong"))
	owner := accept(t, r, unproved("1", "+11", "Amina"))
	equal(t, owner, Outcome{Reference: owner.Reference, Status: Unconfirmed})
	resent := accept(t, r, unproved("1", "+11", "AMINA"))
	equal(t, resent, Outcome{Reference: owner.Reference, Status: Unconfirmed, Resent: true})
	equal(t, must(r.Count(t.Context())), Counts{Unconfirmed: 3})
	equal(t, must(r.Backlog(t.Context())), 0)
	equal(t, len(must(collect(r.Registrations(t.Context())))), 3)
	equal(t, failure(r.Uphold(t.Context(), squatter.Reference, byStaff)), error(ErrUnconfirmed))

	confirmed := must(r.Submit(proved("1", "+11", "Amina"), noon.Add(time.Hour)))
	equal(t, confirmed, Outcome{Reference: owner.Reference, Status: Received})
	record := must(r.Find(t.Context(), owner.Reference))
	equal(t, record.ReceivedAt, noon)
	equal(t, record.Answers, `{"_verified":"true","id":"1","phone":"+11","name":"Amina"}`)
	late := accept(t, r, unproved("1", "+98", "Another"))
	equal(t, late, Outcome{Reference: late.Reference, Status: Unconfirmed}) // as for an unused ID

	duplicate := must(r.Confirm(insider.Reference))
	equal(t, duplicate, Outcome{Reference: owner.Reference, Status: Received, Resent: true, Unapplied: true})
	equal(t, must(r.Confirm(squatter.Reference)), Outcome{Reference: squatter.Reference, Status: Received, Rival: true})
	equal(t, must(r.Count(t.Context())), Counts{Registrations: 1, Unconfirmed: 1, Claims: 2, OpenClaims: 1})

	// Erasing the others does not let in the one that is left.
	equal(t, r.Erase(t.Context(), squatter.Reference), nil)
	equal(t, r.Erase(t.Context(), owner.Reference), nil)
	equal(t, must(r.Receipt(late.Reference)).Status, Unconfirmed)
	equal(t, r.Close(t.Context()), nil)
	_, err := r.Confirm(late.Reference)
	equal(t, err, ErrClosed)
	equal(t, must(r.WaiveAll(t.Context(), byStaff)), 1)
	equal(t, must(r.Count(t.Context())).Registrations, 1)
}

func confirmingInOneBatch(t *testing.T, at location) {
	r := node(t, at, verifying())
	owner := accept(t, r, unproved("1", "+11", "Amina")).Reference
	twin := accept(t, r, unproved("1", "+11", "Other")).Reference
	rival := accept(t, r, unproved("1", "+99", "Stranger")).Reference
	rivalsTwin := accept(t, r, unproved("1", "+99", "Other")).Reference
	neighbour := accept(t, r, unproved("2", "+99", "Karim")).Reference
	var batch []*confirmation
	for _, reference := range []string{owner, twin, rival, "unknown", owner, rivalsTwin, neighbour} {
		batch = append(batch, &confirmation{register: r, reference: reference, mark: VerifiedKey})
	}
	r.store.flushConfirmations(t.Context(), batch)
	for i, want := range []Outcome{
		{Reference: owner, Status: Received},
		{Reference: owner, Status: Received, Resent: true, Unapplied: true},
		{Reference: rival, Status: Received, Rival: true},
		{},
		{Reference: owner, Status: Received},
		{Reference: rival, Status: Received, Rival: true, Resent: true, Unapplied: true},
		{Reference: neighbour, Status: Received},
	} {
		equal(t, batch[i].outcome, want)
	}
	equal(t, batch[3].err, ErrNotFound)
	equal(t, must(r.Count(t.Context())).Registrations, 2)
}

func confirmingOnTwoNodes(t *testing.T, at location) {
	nodes := []*Register{node(t, at, verifying()), node(t, at, verifying())}
	const people = 30
	together(people*3, func(i int) {
		r, id, phone := nodes[i%2], fmt.Sprint(i/3), fmt.Sprint("+", i)
		if i%3 == 0 {
			accept(t, r, proved(id, phone, "Name"))
			return
		}
		_, err := r.Confirm(accept(t, r, unproved(id, phone, "Name")).Reference)
		equal(t, err, nil)
	})
	equal(t, must(nodes[0].Count(t.Context())), Counts{Registrations: people, Claims: 2 * people, OpenClaims: 2 * people})
}

func findingAfterChanges(t *testing.T, at location) {
	choice := func(name string, values ...string) field.Field {
		options := &field.Options{}
		for _, value := range values {
			equal(t, options.Add(field.Option{Value: value}), nil)
		}
		return field.Field{Name: name, Type: field.Choice, Options: options}
	}
	id, phone, name := housing().Fields[0], housing().Fields[1], housing().Fields[2]
	mobile, email := field.Field{Name: "mobile", Type: field.Phone}, field.Field{Name: "email", Type: field.Email}
	open := func(proof []int, fields ...field.Field) *Register {
		return node(t, at, Form{Name: "housing", Proof: proof, Fields: fields})
	}
	r := open([]int{1, 3}, id, phone, name, choice("town", "a", "b"))
	reference := accept(t, r, answers("1", "+11", "Amina", "a")).Reference
	finds := func(want bool, values ...string) {
		t.Helper()
		found, _ := r.FindByProof(t.Context(), values)
		equal(t, found.Reference == reference, want)
	}
	finds(true, "1", "+11", "", "a")
	finds(false, "1", "+11", "", "b")
	finds(false, "1", "", "", "")

	r = open([]int{1, 2, 3}, id, phone, email, choice("town", "b")) // a new field, and an option less
	finds(true, "1", "+11", "", "")
	finds(false, "1", "+12", "", "")

	r = open([]int{1, 3}, id, mobile, name, choice("town", "a")) // little of the proof is left
	finds(false, "1", "", "", "a")
	finds(true, "1", "", "Amina", "a")

	r = open([]int{1}, id, mobile) // only the ID is left
	finds(false, "1", "")
	equal(t, must(r.FindByPhone(t.Context(), "1", "mobile", "+11")).Reference, reference)
	_, err := r.FindByPhone(t.Context(), "1", "mobile", "+12")
	equal(t, err, ErrNotFound)
}
