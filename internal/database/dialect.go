package database

import (
	"context"
	"database/sql"
	"encoding/json"
)

// Pick returns the SQL for this engine.
func (db *DB) Pick(postgres, sqlite string) string {
	if db.Postgres != nil {
		return postgres
	}
	return sqlite
}

// Among returns the end of a condition, as in "id" + among, that holds for these
// IDs, and the argument for its placeholder.
func (db *DB) Among(placeholder string, ids []int64) (among string, argument any) {
	if db.Postgres != nil {
		return ` = ANY(` + placeholder + `::bigint[])`, ids
	}
	list, _ := json.Marshal(ids) // numbers always encode
	return ` IN (SELECT value FROM json_each(` + placeholder + `))`, string(list)
}

// A Lock names something that processes take turns at.
type Lock int64

// The locks. The first is "weir" in ASCII.
const (
	MigrationLock Lock = 0x77656972 + iota
	WorkersLock
)

// InTurn is Transact for work that one process does at a time. The lock ends with
// the transaction, as a pooler requires. SQLite's writers always take turns.
func (db *DB) InTurn(ctx context.Context, lock Lock, work func(*sql.Tx) error) error {
	return db.Transact(ctx, func(tx *sql.Tx) error {
		if db.Postgres != nil {
			if _, err := tx.ExecContext(ctx, `SELECT pg_advisory_xact_lock($1)`, int64(lock)); err != nil {
				return err
			}
		}
		return work(tx)
	})
}
