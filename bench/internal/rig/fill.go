package rig

import (
	"context"
	"fmt"
	"path/filepath"
	"syscall"

	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/database"
)

// IDs are scattered over their index, and references share their start a thousand
// at a time, as real ones do. The SQL is that of both engines.
const people = `
WITH RECURSIVE counted (n) AS (SELECT CAST(1 AS bigint) UNION ALL SELECT n + 1 FROM counted WHERE n < %d),
made AS (SELECT n, CAST(100000000000000000 + n * 2654435761 %% 4294967291 * 200000000 AS text) AS subject,
	CAST(10000 + n / 1024 * 7919 %% 89989 AS text) || CAST(1000000 + n * 48271 %% 8999993 AS text) AS code FROM counted)
INSERT INTO weir_registrations (received_at, form, reference, subject, rival, status, language, answers)
SELECT 1700000000000 + n / 20, 1, substr(code, 1, 4) || '-' || substr(code, 5, 4) || '-' || substr(code, 9),
	subject, '', 'received', 'ar',
	'{"national_id":"' || subject || '","phone":"+213' || (550000000 + n) ||
	'","wilaya":"' || substr(CAST(101 + n %% 69 AS text), 2) ||
	'","full_name":"الاسم واللقب"}'
FROM made`

// FilledPerson returns the ID and the phone of Fill's nth row, from 1.
func FilledPerson(n int) (id, phone string) {
	return fmt.Sprint(100000000000000000 + int64(n)*2654435761%4294967291*200000000), fmt.Sprint("+213", 550000000+n)
}

// Fill gives a stopped Weir's first form rows that no worker has seen, and then runs
// more SQL. url is empty for SQLite.
func (r *Run) Fill(w *e2e.Weir, url string, rows int, more ...string) {
	w.Restart(r)
	w.Signal(syscall.SIGTERM)
	w.Wait()
	open, address := database.OpenPostgres, url
	if url == "" {
		open, address = database.OpenSQLite, filepath.Join(w.Dir, "weir-data", "weir.db")
	} else {
		more = append(more, "VACUUM ANALYZE") // or autovacuum would do it during some one case's turn
	}
	db, err := open(context.Background(), address)
	r.Check(err)
	defer db.Close()
	for _, statement := range append([]string{fmt.Sprintf(people, rows)}, more...) {
		_, err = db.Writer.Exec(statement)
		r.Check(err)
	}
}
