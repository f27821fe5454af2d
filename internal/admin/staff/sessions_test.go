package staff_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/admin/staff"
	"github.com/weir/weir/internal/admin/store"
	"github.com/weir/weir/internal/testenv"
)

const adminToken = "the-admin-token"

func startNode(dir, token string) *staff.Sessions {
	return staff.NewSessions(staff.New(store.InFiles(dir)), token)
}

// expectCaller takes "" for nobody.
func expectCaller(t *testing.T, when string, node *staff.Sessions, token, want string) {
	t.Helper()
	if person, err := node.Identify(t.Context(), token); person.Name != want {
		t.Errorf("%s: %v, %v", when, person, err)
	}
}

func TestASessionEndsWithSigningOutItsTokenOrItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		roster, node, other := staff.New(store.InFiles(dir)), startNode(dir, adminToken), startNode(dir, adminToken)
		token := add(t, roster, "desk")
		first, second := weir.Must(node.Begin(t.Context(), "desk", token)), weir.Must(node.Begin(t.Context(), "desk", token))
		admins := weir.Must(node.Begin(t.Context(), "admin", adminToken))
		expectCaller(t, "on another node", other, first, "desk")
		if _, err := node.Begin(t.Context(), "desk", first); err == nil {
			t.Error("a session began another, which would outlast it")
		}

		node.End(t.Context(), first)
		expectCaller(t, "after signing out", other, first, "")
		expectCaller(t, "in another browser", other, second, "desk")
		expectCaller(t, "with the token", other, token, "desk")

		weir.Must(roster.Revoke(t.Context(), "desk"))
		add(t, roster, "desk")
		expectCaller(t, "once the name is another account's", node, second, "")
		expectCaller(t, "under the same admin token", other, admins, "admin")
		expectCaller(t, "under another", startNode(dir, "replaced"), admins, "")
		time.Sleep(8 * 24 * time.Hour)
		expectCaller(t, "a week later", node, admins, "")
	})
}

func TestSigningInAndOutOutlastAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		node := startNode(dir, adminToken)
		go node.Run(t.Context())
		earlier := weir.Must(node.Begin(t.Context(), "admin", adminToken))
		sound := string(weir.Must(os.ReadFile(filepath.Join(dir, "sessions.v1.json"))))
		testenv.WriteFile(t, dir, "sessions.v1.json", "{")
		later := weir.Must(node.Begin(t.Context(), "admin", adminToken))
		expectCaller(t, "begun before the outage", node, earlier, "admin")
		node.End(t.Context(), earlier)
		expectCaller(t, "ended in the outage", node, earlier, "")
		expectCaller(t, "begun in the outage", node, later, "admin")

		testenv.WriteFile(t, dir, "sessions.v1.json", sound)
		time.Sleep(2 * time.Second)
		expectCaller(t, "ended, on another node", startNode(dir, adminToken), earlier, "")
		expectCaller(t, "begun, on another node", startNode(dir, adminToken), later, "admin")
	})
}

func TestTooManySessionsEndTheOldest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node := startNode(t.TempDir(), adminToken)
		var secrets []string
		for range 51 {
			secrets = append(secrets, weir.Must(node.Begin(t.Context(), "admin", adminToken)))
			time.Sleep(time.Second)
		}
		expectCaller(t, "the oldest", node, secrets[0], "")
		expectCaller(t, "the next", node, secrets[1], "admin")
	})
}
