package registry

import (
	"context"
	"database/sql"

	"github.com/weir/weir/internal/database"
)

// An update tells the operator's own systems that a registration has changed since it went through its steps.
// Like a notice, it is queued with the change, and says what is true when it is sent.

// queueUpdates queues one for each of the form's rows that meet a condition, whose arguments start at $2.
func (r *Register) queueUpdates(ctx context.Context, tx *sql.Tx, condition string, args ...any) error {
	if !r.PublishesUpdates || r.IsRehearsal() {
		return nil
	}
	// Writing locks an update that is already queued, so that it cannot be sent before this change can be seen.
	_, err := tx.ExecContext(ctx, `INSERT INTO weir_updates (form, registration)
		SELECT form, id FROM weir_registrations WHERE form = $1 AND `+condition+`
		ON CONFLICT (form, registration) DO UPDATE SET form = excluded.form`, append([]any{r.id}, args...)...)
	return err
}

// HasUpdates reports whether any is queued.
func (r *Register) HasUpdates(ctx context.Context) (found bool, err error) {
	const query = `SELECT EXISTS (SELECT 1 FROM weir_updates WHERE form = $1)`
	err = r.store.db.Reader.QueryRowContext(ctx, query, r.id).Scan(&found)
	return found, err
}

// TakeUpdates removes the next updates from the queue. The caller makes their jobs in the same transaction.
func (r *Register) TakeUpdates(ctx context.Context, tx *sql.Tx, most int) (taken []Run, err error) {
	next := `SELECT registration FROM weir_updates WHERE form = $1 ORDER BY registration LIMIT $2` +
		r.store.db.Pick(` FOR UPDATE SKIP LOCKED`, ``)
	each := database.Query(ctx, tx, `DELETE FROM weir_updates WHERE form = $1 AND registration IN (`+next+`)
		RETURNING registration,
			coalesce((SELECT reference FROM weir_registrations WHERE id = weir_updates.registration), '')`, r.id, most)
	var run Run
	err = each(func() { taken = append(taken, run) }, &run.Row, &run.Reference)
	return taken, err
}
