package rig

import (
	"fmt"
	"path/filepath"

	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/testenv"
)

const filledForm = `
forms:
  - name: housing
    unique: national_id
    proof: [phone]
    fields:
      - {name: national_id, type: digits, length: 18}
      - {name: phone, type: phone, region: DZ}
      - {name: wilaya, type: choice, options: %q}
      - {name: full_name, type: text}
%s
`

// StartFilled starts a Weir whose form, housing, has Fill's rows. more follows the form's settings.
func (r *Run) StartFilled(engine string, rows int, more string) *e2e.Weir {
	config := fmt.Sprintf(filledForm, filepath.Join(e2e.Root(), "internal/cli/starters/form/wilayas.csv"), more)
	url := r.startDatabase(engine)
	if url != "" {
		config += "database: " + url
	}
	w := e2e.NewWeir(r, config)
	r.Fill(w, url, rows)
	w.Restart(r)
	return w
}

// startDatabase returns the address of an empty database. It is empty for "sqlite".
func (r *Run) startDatabase(engine string) (url string) {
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
