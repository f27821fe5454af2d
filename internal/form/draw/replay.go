package draw

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"time"
)

// A Place is a winner's, or a turn on the reserve list.
type Place struct {
	Entry
	// Reserve counts from 1 within the group. It is 0 for a winner.
	Reserve int
}

// ReadPlaces returns the winners and reserves of a ResultsFile, in its order.
func (s Seal) ReadPlaces(results []byte) (places []Place, err error) {
	rows := csv.NewReader(bytes.NewReader(results))
	rows.FieldsPerRecord = 5
	rows.ReuseRecord = true
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return places, nil
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", ResultsFile, err)
		}
		if row[4] != "winner" && row[4] != "reserve" {
			continue
		}
		place, err := strconv.Atoi(row[3])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", ResultsFile, err)
		}
		places = append(places, Place{Entry{row[1], row[2]}, max(place-s.Quotas[row[2]].Winners, 0)})
	}
}

// A Tally is where the places stand at the end of a ChangesFile.
type Tally struct {
	Changes, Holders, Accepted, Promoted, Extended int
	// Last is the time of the last change.
	Last time.Time
}

type stage int

const (
	waiting stage = iota
	offered
	accepted
	gone
)

type person struct {
	Entry
	stage    stage
	acceptBy time.Time
}

func (p *person) isLate(at time.Time) bool { return !p.acceptBy.IsZero() && !at.Before(p.acceptBy) }

// replay follows a ChangesFile by the published rules. It shares no code with the SQL that makes the changes.
type replay struct {
	Tally
	deadline Deadline
	people   map[Entry]*person
	reserves map[string][]*person
	free     map[string]int
}

// VerifyChanges checks that every freed place went to the next on its group's reserve list, and to nobody else.
func VerifyChanges(places []Place, changes []byte) (Tally, error) {
	r := replay{people: map[Entry]*person{}, reserves: map[string][]*person{}, free: map[string]int{}}
	for _, place := range places {
		p := &person{Entry: place.Entry}
		r.people[place.Entry] = p
		if place.Reserve > 0 {
			r.reserves[place.Group] = append(r.reserves[place.Group], p)
			continue
		}
		p.stage = offered
		r.Holders++
	}
	if err := eachChange(changes, r.apply); err != nil {
		return r.Tally, err
	}
	for _, group := range slices.Sorted(maps.Keys(r.free)) {
		next := r.next(group)
		if r.free[group] > 0 && next != nil {
			return r.Tally, fmt.Errorf("%s: a freed place was not passed to %s", ChangesFile, next.Reference)
		}
	}
	return r.Tally, nil
}

// next returns the first who still waits on a group's reserve list, or nil.
func (r *replay) next(group string) *person {
	for len(r.reserves[group]) > 0 {
		first := r.reserves[group][0]
		if first.stage == waiting {
			return first
		}
		r.reserves[group] = r.reserves[group][1:]
	}
	return nil
}

func (r *replay) apply(c Change) error {
	r.Changes++
	r.Last = c.At
	if c.Event == DeadlineSet {
		return r.setDeadline(c)
	}
	p := r.people[c.Entry]
	if p == nil || p.stage == gone {
		return fmt.Errorf("%q has no place, and is not on the reserve list", c.Reference)
	}
	switch c.Event {
	case Promoted:
		return r.promote(p, c)
	case Extended:
		if p.stage != offered || p.acceptBy.IsZero() || !c.AcceptBy.After(p.acceptBy) {
			return fmt.Errorf("%s had no earlier deadline to extend", p.Reference)
		}
		p.acceptBy = c.AcceptBy
		r.Extended++
	case Accepted:
		if p.stage != offered || p.isLate(c.At) {
			return fmt.Errorf("%s had no place to accept at that time", p.Reference)
		}
		p.stage = accepted
		r.Accepted++
	case Lapsed:
		if p.stage != offered || !p.isLate(c.At) {
			return fmt.Errorf("%s had not missed a deadline", p.Reference)
		}
		r.release(p)
	case Declined, Withdrawn, Erased, Disqualified:
		r.release(p)
	default:
		return fmt.Errorf("%q is not an event", c.Event)
	}
	return nil
}

func (r *replay) setDeadline(c Change) error {
	if err := c.MayReplace(r.deadline, c.At); err != nil {
		return err
	}
	r.deadline = c.Deadline
	for _, p := range r.people {
		p.acceptBy = later(p.acceptBy, c.AcceptBy)
	}
	return nil
}

func (r *replay) promote(p *person, c Change) error {
	switch {
	case r.free[p.Group] == 0:
		return fmt.Errorf("%s was promoted with no place free in its group", p.Reference)
	case p != r.next(p.Group):
		return fmt.Errorf("%s was promoted out of turn", p.Reference)
	case !c.AcceptBy.Equal(r.deadline.ForPromoted(c.At)):
		return fmt.Errorf("%s was not given the announced time to accept", p.Reference)
	}
	p.stage = offered
	p.acceptBy = c.AcceptBy
	r.free[p.Group]--
	r.Holders++
	r.Promoted++
	return nil
}

func (r *replay) release(p *person) {
	if p.stage == accepted {
		r.Accepted--
	}
	if p.stage != waiting {
		r.free[p.Group]++
		r.Holders--
	}
	p.stage = gone
}
