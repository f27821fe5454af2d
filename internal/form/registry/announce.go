package registry

import (
	"context"
	"slices"
	"time"

	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/form/draw"
)

// ErrNotAnnounced means that there are no results yet.
const ErrNotAnnounced Conflict = "this draw has no results yet; run it with weir draw run"

// Announce puts a draw's results on every receipt at one instant, and passes on the places of whoever
// has left since the seal. It does so once, and carries on if it was interrupted. deadline may be zero.
func (r *Register) Announce(ctx context.Context, places []draw.Place, deadline draw.Deadline, now time.Time) error {
	state, err := r.Draw(ctx)
	if err != nil || state.Announced {
		return err
	}
	for batch := range slices.Chunk(places, placesBatch) {
		if err := r.edit(ctx, Act{}, func(e *edit) error { return e.addPlaces(ctx, batch) }); err != nil {
			return err
		}
	}
	if r.store.db.Postgres != nil {
		// Until it has statistics, the planner reads all of a form's places to find one.
		if _, err := r.store.db.Writer.ExecContext(ctx, `ANALYZE weir_places`); err != nil {
			return err
		}
	}
	return r.edit(ctx, Act{By: TheDraw, At: now}, func(e *edit) error {
		a, err := e.allotment(ctx)
		if err != nil || a.Announced {
			return err
		}
		return a.announce(ctx, deadline)
	})
}

func (e *edit) addPlaces(ctx context.Context, places []draw.Place) error {
	table, rows := e.store.db.Rows("$2", database.Column(places, func(place draw.Place) []any {
		outcome := Winner
		if place.Reserve > 0 {
			outcome = Reserve
		}
		return []any{place.Reference, place.Group, place.Reserve, outcome}
	}))
	_, err := e.tx.ExecContext(ctx, `INSERT INTO weir_places (form, reference, quota_group, reserve, outcome)
		SELECT $1, value ->> 0, value ->> 1, CAST(value ->> 2 AS integer), value ->> 3 FROM `+table+` WHERE TRUE
		ON CONFLICT DO NOTHING`, e.id, rows)
	return err
}

func (a *allotment) announce(ctx context.Context, deadline draw.Deadline) error {
	assignments := `announced = 1`
	if a.notifies {
		assignments += `, telling = 1`
	}
	if err := a.updateDraw(ctx, assignments); err != nil {
		return err
	}
	if !deadline.AcceptBy.IsZero() {
		if err := a.setDeadline(ctx, deadline.After(a.Deadline)); err != nil {
			return err
		}
	}
	departed, err := a.places(ctx, inTheRunning+` AND `+departure+` <> '' ORDER BY reserve, reference`)
	if err != nil {
		return err
	}
	if err := a.passOn(ctx, departed); err != nil {
		return err
	}
	return a.tellUnanswered(ctx)
}

// tellUnanswered texts the winners who have yet to accept, ahead of everyone else.
func (a *allotment) tellUnanswered(ctx context.Context) error { return a.tellWinners(ctx, `TRUE`) }

// SetDeadline gives the winners a date to accept by, or a later one, and tells those who have yet to.
func (r *Register) SetDeadline(ctx context.Context, deadline draw.Deadline, now time.Time) error {
	return r.allot(ctx, Act{At: now}, func(a *allotment) error {
		deadline := deadline.After(a.Deadline)
		isSameDate := deadline.AcceptBy.Equal(a.AcceptBy)
		if isSameDate && deadline.AcceptWithin == a.AcceptWithin {
			return nil
		}
		err := a.setDeadline(ctx, deadline)
		if err != nil || isSameDate {
			return err
		}
		return a.tellUnanswered(ctx)
	})
}

func (a *allotment) setDeadline(ctx context.Context, deadline draw.Deadline) error {
	if err := deadline.MayReplace(a.Deadline, a.At); err != nil {
		return Conflict(err.Error())
	}
	if a.AcceptBy.IsZero() { // until now, an outage cost nobody any time
		if err := a.updateDraw(ctx, `served_at = $2`, a.At.UnixMilli()); err != nil {
			return err
		}
	}
	a.Deadline = deadline
	_, offset := deadline.AcceptBy.Zone()
	acceptBy := storedTime(deadline.AcceptBy)
	err := a.updateDraw(ctx, `accept_by = $2, accept_within = $3, utc_offset = $4`,
		acceptBy, deadline.AcceptWithin.Milliseconds(), offset)
	if err != nil {
		return err
	}
	_, err = a.tx.ExecContext(ctx,
		`UPDATE weir_places SET accept_by = $2 WHERE form = $1 AND `+unanswered+` AND accept_by < $2`, a.id, acceptBy)
	if err != nil {
		return err
	}
	return a.record(ctx, []draw.Change{{Event: draw.DeadlineSet, Deadline: deadline}})
}

// TellResults queues the notices of the reserves and of those who were not drawn. Any number of
// nodes may call it, at any time: each row is queued once.
func (r *Register) TellResults(ctx context.Context) error {
	if !r.notifies {
		return nil
	}
	state, err := r.Draw(ctx)
	if err != nil || !state.telling {
		return err
	}
	_, err = r.sweep(ctx, Act{}, func(e *edit, batch []any) (int64, error) {
		moved, err := database.Query(ctx, e.tx,
			`UPDATE weir_draws SET told = $3 WHERE form = $1 AND told <= $2 RETURNING form`, batch...).IDs()
		if err != nil || len(moved) == 0 {
			return 0, err
		}
		return 0, e.notify(ctx, e.tx, NoticeResult, inBulk, inBatch+` AND status IN ('received', 'accepted')
			AND NOT EXISTS (SELECT 1 FROM weir_places p
				WHERE p.form = $1 AND p.reference = weir_registrations.reference AND outcome <> 'reserve')`, batch[1:]...)
	})
	if err != nil {
		return err
	}
	return r.edit(ctx, Act{}, func(e *edit) error { return e.updateDraw(ctx, `telling = 0`) })
}
