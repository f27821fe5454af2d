package main

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/weir/weir/internal/testenv"
)

// dependentChoices has ten communes in each province.
func dependentChoices(b *bench, n int) {
	const commune = "      - {name: commune, type: choice, options: communes.csv, depends_on: wilaya}\n"
	provinces := max(n/10, 10)
	s := b.newSite(formConfig(0, provinces, "") + commune)
	testenv.WriteFile(b, s.Dir, "communes.csv", "value,wilaya,en\n"+strings.Join(each(n, func(i int) string {
		return fmt.Sprintf("c%d,%02d,Town %[1]d\n", i, i%provinces)
	}), ""))
	s.start(linear)
	s.command(linear, "site", "housing --out public")
	s.get(linear, "the form's page", http.StatusOK, "/apply", "Accept-Encoding", "gzip")
	s.get(flat, "one province's list", http.StatusOK, fmt.Sprintf("/_weir/forms/housing/lists/commune/en/%x.json", "09"))
	next := newcomers(0, 0)
	inTown := func() string { return `{"commune": "Town 9", ` + next()[1:] }
	s.post(flat, "POST /_weir/forms/{form}/check", http.StatusNoContent, "/_weir/forms/housing/check", inTown)
	s.post(flat, "a submission", http.StatusAccepted, "/apply", inTown)
	s.admin(linear, "GET /api/forms/{form}/fields", "")
	s.admin(linear, "GET /api/forms/{form}/counts?by=commune", "")
	s.admin(linear, "GET /api/forms/{form}/counts.csv?by=commune", "")
}
