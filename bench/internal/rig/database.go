package rig

import "github.com/weir/weir/internal/testenv"

// Database starts what an engine needs, and returns the address of an empty database. It is empty for "sqlite".
func (r *Run) Database(engine string) (url string) {
	switch engine {
	case "sqlite":
		return ""
	case "postgres":
		return testenv.StartPostgres(r).NewDatabase(r)
	case "pgbouncer":
		return testenv.StartPgBouncer(r, testenv.StartPostgres(r)).NewDatabase(r)
	}
	r.Fatalf("%q is not sqlite, postgres or pgbouncer", engine)
	return ""
}
