package registry

import (
	"context"
	"database/sql"
	"time"
)

// Erase deletes one row, with its history. A claim against it stays a claim, for the staff to decide.
func (r *Register) Erase(ctx context.Context, reference string) error {
	_, err := r.erase(ctx, `reference = $2`, reference)
	return err
}

// ErasePerson deletes every row with a canonical unique answer, and returns their references.
func (r *Register) ErasePerson(ctx context.Context, unique string) ([]string, error) {
	return r.erase(ctx, `subject = $2`, r.subjectOf(unique))
}

func (r *Register) erase(ctx context.Context, condition, value string) (references []string, err error) {
	err = r.edit(ctx, Act{At: time.Now()}, func(e *edit) error {
		records, err := collect(r.records(ctx, e.tx, condition+r.store.db.Pick(` FOR UPDATE`, ``), value))
		if err != nil {
			return err
		}
		if len(records) == 0 {
			return ErrNotFound
		}
		var rows []int64
		references = nil
		for _, record := range records {
			rows = append(rows, record.ID)
			references = append(references, record.Reference)
		}
		if err := e.forget(ctx, rows); err != nil {
			return err
		}
		among, ids := r.store.db.Among("$1", rows)
		if _, err := e.tx.ExecContext(ctx, `DELETE FROM weir_registrations WHERE id`+among, ids); err != nil {
			return err
		}
		return e.vacate(ctx, references...)
	})
	if err != nil {
		return nil, err
	}
	return references, r.store.db.Scrub(ctx)
}

// forget deletes what other tables hold of some rows: their history, and the messages that wait for them.
func (e *edit) forget(ctx context.Context, rows []int64) error {
	among, ids := e.store.db.Among("$1", rows)
	if err := dropLetters(ctx, e.tx, `id`+among, ids); err != nil {
		return err
	}
	if _, err := e.tx.ExecContext(ctx, `DELETE FROM weir_history WHERE registration`+among, ids); err != nil {
		return err
	}
	_, err := e.tx.ExecContext(ctx, `DELETE FROM weir_notices
		WHERE registration`+among+` AND form = $2 AND bulk IN (`+oneByOne+`, `+inBulk+`)`, ids, e.id)
	return err
}

// dropLetters takes the number and the text from the codes that wait for some rows.
func dropLetters(ctx context.Context, tx *sql.Tx, condition string, args ...any) error {
	_, err := tx.ExecContext(ctx, `UPDATE weir_letters SET sealed = NULL
		WHERE sealed IS NOT NULL AND name IN (SELECT reference FROM weir_registrations WHERE `+condition+`)`, args...)
	return err
}
