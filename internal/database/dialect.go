package database

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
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
	return amongList(db, placeholder, "bigint", ids)
}

// AmongTexts is Among for texts.
func (db *DB) AmongTexts(placeholder string, texts []string) (among string, argument any) {
	return amongList(db, placeholder, "text", texts)
}

func amongList[Item int64 | string](db *DB, placeholder, postgresType string, items []Item) (string, any) {
	if db.Postgres != nil {
		return ` = ANY(` + placeholder + `::` + postgresType + `[])`, items
	}
	list, _ := json.Marshal(items) // numbers and strings always encode
	return ` IN (SELECT value FROM json_each(` + placeholder + `))`, string(list)
}

// Rows returns a table to select from, with one column, value, and the argument for
// its placeholder. In each row, value ->> N is the Nth cell.
func (db *DB) Rows(placeholder string, rows [][]any) (table, argument string) {
	list, _ := json.Marshal(rows) // cells are strings, numbers and booleans
	return db.Pick(`jsonb_array_elements(`+placeholder+`::text::jsonb)`, `json_each(`+placeholder+`)`), string(list)
}

// Clock is SQL for the database's time in Unix milliseconds. Nodes' own clocks may differ.
func (db *DB) Clock() string {
	const postgres = `(extract(epoch FROM clock_timestamp()) * 1000)::bigint`
	return db.Pick(postgres, `CAST(unixepoch('subsec') * 1000 AS integer)`)
}

// A Lock names something that processes take turns at.
type Lock int64

// The locks. The first is "weir" in ASCII.
const (
	MigrationLock Lock = 0x77656972 + iota
	WorkersLock
	BlocksLock
)

// InTurn is Transact for work that one process does at a time. The lock ends with
// the transaction, as a pooler requires. SQLite's writers always take turns.
func (db *DB) InTurn(ctx context.Context, lock Lock, work func(*sql.Tx) error) error {
	return db.TransactAfter(ctx, fmt.Sprintf(`SELECT pg_advisory_xact_lock(%d)`, lock), work)
}
