package registry

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/form/draw"
)

// A winner loses no time through Weir's own delay. Each extension is in the draw's public record.

const (
	// servingBeat is how often nodes note that winners can answer.
	servingBeat = time.Minute
	// leastOutage leaves out a restart, and the difference between two nodes' clocks.
	leastOutage = 5 * time.Minute
)

// Conditions on a row of weir_places, in which $2 is the time.
const (
	hasDeadline = unanswered + ` AND accept_by > 0`
	overdue     = hasDeadline + ` AND accept_by <= $2`
	// toldLate means that a winner's SMS has waited for over a tenth of their time. An erased row's is never sent.
	toldLate = hasDeadline + ` AND untold_since > 0 AND ($2 - untold_since) * 10 > accept_by - untold_since
		AND ` + departure + ` = ''`
)

// extend gives the places that meet a condition the deadline that an expression yields, in whole seconds. A waiting
// SMS counts its delay afresh. In both, $2 is the time, and further arguments start at $3.
func (a *allotment) extend(ctx context.Context, deadline, condition string, args ...any) ([]draw.Change, error) {
	each := database.Query(ctx, a.tx, `UPDATE weir_places SET accept_by = (`+deadline+` + 999) / 1000 * 1000,
		untold_since = CASE WHEN untold_since > 0 THEN $2 ELSE untold_since END
		WHERE form = $1 AND `+condition+` RETURNING reference, quota_group, accept_by`,
		append([]any{a.id, a.At.UnixMilli()}, args...)...)
	var changes []draw.Change
	change := draw.Change{Event: draw.Extended}
	var acceptBy int64
	err := each(func() {
		change.AcceptBy = timeOrNever(acceptBy)
		changes = append(changes, change)
	}, &change.Reference, &change.Group, &acceptBy)
	if err != nil {
		return nil, err
	}
	return changes, a.record(ctx, changes)
}

// makeUpForLateTexts gives back the time that their SMS has waited to those of the winners who meet a condition.
func (a *allotment) makeUpForLateTexts(ctx context.Context, condition string, args ...any) (extended bool, err error) {
	if !a.notifies {
		return false, nil // the gateway has been removed, so no SMS will follow
	}
	changes, err := a.extend(ctx, `accept_by - untold_since + $2`, toldLate+` AND `+condition, args...)
	return len(changes) > 0, err
}

// PrepareToTell returns a winner's row with the deadline that their SMS should give, if it goes now.
func (r *Register) PrepareToTell(ctx context.Context, record Record, now time.Time) (Record, error) {
	isLate, err := r.hasPlace(ctx, toldLate+` AND reference = $3`, now.UnixMilli(), record.Reference)
	if err != nil || !isLate {
		return record, err
	}
	err = r.allot(ctx, Act{At: now}, func(a *allotment) error {
		_, err := a.makeUpForLateTexts(ctx, `reference = $3`, record.Reference)
		return err
	})
	if err != nil {
		return record, err
	}
	return r.Find(ctx, record.Reference)
}

// NoteTold lets a place lapse, now that its winner has been sent their deadline or has no number to send it to.
func (r *Register) NoteTold(ctx context.Context, reference string) error {
	_, err := r.store.db.Writer.ExecContext(ctx,
		`UPDATE weir_places SET untold_since = 0 WHERE form = $1 AND reference = $2`, r.id, reference)
	return err
}

// tellWinners queues the SMS of the unanswered winners who meet a condition, whose arguments start at $2.
// Their places cannot lapse until it has gone.
func (a *allotment) tellWinners(ctx context.Context, condition string, args ...any) error {
	if !a.notifies {
		return nil
	}
	winners := `form = $1 AND ` + unanswered + ` AND ` + condition
	_, err := a.tx.ExecContext(ctx, `UPDATE weir_places SET untold_since = $`+strconv.Itoa(len(args)+2)+`
		WHERE accept_by > 0 AND `+winners, slices.Concat([]any{a.id}, args, []any{a.At.UnixMilli()})...)
	if err != nil {
		return err
	}
	return a.notify(ctx, a.tx, NoticeResult, oneByOne,
		`reference IN (SELECT reference FROM weir_places WHERE `+winners+`)`, args...)
}

// NoteServing records that winners can answer now. After an outage, it first
// sees to it that each still has as much time as the outage took from them.
func (r *Register) NoteServing(ctx context.Context, now time.Time) error {
	state, err := r.Draw(ctx)
	if err != nil || state.AcceptBy.IsZero() || now.Sub(state.servedAt) < servingBeat {
		return err
	}
	return r.allot(ctx, Act{At: now}, func(a *allotment) error {
		if now.Sub(a.servedAt) >= leastOutage {
			if err := a.makeUpForOutage(ctx); err != nil {
				return err
			}
		}
		return a.updateDraw(ctx, `served_at = $2`, now.UnixMilli())
	})
}

func (a *allotment) makeUpForOutage(ctx context.Context) error {
	owed := a.store.db.Pick(`least`, `min`) + `(accept_by, $2) - $3 + $2`
	changes, err := a.extend(ctx, owed, hasDeadline+` AND accept_by > $3 AND accept_by < `+owed, a.servedAt.UnixMilli())
	if err != nil || len(changes) == 0 {
		return err
	}
	references := database.Column(changes, func(c draw.Change) string { return c.Reference })
	among, list := a.store.db.AmongTexts("$2", references)
	return a.tellWinners(ctx, `reference`+among, list)
}
