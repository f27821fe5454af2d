package registry

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/database"
)

// sweepInterval is how often a date that has passed is applied again, as rows can lose after it.
const sweepInterval = time.Hour

const (
	erasedAnswers = `{"_erased":"true"}`
	notErased     = `answers <> '` + erasedAnswers + `'`
)

// Erased reports whether the row has outlived its answers.
func (r Record) Erased() bool { return r.Answers == erasedAnswers }

// losers is the condition on the rows that can no longer get a place.
func (e *edit) losers() string {
	const refused = `status IN ('rejected', 'dismissed', 'withdrawn')`
	if !e.draw.sealed {
		return refused
	}
	return refused + ` OR rival <> '' OR ` + unconfirmed + ` OR (` + lostTheDraw + `)`
}

// Retention says when answers are erased. A zero time is never.
type Retention struct {
	Losers   time.Time `json:"losers,omitzero"`
	Everyone time.Time `json:"everyone,omitzero"`
	// SweptAt is when a date was last applied to every row.
	SweptAt time.Time `json:"swept_at,omitzero"`
}

// Retention returns the form's dates.
func (r *Register) Retention(ctx context.Context) (Retention, error) {
	return r.retention(ctx, r.store.db.Reader)
}

func (r *Register) retention(ctx context.Context, on database.Querier) (kept Retention, err error) {
	var losers, everyone, sweptAt int64
	each := database.Query(ctx, on, `SELECT losers, everyone, swept_at FROM weir_retention WHERE form = $1`, r.id)
	err = each(func() {
		kept = Retention{timeOrNever(losers), timeOrNever(everyone), timeOrNever(sweptAt)}
	}, &losers, &everyone, &sweptAt)
	return kept, err
}

func timeOrNever(milliseconds int64) time.Time {
	if milliseconds == 0 {
		return time.Time{}
	}
	return time.UnixMilli(milliseconds).UTC()
}

func storedTime(at time.Time) int64 { return max(at.UnixMilli(), 0) }

// SetRetention replaces the form's dates, for every node. It also stops a sweep for the old ones.
func (r *Register) SetRetention(ctx context.Context, losers, everyone time.Time) error {
	return r.edit(ctx, Act{}, func(e *edit) error {
		_, err := e.tx.ExecContext(ctx, `INSERT INTO weir_retention VALUES ($1, $2, $3, 0)
			ON CONFLICT (form) DO UPDATE SET losers = $2, everyone = $3, swept_at = 0`,
			r.id, storedTime(losers), storedTime(everyone))
		return err
	})
}

func (r Retention) isDue(now time.Time) bool {
	return slices.ContainsFunc([]time.Time{r.Losers, r.Everyone}, func(date time.Time) bool {
		return hasCome(date, now) && (r.SweptAt.Before(date) || now.Sub(r.SweptAt) >= sweepInterval)
	})
}

func hasCome(date, now time.Time) bool { return !date.IsZero() && !now.Before(date) }

// ApplyRetention erases the answers whose date has come, and counts them. A row keeps its
// reference, time and status, so that its receipt still opens. One that arrived after a date is spared by it.
func (r *Register) ApplyRetention(ctx context.Context, now time.Time) (int64, error) {
	dates, err := r.Retention(ctx)
	if err != nil || !dates.isDue(now) {
		return 0, err
	}
	erased, err := r.sweep(ctx, Act{}, func(e *edit, batch []any) (int64, error) { return e.expire(ctx, batch, now) })
	if err != nil {
		return erased, err
	}
	err = r.edit(ctx, Act{}, func(e *edit) error {
		_, err := e.tx.ExecContext(ctx, `UPDATE weir_retention SET swept_at = $2
			WHERE form = $1 AND losers = $3 AND everyone = $4`,
			r.id, now.UnixMilli(), storedTime(dates.Losers), storedTime(dates.Everyone))
		return err
	})
	if err != nil || erased == 0 {
		return erased, err
	}
	return erased, r.store.db.Scrub(ctx)
}

func (e *edit) expire(ctx context.Context, batch []any, now time.Time) (int64, error) {
	dates, err := e.retention(ctx, e.tx)
	if err != nil {
		return 0, err
	}
	for _, date := range []time.Time{dates.Everyone, dates.Losers} {
		if !hasCome(date, now) {
			date = time.Time{}
		}
		batch = append(batch, storedTime(date))
	}
	// The rival column holds a digest of answers, and a claim without answers cannot be decided.
	erased, err := database.Query(ctx, e.tx, `UPDATE weir_registrations
		SET answers = '`+erasedAnswers+`', subject = '=' || reference, request_key = NULL, solution = NULL, reason = '',
			rival = CASE WHEN rival = '' AND NOT `+unconfirmed+` THEN '' ELSE '=erased' END,
			status = CASE WHEN `+unconfirmed+` OR (`+rivalClaim+`) THEN 'dismissed' ELSE status END, run = run + 1
		WHERE `+inBatch+` AND `+notErased+` AND (received_at < $4 OR (received_at < $5 AND (`+e.losers()+`)))
		RETURNING id`, batch...).IDs()
	if err != nil || len(erased) == 0 {
		return 0, err
	}
	rows := slices.Collect(maps.Keys(erased))
	among, ids := e.store.db.Among("$1", rows)
	if _, err := e.tx.ExecContext(ctx, `DELETE FROM weir_values WHERE holder`+among, ids); err != nil {
		return 0, err
	}
	return int64(len(rows)), e.forget(ctx, rows)
}
