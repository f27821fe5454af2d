package main

import (
	"context"
	"fmt"
	"path/filepath"
	"syscall"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/testenv"
)

const config = `
%s
trusted_proxies: [127.0.0.1]
forms:
  - name: housing
    path: /apply
    unique: national_id
    proof: [phone]
    challenge: false
    fields:
      - {name: national_id, type: digits, length: 18}
      - {name: phone, type: phone, region: DZ}
      - {name: wilaya, type: choice, options: %q}
      - {name: full_name, type: text}
%s`

// IDs are scattered over their index, and references share their start a thousand
// at a time, as real ones do. The SQL is that of both engines.
const people = `
WITH RECURSIVE counted (n) AS (SELECT CAST(1 AS bigint) UNION ALL SELECT n + 1 FROM counted WHERE n < %d),
made AS (SELECT n, CAST(100000000000000000 + n * 2654435761 %% 4294967291 * 200000000 AS text) AS subject,
	CAST(100000 + n / 1024 * 7919 %% 899981 AS text) || '-' || CAST(1000000 + n * 48271 %% 8999993 AS text) AS reference FROM counted)
INSERT INTO weir_registrations (received_at, form, reference, subject, rival, status, language, answers)
SELECT 1700000000000 + n / 20, 1, reference, subject, '', 'received', 'ar',
	'{"national_id":"' || subject || '","phone":"+213550123456","wilaya":"' || substr(CAST(101 + n %% 69 AS text), 2) || '","full_name":"الاسم واللقب"}'
FROM made`

type bench struct {
	*rig.Run
	postgres *testenv.Postgres
	url      string // empty for SQLite
	weir     *testenv.Weir
}

func (b *bench) configure(settings string) {
	storage := ""
	if b.url != "" {
		storage = "database: " + b.url
	}
	b.weir.WriteConfig(b, fmt.Sprintf(config, storage, filepath.Join(testenv.Root(), "internal/cli/starters/form/wilayas.csv"), settings))
}

// fill makes the database, with rows that no worker has seen.
func (b *bench) fill() {
	if *engine != "sqlite" {
		b.postgres = testenv.StartPostgres(b)
		b.url = b.postgres.NewDatabase(b)
	}
	if *engine == "pgbouncer" {
		b.url = testenv.StartPgBouncer(b, b.postgres).NewDatabase(b)
	}
	b.weir = testenv.NewWeir(b, "")
	b.configure("")
	b.weir.Restart(b)
	b.weir.Signal(syscall.SIGTERM)
	b.weir.Wait()

	open, address := database.OpenPostgres, b.url
	if b.url == "" {
		open, address = database.OpenSQLite, filepath.Join(b.weir.Dir, "weir-data", "weir.db")
	}
	db, err := open(context.Background(), address)
	b.Check(err)
	defer db.Close()
	_, err = db.Writer.Exec(fmt.Sprintf(people, *rows))
	b.Check(err)
	if db.Postgres != nil {
		// Or autovacuum would do it during some one case's turn.
		_, err = db.Writer.Exec("VACUUM ANALYZE")
		b.Check(err)
	}
}

func (b *bench) checkpoint() {
	if b.postgres != nil {
		b.Check(b.postgres.Exec("CHECKPOINT"))
	}
}
