package registry

import (
	"context"
	"database/sql"
	"iter"
)

const (
	// purgeBatch keeps each deletion short, so that real submissions get their turn.
	purgeBatch = 2000
	// wholeOffset sets a whole rehearsal's rows apart from a light one's, which no worker takes.
	wholeOffset = 1 << 30
)

// rehearsal returns the register of the form's rehearsed rows. They are stored
// like any other, under the negative of the form's id, so no query for the form
// finds them and no index sets them against a real person's.
func (r *Register) rehearsal() *Register {
	rehearsal := &Register{Form: r.Form, store: r.store, id: -r.id}
	rehearsal.Name += ":rehearsal"
	return rehearsal
}

// WholeRehearsal returns the register of the rehearsed rows that get codes and go through steps.
func (r *Register) WholeRehearsal() *Register {
	whole := &Register{Form: r.Form, store: r.store, id: -r.id - wholeOffset}
	whole.Name += ":whole-rehearsal"
	return whole
}

// IsRehearsal reports whether the register's rows are rehearsed.
func (r *Register) IsRehearsal() bool { return r.id < 0 }

func (r *Register) rehearsals() []*Register { return []*Register{r.rehearsal(), r.WholeRehearsal()} }

// A RehearsedRow is what an audit needs of a row.
type RehearsedRow struct{ Reference, Subject string }

// Rehearsed streams every rehearsed row.
func (r *Register) Rehearsed(ctx context.Context) iter.Seq2[RehearsedRow, error] {
	return func(yield func(RehearsedRow, error) bool) {
		for _, rehearsal := range r.rehearsals() {
			for record, err := range rehearsal.records(ctx, r.store.db.Reader, `TRUE`) {
				if !yield(RehearsedRow{record.Reference, digest([]byte(record.subject))}, err) {
					return
				}
			}
		}
	}
}

// CountUnconfirmedRehearsed counts the rehearsed rows that wait for their first code.
func (r *Register) CountUnconfirmedRehearsed(ctx context.Context) (count int64, err error) {
	const query = `SELECT count(*) FROM weir_registrations WHERE form = $1 AND rival <> '' AND ` + unconfirmed
	err = r.store.db.Reader.QueryRowContext(ctx, query, r.WholeRehearsal().id).Scan(&count)
	return count, err
}

// PurgeRehearsed deletes the rehearsed rows, and counts them.
func (r *Register) PurgeRehearsed(ctx context.Context) (purged int64, err error) {
	for _, rehearsal := range r.rehearsals() {
		count, err := rehearsal.purge(ctx)
		purged += count
		if err != nil {
			return purged, err
		}
	}
	return purged, nil
}

func (r *Register) purge(ctx context.Context) (purged int64, err error) {
	for after := int64(0); ; {
		var last, count int64
		err := r.store.db.Reader.QueryRowContext(ctx, `
			SELECT coalesce(max(id), 0), count(*) FROM
				(SELECT id FROM weir_registrations WHERE form = $1 AND id > $2 ORDER BY id LIMIT $3) AS batch`,
			r.id, after, purgeBatch).Scan(&last, &count)
		if err != nil || count == 0 {
			return purged, err
		}
		if err := r.purgeRange(ctx, after, last); err != nil {
			return purged, err
		}
		purged += count
		after = last
	}
}

func (r *Register) purgeRange(ctx context.Context, after, last int64) error {
	const rows = `FROM weir_registrations WHERE form = $1 AND id > $2 AND id <= $3`
	return r.store.db.Transact(ctx, func(tx *sql.Tx) error {
		for _, remove := range []string{
			`DELETE FROM weir_history WHERE registration IN (SELECT id ` + rows + `)`, `DELETE ` + rows,
		} {
			if _, err := tx.ExecContext(ctx, remove, r.id, after, last); err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, `DELETE FROM weir_blocks WHERE form = $1`, r.id)
		return err
	})
}
