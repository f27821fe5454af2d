package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testenv"
)

func staffAccounts(b *bench, n int) {
	s := b.newSite("")
	s.Restart(b)
	token := s.call("POST /api/staff", `{"name": "first", "role": "operator"}`).Get("token").Str
	// As the admin API would have left them, without its n commits.
	stored := weir.Must(os.ReadFile(filepath.Join(s.dataDir(), "staff.v1.json")))
	const account = `"desk-%d": {"name": "desk-%[1]d", "role": "viewer", "token_hash": "%064[1]d"},`
	testenv.WriteFile(b, s.dataDir(), "staff.v1.json", "{"+numbered(n, account)+string(stored[1:]))
	s.admin(linear, "GET /api/staff", "")
	s.best(linear, "POST /api/staff", func(turn int) {
		s.call("POST /api/staff", fmt.Sprintf(`{"name": "new-%d", "role": "viewer"}`, turn))
	})
	s.adminOnEach(linear, "DELETE /api/staff/{name}", "", "name", []string{"new-0", "new-1", "new-2"})
	s.commandOnce(linear, "staff add", "last --role viewer")
	s.command(linear, "staff list", "")
	s.commandOnce(linear, "staff revoke", "last")
	s.token = token
	for _, call := range []string{"GET /api/me", "POST /api/sign-in", "POST /api/sign-out"} {
		s.admin(flat, call, "")
	}
}

func auditLog(b *bench, n int) {
	s := b.newSite("")
	s.Restart(b)
	s.call("POST /api/sign-in", "")
	const entry = `{"at":"2027-01-01T00:00:00Z","call":"POST /api/keys","status":201,"who":"desk-%d",` +
		`"sentence":"desk-%[1]d issued a key"}` + "\n"
	testenv.WriteFile(b, s.dataDir(), "audit.v1.jsonl", numbered(n, entry))
	s.admin(flat, "GET /api/audit", "")
	s.adminAs(linear, "a search", "GET /api/audit?search=nobody", "")
	s.adminAs(flat, "which is logged", "POST /api/sign-in", "")
}
