package line

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func TestClosedLineLeavesItsFileToTheNextProcess(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.line")
	old := openFile(t, path, threeSeat)
	joinMany(old, 5)
	if err := old.Close(); err != nil {
		t.Fatal(err)
	}
	joinMany(openFile(t, path, threeSeat), 2)
	before, _ := os.ReadFile(path)
	phase := old.Join().Phase
	old.Tick()
	after, _ := os.ReadFile(path)
	if phase != Delayed || !bytes.Equal(before, after) {
		t.Errorf("a late join was told %q, and the file went from %d to %d bytes", phase, len(before), len(after))
	}
}
