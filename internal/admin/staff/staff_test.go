package staff_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/admin/staff"
	"github.com/weir/weir/internal/admin/store"
	"github.com/weir/weir/internal/testenv"
)

func add(t *testing.T, roster *staff.Roster, name string) string {
	_, token, err := roster.Add(t.Context(), name, "viewer")
	if err != nil {
		t.Error(err)
	}
	return token
}

func TestBadAccountsAreRefused(t *testing.T) {
	roster := staff.New(store.InFiles(t.TempDir()))
	add(t, roster, "desk")
	for _, c := range [][3]string{
		{"DESK", "operator", "has this name"}, {"Admin", "viewer", "admin token"}, {"", "viewer", "letters"},
		{"two\nlines", "viewer", "letters"}, {"new", "root", "helpdesk"},
	} {
		if _, _, err := roster.Add(t.Context(), c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q as %s: %v", c[0], c[1], err)
		}
	}
}

func TestWritersOfOneFolderLoseNoAccount(t *testing.T) {
	dir := t.TempDir()
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() { add(t, staff.New(store.InFiles(dir)), fmt.Sprint("desk-", i)) })
	}
	writers.Wait()
	if accounts := weir.Must(staff.New(store.InFiles(dir)).List(t.Context())); len(accounts) != 8 {
		t.Errorf("%v", accounts)
	}
}

func TestAccountsOutlastAShortOutageOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		roster := staff.New(store.InFiles(dir))
		kept, revoked := add(t, roster, "kept"), add(t, roster, "revoked")
		weir.Must(roster.Revoke(t.Context(), "revoked"))
		if err := os.WriteFile(filepath.Join(dir, "staff.v1.json"), []byte("{"), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := roster.Identify(t.Context(), kept); err != nil {
			t.Errorf("at first: %v", err)
		}
		if _, err := roster.Identify(t.Context(), revoked); err == nil {
			t.Error("the outage brought an account back")
		}
		time.Sleep(16 * time.Minute)
		if _, err := roster.Identify(t.Context(), kept); err == nil || errors.Is(err, admin.ErrUnknownToken) {
			t.Errorf("later: %v", err)
		}
	})
}

func TestAccountsOutlastTheSecretThatSealedThem(t *testing.T) {
	client := redis.NewClient(&redis.Options{Addr: testenv.StartRedis(t).Addr})
	defer client.Close()
	with := func(secrets ...string) store.Store { return store.InRedis(client, "weir:", secrets) }
	token := add(t, staff.New(with("old")), "desk")
	if err := with("new", "old").Renew(t.Context(), "staff"); err != nil {
		t.Fatal(err)
	}
	if person, err := staff.New(with("new")).Identify(t.Context(), token); person.Name != "desk" {
		t.Errorf("%v, %v", person, err)
	}
}
