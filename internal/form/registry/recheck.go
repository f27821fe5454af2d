package registry

import (
	"context"
	"time"

	"github.com/weir/weir/internal/sleep"
)

// sweepBatch is how many IDs one transaction of a change to every row covers.
const sweepBatch = 2048

// Recheck sends one row through its checks again, and so ends a verdict of the staff's.
func (r *Register) Recheck(ctx context.Context, reference string, act Act) (Record, error) {
	return r.change(ctx, reference, act, func(e *edit, record Record) error {
		if err := e.mayChange(record); err != nil {
			return err
		}
		if record.Status == Unconfirmed {
			return ErrUnconfirmed
		}
		return e.save(ctx, record, record.toBeChecked(), ActionRechecked)
	})
}

// RecheckAll sends every row through its checks again, and counts them. The staff's verdicts stand.
func (r *Register) RecheckAll(ctx context.Context, act Act) (int64, error) {
	const rows = inBatch + ` AND status IN ('checking', 'accepted', 'rejected') AND NOT decided AND ` + notErased
	return r.sweep(ctx, act, func(e *edit, batch []any) (int64, error) {
		if e.draw.sealed {
			return 0, ErrSealed
		}
		_, err := e.tx.ExecContext(ctx, insertEvent+`SELECT id, $4, $5, '`+string(ActionRechecked)+`', status, 'received',
			$6, '[]' FROM weir_registrations WHERE `+rows, append(batch, act.At.UnixMilli(), act.By, act.Reason)...)
		if err != nil {
			return 0, err
		}
		result, err := e.tx.ExecContext(ctx,
			`UPDATE weir_registrations SET status = 'received', reason = '', `+newRun+` WHERE `+rows, batch...)
		if err != nil {
			return 0, err
		}
		return result.RowsAffected()
	})
}

// inBatch is the condition that takes the arguments which sweep gives.
const inBatch = `form = $1 AND id > $2 AND id <= $3`

// sweep edits the rows that exist now, a batch at a time, and adds up what work counts.
func (r *Register) sweep(ctx context.Context, act Act, work func(e *edit, batch []any) (int64, error)) (int64, error) {
	newest, err := r.store.newestID(ctx)
	var total int64
	for after := int64(0); err == nil && after < newest; after += sweepBatch {
		started := time.Now()
		var count int64
		err = r.edit(ctx, act, func(e *edit) (err error) {
			count, err = work(e, []any{r.id, after, min(after+sweepBatch, newest)})
			return err
		})
		if err != nil {
			break
		}
		total += count
		if r.store.db.Postgres == nil {
			// Another process gets SQLite's lock only if it finds it free.
			err = sleep.For(ctx, time.Since(started)/4)
		}
	}
	return total, err
}

func (s *Store) newestID(ctx context.Context) (id int64, err error) {
	err = s.db.Reader.QueryRowContext(ctx, `SELECT coalesce(max(id), 0) FROM weir_registrations`).Scan(&id)
	return id, err
}
