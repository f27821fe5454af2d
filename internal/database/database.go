package database

import (
	"cmp"
	"context"
	"database/sql"
	"errors"

	"github.com/jackc/pgx/v5/pgxpool"
)

// A DB is an open database whose schema is this release's. SQL that both
// engines understand goes through Reader and Writer, with $1 placeholders.
type DB struct {
	Reader *sql.DB
	// Writer has a single connection on SQLite, so that writers wait in turn.
	Writer *sql.DB
	// Postgres is the pool behind Reader and Writer. It is nil for SQLite.
	Postgres *pgxpool.Pool
}

// Transact runs work in a write transaction, and commits if it returns nil.
func (db *DB) Transact(ctx context.Context, work func(*sql.Tx) error) error {
	return db.TransactAfter(ctx, "", work)
}

// TransactAfter is Transact that first runs a statement without arguments, at no further round trip.
// It does so only on PostgreSQL, and is for locks and settings, which SQLite has no need of.
func (db *DB) TransactAfter(ctx context.Context, statement string, work func(*sql.Tx) error) error {
	// A process that freezes here must not keep its locks from the others.
	const bound = `SET LOCAL idle_in_transaction_session_timeout = '5s'; `
	tx, err := db.begin(context.WithValue(ctx, openingKey{}, bound+statement))
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// Close closes every connection.
func (db *DB) Close() error {
	err := errors.Join(db.Reader.Close(), db.Writer.Close())
	if db.Postgres != nil {
		db.Postgres.Close()
	}
	return err
}

// RowFault returns the database's code for a write that failed because of the
// rows in it, so that other rows could still succeed. It is empty for any other
// error. Unlike the error's text, the code never quotes a row.
func RowFault(err error) string { return cmp.Or(postgresRowFault(err), sqliteRowFault(err)) }
