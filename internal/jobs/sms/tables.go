package sms

import (
	"context"
	"database/sql"

	"github.com/weir/weir/internal/database"
)

// tables are the names of an Outbox's. A rehearsal has its own, of the same shape.
type tables struct{ queue, days, codes, letters string }

func tablesOf(prefix string) tables {
	return tables{
		queue: prefix + "sms_queue", days: prefix + "sms_days", codes: prefix + "codes", letters: prefix + "letters",
	}
}

// lock ends the query that reads the queue's row. SQLite's writers always take turns.
func (t tables) lock(db *database.DB) string { return db.Pick(` FOR UPDATE OF `+t.queue, ``) }

// inTurn runs work like a batch, as two that lock rows in different orders would deadlock.
func (t tables) inTurn(ctx context.Context, db *database.DB, work func(*sql.Tx) error) error {
	return db.Transact(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `SELECT 1 FROM `+t.queue+t.lock(db)); err != nil {
			return err
		}
		return work(tx)
	})
}
