package backup

import (
	"database/sql"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testenv"
)

func TestStoredFilesComeBackAsTheyWere(t *testing.T) {
	stored := map[string]string{
		"keys.v1": strings.Repeat("k", 2*partBytes), "usage/2027-01-01.A.v1": strings.Repeat("u", partBytes+1),
		"secret": "\x00\xff", "audit.v1.jsonl.1": "", "rooms/a.line": "line", "acme/v1/site/key": "key",
	}
	folder := fstest.MapFS{"keys.v1.lock": {}, "sessions.v1.json": {}, "yesterday.db": {}, "weir.db-wal": {}}
	for name, text := range stored {
		folder[name] = &fstest.MapFile{Data: []byte(text)}
	}
	dir, restored := t.TempDir(), filepath.Join(t.TempDir(), "new")
	_ = os.CopyFS(dir, folder)
	file := testenv.WriteFile(t, t.TempDir(), "a backup?.db", "")
	if err := AddFiles(t.Context(), file, dir, append(weir.Must(StoredFiles(dir)), "usage/removed since")); err != nil {
		t.Fatal(err)
	}
	if err := Restore(t.Context(), file, dir, "weir.db"); err == nil || !strings.Contains(err.Error(), "not empty") {
		t.Errorf("over a folder in use: %v", err)
	}
	if err := Restore(t.Context(), file, restored, "weir.db"); err != nil {
		t.Fatal(err)
	}
	for _, dir := range []string{dir, restored} {
		if got := weir.Must(StoredFiles(dir)); !slices.Equal(got, slices.Sorted(maps.Keys(stored))) {
			t.Errorf("%s has %q", dir, got)
		}
	}
	for name, want := range stored {
		if got := string(weir.Must(os.ReadFile(filepath.Join(restored, name)))); got != want {
			t.Errorf("%s has %d bytes, want %d", name, len(got), len(want))
		}
	}
	if _, err := os.Stat(filepath.Join(restored, "weir.db")); err == nil {
		t.Error("a database was made where there was none")
	}
}

func TestABadBackupLeavesNothingBehind(t *testing.T) {
	escaping := testenv.WriteFile(t, t.TempDir(), "escaping.db", "")
	_ = AddFiles(t.Context(), escaping, t.TempDir(), nil)
	_ = inTransaction(t.Context(), escaping, func(tx *sql.Tx) error {
		weir.Must(tx.Exec(`INSERT INTO weir_backup_files (name, data) VALUES ('secret', 'a'), ('../outside', 'b')`))
		return nil
	})
	for file, want := range map[string]string{
		escaping: "escapes",
		testenv.WriteFile(t, t.TempDir(), "empty.db", ""):                         "not written by weir backup",
		testenv.WriteFile(t, t.TempDir(), "text.db", strings.Repeat("a,b\n", 99)): "not a database",
	} {
		parent := t.TempDir()
		err := Restore(t.Context(), file, filepath.Join(parent, "data"), "weir.db")
		left := slices.Concat(weir.Must(filepath.Glob(parent+"/*/*")), weir.Must(filepath.Glob(parent+"/outside")))
		if !strings.Contains(fmt.Sprint(err), want) || len(left) > 0 {
			t.Errorf("%s: %v, leaving %q", file, err, left)
		}
	}
}
