package registry

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/form/field"
)

// A standing is the place in Standings of the one count that a row is in.
type standing uint8

// OpenClaim is the standing of an undecided claim, however far its checks have come.
const OpenClaim Status = "claim"

// Standings are what rows are counted by. The first four are the registrations.
var Standings = [...]Status{Received, Checking, Accepted, Rejected, Unconfirmed, OpenClaim, Dismissed, Withdrawn}

func standingOf(status Status, hasRival bool) standing {
	place := max(slices.Index(Standings[:], status), 0)
	if hasRival && place < slices.Index(Standings[:], Unconfirmed) {
		place = slices.Index(Standings[:], OpenClaim)
	}
	return standing(place)
}

// A Tally counts rows by their Standings.
type Tally [len(Standings)]int64

// Of returns the count of one of the Standings.
func (t Tally) Of(status Status) int64 { return t[slices.Index(Standings[:], status)] }

// Registrations counts the rows that hold their ID and are confirmed.
func (t Tally) Registrations() int64 {
	return t.Of(Received) + t.Of(Checking) + t.Of(Accepted) + t.Of(Rejected)
}

// MarshalJSON names each count.
func (t Tally) MarshalJSON() ([]byte, error) {
	text := fmt.Appendf(nil, `{"registrations":%d`, t.Registrations())
	for i, status := range Standings {
		text = fmt.Appendf(text, `,"%s":%d`, status, t[i])
	}
	return append(text, '}'), nil
}

// Counts returns the tally as Count would.
func (t Tally) Counts() Counts {
	return Counts{
		Registrations: t.Registrations(), Unconfirmed: t.Of(Unconfirmed),
		Checking: t.Of(Checking), Accepted: t.Of(Accepted), Rejected: t.Of(Rejected),
		Claims: t.Of(OpenClaim) + t.Of(Dismissed), OpenClaims: t.Of(OpenClaim),
	}
}

// A Group is the rows with one answer to a choice field.
type Group struct {
	// Value is empty for the rows without an answer, and for those whose option is Retired: no longer offered.
	Value   string
	Retired bool
	Tally
}

// ErrNotAChoice means that rows cannot be counted by a field.
var ErrNotAChoice = errors.New("the form has no choice field of this name")

// Tally counts all rows and, unless by is empty, those of each option of that field, in the form's order.
// The first call reads the whole register, and later ones what has changed.
func (r *Register) Tally(ctx context.Context, by string) (total Tally, groups []Group, err error) {
	i := r.Index(by)
	if by != "" {
		if i < 0 || r.Fields[i].Type != field.Choice {
			return total, nil, ErrNotAChoice
		}
		groups = []Group{blankAnswer: {}, retiredOption: {Retired: true}}
		for _, option := range r.Fields[i].Options.List {
			groups = append(groups, Group{Value: option.Value})
		}
	}
	err = r.withCensus(ctx, func(c *census) {
		for _, b := range c.blocks {
			for _, s := range b.standings {
				total[s]++
			}
			for row, code := range b.choices[i] {
				groups[code].Tally[b.standings[row]]++
			}
		}
	})
	if by != "" {
		unlisted := slices.DeleteFunc(slices.Clone(groups[:firstOption]), func(g Group) bool { return g.Tally == Tally{} })
		groups = append(groups[firstOption:], unlisted...)
	}
	return total, groups, err
}
