package database

import (
	"context"
	"database/sql"
)

// A Querier is a pool or a transaction.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// A Result runs its statement, and calls row after scanning each row into columns.
type Result func(row func(), columns ...any) error

// Query returns the Result of a statement that gives rows.
func Query(ctx context.Context, on Querier, query string, args ...any) Result {
	return func(row func(), columns ...any) error {
		rows, err := on.QueryContext(ctx, query, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			if err := rows.Scan(columns...); err != nil {
				return err
			}
			row()
		}
		return rows.Err()
	}
}

// IDs collects a result of one column.
func (each Result) IDs() (map[int64]bool, error) {
	ids := map[int64]bool{}
	var id int64
	return ids, each(func() { ids[id] = true }, &id)
}
