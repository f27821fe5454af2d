package registry

import (
	"context"
	"database/sql"
	"time"

	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/sleep"
)

// New rows are screened for clashes after their references have been given, in the order stored.
// So a clash changes neither a reply nor the time that it takes, and a rush pays for no further index.

const (
	// screenBatch keeps each transaction short, so that submissions get their turn.
	screenBatch = 256
	screenPoll  = time.Second
	// In a rush, screening rests for up to this many times as long as it worked.
	restInRush = 30
)

// WatchClashes screens rows as they arrive, until the context ends. It calls failed with each error, and tries again.
func (r *Register) WatchClashes(ctx context.Context, failed func(error)) {
	err := r.adoptSets(ctx)
	for err != nil && ctx.Err() == nil {
		failed(err)
		_ = sleep.For(ctx, time.Second)
		err = r.adoptSets(ctx)
	}
	for len(r.AlsoUnique) > 0 && sleep.For(ctx, screenPoll) == nil {
		err := r.screen(ctx, func(worked time.Duration) { r.giveWay(ctx, worked) })
		if err != nil && ctx.Err() == nil {
			failed(err)
		}
	}
}

// FindClashes screens every row that is stored now. If there is none to screen, it writes nothing.
func (r *Register) FindClashes(ctx context.Context) error {
	if len(r.AlsoUnique) == 0 {
		return nil
	}
	if err := r.adoptSets(ctx); err != nil {
		return err
	}
	return r.screen(ctx, func(time.Duration) {})
}

func (r *Register) giveWay(ctx context.Context, worked time.Duration) {
	for range restInRush {
		if sleep.For(ctx, worked) != nil || !r.InRush() {
			return
		}
	}
}

// adoptSets has every row screened again if the form's further unique values have changed.
func (r *Register) adoptSets(ctx context.Context) error {
	var stored string
	err := r.store.db.Reader.QueryRowContext(ctx, `SELECT also_unique FROM weir_forms WHERE id = $1`, r.id).Scan(&stored)
	if err != nil || stored == r.uniqueSets() {
		return err
	}
	return r.store.db.Transact(ctx, func(tx *sql.Tx) error {
		if err := r.store.lockForms(ctx, tx, []int64{int64(r.id)}); err != nil {
			return err
		}
		const restart = `UPDATE weir_forms SET also_unique = $2, screened = 0 WHERE id = $1`
		if _, err := tx.ExecContext(ctx, restart, r.id, r.uniqueSets()); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `DELETE FROM weir_values WHERE form = $1`, r.id)
		return err
	})
}

// screenedUpTo returns the ID of the last row that was screened. Screening does not apply
// to a sealed list, nor where another node has since been started with other rules.
func (r *Register) screenedUpTo(ctx context.Context, db database.Querier) (id int64, applies bool, err error) {
	if len(r.AlsoUnique) == 0 {
		return 0, false, nil
	}
	each := database.Query(ctx, db, `SELECT screened FROM weir_forms WHERE id = $1 AND also_unique = $2
		AND id NOT IN (SELECT form FROM weir_draws WHERE seal <> '')`, r.id, r.uniqueSets())
	err = each(func() { applies = true }, &id)
	return id, applies, err
}

// screen calls rest between batches.
func (r *Register) screen(ctx context.Context, rest func(worked time.Duration)) error {
	db := r.store.db
	screened, applies, err := r.screenedUpTo(ctx, db.Reader)
	if err != nil || !applies {
		return err
	}
	var last int64
	err = db.Reader.QueryRowContext(ctx, `SELECT coalesce(max(id), 0) FROM weir_registrations`).Scan(&last)
	if err == nil && last > screened && db.Postgres != nil {
		// This waits for rows with lower IDs that have yet to commit.
		err = db.Writer.QueryRowContext(ctx, `SELECT weir_last_row()`).Scan(&last)
	}
	for err == nil && screened < last {
		var start time.Time
		err = db.Transact(ctx, func(tx *sql.Tx) (err error) {
			start = time.Now()
			screened, err = r.screenNext(ctx, tx, last)
			return err
		})
		if err == nil && screened < last {
			rest(time.Since(start))
		}
	}
	return err
}

// screenNext screens one batch of the rows up to last, and returns how far screening has come.
func (r *Register) screenNext(ctx context.Context, tx *sql.Tx, last int64) (int64, error) {
	if err := r.store.lockForms(ctx, tx, []int64{int64(r.id)}); err != nil {
		return 0, err
	}
	after, applies, err := r.screenedUpTo(ctx, tx)
	if err != nil || !applies || after >= last {
		return last, err
	}
	// A purged rehearsal leaves a long run of unused IDs.
	const findNext = `SELECT coalesce(min(id), $2) FROM weir_registrations WHERE id > $1`
	var next int64
	if err := tx.QueryRowContext(ctx, findNext, after, last).Scan(&next); err != nil {
		return 0, err
	}
	upTo := min(next+screenBatch, last)
	records, err := collect(r.records(ctx, tx, `id > $2 AND id <= $3 AND `+stands+` ORDER BY id`, after, upTo))
	if err != nil {
		return 0, err
	}
	if err := r.takeValues(ctx, tx, records); err != nil {
		return 0, err
	}
	_, err = tx.ExecContext(ctx, `UPDATE weir_forms SET screened = $2 WHERE id = $1`, r.id, upTo)
	return upTo, err
}
