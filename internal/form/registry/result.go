package registry

import (
	"database/sql"
	"fmt"
	"strconv"
	"time"

	"github.com/weir/weir/internal/form/draw"
)

// A DrawOutcome is where a row stands in its draw. One that has given up its place, or its
// turn on the reserve list, has the name of the draw.Event by which it did.
type DrawOutcome string

// The outcomes of those who have given up nothing.
const (
	Winner   DrawOutcome = "winner"
	Reserve  DrawOutcome = "reserve"
	NotDrawn DrawOutcome = "not_drawn"
	LeftOut  DrawOutcome = "left_out" // of the sealed list
)

// NoticeResult tells a row's Result as it is when the SMS goes, so it is never out of date.
const NoticeResult Notice = "result"

// A Result is what a draw has given a row. It is zero until there is something to say.
type Result struct {
	Outcome DrawOutcome `json:"result,omitempty"`
	// ReservePlace is the published place on the group's reserve list. It stays after a promotion.
	ReservePlace  int  `json:"reserve_place,omitempty"`
	PlaceAccepted bool `json:"place_accepted,omitempty"`
	// AcceptBy is a winner's deadline, if there is one and they have yet to accept.
	AcceptBy time.Time `json:"accept_by,omitzero"`
}

// MayAccept reports whether a place waits for the person's answer.
func (r Result) MayAccept() bool { return r.Outcome == Winner && !r.PlaceAccepted }

// MayDecline reports whether the person has a place, or a turn on the reserve list, to give up.
func (r Result) MayDecline() bool { return r.Outcome == Winner || r.Outcome == Reserve }

// Wording names the texts, on the receipt and by SMS, that tell the result.
func (r Result) Wording() string {
	switch {
	case r.PlaceAccepted:
		return string(draw.Accepted)
	case !r.AcceptBy.IsZero():
		return "winner_by"
	}
	return string(r.Outcome)
}

// resultColumn is a Result as one column of a query on weir_registrations, to be scanned by resultCell.
const resultColumn = `coalesce((SELECT CASE
		WHEN p.outcome = 'left_out' THEN p.outcome
		WHEN d.announced = 0 THEN ''
		WHEN p.outcome IS NULL THEN 'not_drawn'
		ELSE p.outcome || ' ' || p.reserve || ' ' || p.accepted || ' ' || p.accept_by || ' ' || d.utc_offset END
	FROM weir_draws d LEFT JOIN weir_places p ON p.form = d.form AND p.reference = weir_registrations.reference
	WHERE d.form = weir_registrations.form), '')`

// noResultColumn spares a form that has no draw the cost of asking.
const noResultColumn = `''`

func (r *Register) hasDraw() bool { return r.ByDraw || r.KnownClosed() }

func (r *Register) resultColumn() string {
	if r.hasDraw() {
		return resultColumn
	}
	return noResultColumn
}

type resultCell struct{ into *Result }

// Scan implements sql.Scanner.
func (c resultCell) Scan(cell any) error {
	var text sql.NullString
	if err := text.Scan(cell); err != nil {
		return err
	}
	result := Result{Outcome: DrawOutcome(text.String)}
	if result.Outcome == "" || result.Outcome == NotDrawn || result.Outcome == LeftOut {
		*c.into = result
		return nil
	}
	var acceptBy int64
	var offset int
	_, err := fmt.Sscan(text.String, &result.Outcome, &result.ReservePlace, &result.PlaceAccepted, &acceptBy, &offset)
	if result.MayAccept() {
		result.AcceptBy = deadlineAt(acceptBy, offset)
	}
	*c.into = result
	return err
}

func deadlineAt(milliseconds int64, utcOffset int) time.Time {
	if milliseconds == 0 {
		return time.Time{}
	}
	return time.UnixMilli(milliseconds).In(time.FixedZone("", utcOffset))
}

// appendJSON appends the members that a Result adds to an object.
func (r Result) appendJSON(text []byte) []byte {
	if r.Outcome != "" {
		text = strconv.AppendQuote(append(text, `,"result":`...), string(r.Outcome))
	}
	if r.ReservePlace > 0 {
		text = strconv.AppendInt(append(text, `,"reserve_place":`...), int64(r.ReservePlace), 10)
	}
	if r.PlaceAccepted {
		text = append(text, `,"place_accepted":true`...)
	}
	if !r.AcceptBy.IsZero() {
		text = strconv.AppendQuote(append(text, `,"accept_by":`...), r.AcceptBy.Format(time.RFC3339))
	}
	return text
}

// lostTheDraw is the condition on the rows to which a draw can no longer give a place. A reserve is not among them.
const lostTheDraw = resultColumn + ` <> '' AND NOT EXISTS (SELECT 1 FROM weir_places p
	WHERE p.form = weir_registrations.form AND p.reference = weir_registrations.reference AND ` + inTheRunning + `)`
