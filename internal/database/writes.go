package database

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
)

// Writes are statements that touch different rows, and do not depend on each other's results.
type Writes struct {
	statements []string
	arguments  []any
}

// Add takes an INSERT, UPDATE or DELETE whose only placeholder is $1.
func (w *Writes) Add(statement string, argument any) {
	w.statements = append(w.statements, statement)
	w.arguments = append(w.arguments, argument)
}

// Write runs the writes. On PostgreSQL they are one statement, to save round trips while locks are held.
func (db *DB) Write(ctx context.Context, tx *sql.Tx, writes Writes) error {
	if db.Postgres != nil && len(writes.statements) > 1 {
		parts := make([]string, len(writes.statements))
		for i, statement := range writes.statements {
			parts[i] = fmt.Sprintf("write%d AS (%s)", i+1, strings.ReplaceAll(statement, "$1", fmt.Sprint("$", i+1)))
		}
		_, err := tx.ExecContext(ctx, `WITH `+strings.Join(parts, ", ")+` SELECT`, writes.arguments...)
		return err
	}
	for i, statement := range writes.statements {
		if _, err := tx.ExecContext(ctx, statement, writes.arguments[i]); err != nil {
			return err
		}
	}
	return nil
}
