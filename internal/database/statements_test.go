package database_test

import (
	"database/sql"
	"fmt"
	"testing"

	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/database/databasetest"
)

func TestAKeptStatementServesOneQueryAtATime(t *testing.T) {
	db := databasetest.SQLite(t).Open(t)
	const query = `SELECT value FROM json_each($1)`
	err := db.Transact(t.Context(), func(tx *sql.Tx) error {
		// Each round asks the same of the same connection while its own rows are open, and adds one more statement.
		for round := range 500 {
			var outer, inner, sum int
			err := database.Query(t.Context(), tx, query, `[1, 2, 3]`)(func() {
				if err := tx.QueryRow(query, fmt.Sprintf(`[%d, 0]`, round)).Scan(&inner); err != nil {
					t.Error(err)
				}
				sum += outer + inner
			}, &outer)
			if err != nil || sum != 6+3*round {
				return fmt.Errorf("round %d gave %d: %w", round, sum, err)
			}
			if _, err := tx.Exec(fmt.Sprint(`SELECT `, round)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
