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

// inTurn runs work under the lock on the queue's one row, which covers all the tables.
func (t tables) inTurn(ctx context.Context, db *database.DB, work func(*sql.Tx) error) error {
	return db.TransactAfter(ctx, `SELECT FROM `+t.queue+` FOR UPDATE`, work)
}
