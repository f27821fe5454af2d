package draw

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"
)

// ChangesFile is the record of what happened to the places after the draw. It only grows.
const ChangesFile = "changes.csv"

var changesHeader = []string{"at", "event", "reference", "group", "accept_by", "accept_within"}

// An Event is a kind of Change.
type Event string

// The events. All after Accepted give up a place, or a turn on the reserve list.
const (
	DeadlineSet  Event = "deadline"
	Promoted     Event = "promoted"
	Extended     Event = "extended" // one winner's deadline moved later
	Accepted     Event = "accepted"
	Declined     Event = "declined"
	Lapsed       Event = "lapsed"
	Withdrawn    Event = "withdrawn"
	Erased       Event = "erased"
	Disqualified Event = "disqualified"
)

// A Deadline says how long winners have to accept. With the zero value, no place lapses.
type Deadline struct {
	AcceptBy time.Time
	// AcceptWithin is the least time that someone has who is promoted from the reserve list.
	AcceptWithin time.Duration
}

const defaultAcceptWithin = 7 * 24 * time.Hour

// After returns the deadline as it is recorded in place of an old one: in whole
// seconds, and with the old AcceptWithin, or a week, if it names none.
func (d Deadline) After(old Deadline) Deadline {
	within := cmp.Or(d.AcceptWithin, old.AcceptWithin, defaultAcceptWithin)
	return Deadline{d.AcceptBy.Truncate(time.Second), within.Truncate(time.Second)}
}

// ForPromoted returns the deadline of whoever is promoted at a time.
func (d Deadline) ForPromoted(at time.Time) time.Time {
	if d.AcceptBy.IsZero() {
		return time.Time{}
	}
	return later(d.AcceptBy, at.Truncate(time.Second).Add(d.AcceptWithin))
}

// MayReplace reports why a deadline cannot take the place of another at this time.
func (d Deadline) MayReplace(old Deadline, now time.Time) error {
	switch {
	case !d.AcceptBy.After(now):
		return errors.New("the date to accept by is not in the future")
	case d.AcceptBy.Before(old.AcceptBy):
		return fmt.Errorf("winners were told that they have until %s, so the date can only move later",
			old.AcceptBy.Format(time.RFC3339))
	case d.AcceptWithin < time.Second:
		return errors.New("whoever is promoted needs some time to accept")
	}
	return nil
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// A Change is one line of the ChangesFile. DeadlineSet has no Entry. Promoted and Extended have an AcceptBy.
type Change struct {
	At    time.Time
	Event Event
	Entry
	Deadline
}

// WriteChanges returns the text of a ChangesFile.
func WriteChanges(changes []Change) []byte {
	var text bytes.Buffer
	rows := csv.NewWriter(&text)
	_ = rows.Write(changesHeader) // a buffer takes everything
	for _, c := range changes {
		within := ""
		if c.AcceptWithin > 0 {
			within = strconv.FormatInt(int64(c.AcceptWithin/time.Second), 10)
		}
		_ = rows.Write([]string{formatTime(c.At), string(c.Event), c.Reference, c.Group, formatTime(c.AcceptBy), within})
	}
	rows.Flush()
	return text.Bytes()
}

func formatTime(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.UTC().Format(time.RFC3339)
}

// eachChange reads a ChangesFile. An error, its own or one from use, gets the line's number.
func eachChange(text []byte, use func(Change) error) error {
	rows := csv.NewReader(bytes.NewReader(text))
	header, err := rows.Read()
	if err != nil || !slices.Equal(header, changesHeader) {
		return changed(ChangesFile, "a record of changes")
	}
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("%s: %w", ChangesFile, err)
		}
		change, err := readChange(row)
		if err == nil {
			err = use(change)
		}
		if err != nil {
			line, _ := rows.FieldPos(0)
			return fmt.Errorf("%s, line %d: %w", ChangesFile, line, err)
		}
	}
}

func readChange(row []string) (c Change, err error) {
	c.Event = Event(row[1])
	c.Entry = Entry{row[2], row[3]}
	c.At, err = time.Parse(time.RFC3339, row[0])
	if err == nil && row[4] != "" {
		c.AcceptBy, err = time.Parse(time.RFC3339, row[4])
	}
	if err == nil && row[5] != "" {
		c.AcceptWithin, err = time.ParseDuration(row[5] + "s")
	}
	return c, err
}
