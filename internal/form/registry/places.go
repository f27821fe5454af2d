package registry

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/form/draw"
)

// The conflicts of an answer to a draw.
const (
	ErrNoPlace Conflict = "it has no place to accept or decline; see its result"
	ErrTooLate Conflict = "its time to accept has run out"
)

// lapseBatch is how many places lapse in one transaction.
const lapseBatch = 256

// Conditions on a row of weir_places.
const (
	inTheRunning = `outcome IN ('winner', 'reserve')`
	unanswered   = `outcome = 'winner' AND accepted = 0`
)

// departure is the draw.Event by which the owner of a row of weir_places has left the list, or is empty.
const departure = `coalesce((SELECT CASE
		WHEN status = 'withdrawn' THEN 'withdrawn'
		WHEN status IN ('rejected', 'dismissed') THEN 'disqualified'
		WHEN ` + notErased + ` THEN '' END
	FROM weir_registrations WHERE reference = weir_places.reference), 'erased')`

// An allotment is an edit of a draw's places. It frees a place and passes it on
// in the same transaction, so the record is complete at every instant.
type allotment struct {
	*edit
	Draw
}

func (e *edit) allotment(ctx context.Context) (*allotment, error) {
	state, err := e.readDraw(ctx, e.tx)
	return &allotment{e, state}, err
}

func (r *Register) allot(ctx context.Context, act Act, work func(*allotment) error) error {
	return r.edit(ctx, act, func(e *edit) error {
		a, err := e.allotment(ctx)
		if err != nil {
			return err
		}
		if !a.Announced {
			return ErrNotAnnounced
		}
		return work(a)
	})
}

// A move is a row of weir_places, with what is happening to it.
type move struct {
	draw.Change
	was     DrawOutcome
	reserve int
}

// places reads the rows that meet a condition, whose arguments start at $2. Each one's Event is its departure.
func (a *allotment) places(ctx context.Context, condition string, args ...any) (moves []move, err error) {
	each := database.Query(ctx, a.tx, `SELECT reference, quota_group, outcome, reserve, `+departure+`
		FROM weir_places WHERE form = $1 AND `+condition, append([]any{a.id}, args...)...)
	var m move
	err = each(func() { moves = append(moves, m) }, &m.Reference, &m.Group, &m.was, &m.reserve, &m.Event)
	return moves, err
}

// AcceptPlace takes up a winner's place, so that it cannot lapse.
func (r *Register) AcceptPlace(ctx context.Context, reference string, act Act) (Record, error) {
	return r.answerDraw(ctx, reference, draw.Accepted, act)
}

// DeclinePlace gives up a place, even an accepted one, or a turn on the reserve list. It is final.
func (r *Register) DeclinePlace(ctx context.Context, reference string, act Act) (Record, error) {
	return r.answerDraw(ctx, reference, draw.Declined, act)
}

func (r *Register) answerDraw(ctx context.Context, reference string, answer draw.Event, act Act) (Record, error) {
	return r.change(ctx, reference, act, func(e *edit, record Record) error {
		result := record.Result
		accepts := answer == draw.Accepted
		switch {
		case result.Wording() == string(answer):
			return nil
		case result.Outcome == DrawOutcome(draw.Lapsed):
			return ErrTooLate
		case !result.MayDecline(), accepts && !result.MayAccept():
			return ErrNoPlace
		}
		a, err := e.allotment(ctx)
		if err != nil {
			return err
		}
		if accepts && hasCome(result.AcceptBy, act.At) {
			extended, err := a.makeUpForLateTexts(ctx, `reference = $3`, reference)
			if err != nil || !extended {
				return cmp.Or[error](err, ErrTooLate)
			}
		}
		moves, err := a.places(ctx, `reference = $2`, reference)
		if err != nil {
			return err
		}
		moves[0].Event = answer
		if accepts {
			return a.apply(ctx, moves)
		}
		return a.passOn(ctx, moves)
	})
}

// vacate passes on the places of rows that have just been withdrawn or deleted.
func (e *edit) vacate(ctx context.Context, references ...string) error {
	if !e.draw.sealed {
		return nil
	}
	a, err := e.allotment(ctx)
	if err != nil || !a.Announced { // announcing looks for whoever has left
		return err
	}
	among, list := e.store.db.AmongTexts("$2", references)
	departed, err := a.places(ctx, inTheRunning+` AND reference`+among, list)
	if err != nil {
		return err
	}
	return a.passOn(ctx, departed)
}

// hasPlace reports whether a row of weir_places meets a condition, whose arguments start at $2.
func (r *Register) hasPlace(ctx context.Context, condition string, args ...any) (found bool, err error) {
	query := `SELECT EXISTS (SELECT 1 FROM weir_places WHERE form = $1 AND ` + condition + `)`
	err = r.store.db.Reader.QueryRowContext(ctx, query, append([]any{r.id}, args...)...).Scan(&found)
	return found, err
}

// LapsePlaces passes on the places that were not accepted in time, except those whose SMS has yet to go.
func (r *Register) LapsePlaces(ctx context.Context, now time.Time) error {
	for {
		due, err := r.hasPlace(ctx, overdue, now.UnixMilli())
		if err != nil || !due {
			return err
		}
		err = r.allot(ctx, Act{By: TheDraw, At: now}, func(a *allotment) error {
			if _, err := a.makeUpForLateTexts(ctx, overdue); err != nil {
				return err
			}
			moves, err := a.places(ctx, overdue+` ORDER BY accept_by LIMIT $3`, now.UnixMilli(), lapseBatch)
			if err != nil {
				return err
			}
			for i := range moves {
				moves[i].Event = draw.Lapsed
			}
			return a.passOn(ctx, moves)
		})
		if err != nil {
			return err
		}
	}
}

// passOn takes rows out of the running, and gives each place that they held to the next reserve of its group.
func (a *allotment) passOn(ctx context.Context, leaving []move) error {
	if err := a.apply(ctx, leaving); err != nil {
		return err
	}
	freed := map[string]int{}
	for _, m := range leaving {
		if m.was == Winner {
			freed[m.Group]++
		}
	}
	var next []move
	for _, group := range slices.Sorted(maps.Keys(freed)) {
		moves, err := a.nextInLine(ctx, group, freed[group])
		if err != nil {
			return err
		}
		next = append(next, moves...)
	}
	// Whoever freed the place, and why, is no part of the next person's history.
	promoter := &allotment{&edit{Register: a.Register, Act: Act{By: TheDraw, At: a.At}, tx: a.tx}, a.Draw}
	return promoter.apply(ctx, next)
}

// nextInLine returns the promotions that fill a group's free places.
// It passes over a reserve whose answers have expired, as nobody could reach them.
func (a *allotment) nextInLine(ctx context.Context, group string, free int) (moves []move, err error) {
	const waiting = `outcome = 'reserve' AND quota_group = $2 AND reserve > $3 ORDER BY reserve LIMIT $4`
	for after := 0; free > 0; {
		next, err := a.places(ctx, waiting, group, after, free)
		if err != nil || len(next) == 0 {
			return moves, err
		}
		for _, m := range next {
			if m.Event == "" {
				m.Event = draw.Promoted
				m.AcceptBy = a.ForPromoted(a.At)
				free--
			}
			moves = append(moves, m)
			after = m.reserve
		}
	}
	return moves, nil
}

// apply makes moves, and adds them to the record. Moves that promote must share one deadline.
func (a *allotment) apply(ctx context.Context, moves []move) error {
	byEvent := map[draw.Event][]string{}
	var acceptBy int64
	for _, m := range moves {
		byEvent[m.Event] = append(byEvent[m.Event], m.Reference)
		acceptBy = max(acceptBy, storedTime(m.AcceptBy))
	}
	for event, references := range byEvent {
		outcome := DrawOutcome(event)
		accepted := 0
		switch event {
		case draw.Promoted:
			outcome = Winner
		case draw.Accepted:
			outcome = Winner
			accepted = 1
		}
		among, list := a.store.db.AmongTexts("$2", references)
		_, err := a.tx.ExecContext(ctx, `UPDATE weir_places SET outcome = $3, accepted = $4, accept_by = $5
			WHERE form = $1 AND reference`+among, a.id, list, string(outcome), accepted, acceptBy)
		if err != nil {
			return err
		}
		if err := a.tell(ctx, event, references); err != nil {
			return err
		}
	}
	return a.record(ctx, database.Column(moves, func(m move) draw.Change { return m.Change }))
}

// tell adds an event to the histories of some rows, and queues their SMS.
func (a *allotment) tell(ctx context.Context, event draw.Event, references []string) error {
	if event == draw.Withdrawn || event == draw.Erased || event == draw.Disqualified {
		return nil // what caused it has its own entry and notice
	}
	among, list := a.store.db.AmongTexts("$2", references)
	rows := `reference` + among + ` AND ` + notErased
	_, err := a.tx.ExecContext(ctx, insertEvent+`SELECT id, $3, $4, $5, status, status, $6, '[]'
		FROM weir_registrations WHERE form = $1 AND `+rows,
		a.id, list, a.At.UnixMilli(), a.By, "place_"+string(event), a.Reason)
	if err != nil || (event == draw.Accepted && a.By == ThePerson) {
		return err
	}
	if event == draw.Promoted {
		return a.tellWinners(ctx, `reference`+among, list)
	}
	return a.notify(ctx, a.tx, NoticeResult, oneByOne, rows, list)
}
