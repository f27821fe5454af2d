package line

import (
	"fmt"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testenv"
)

// busyLine returns a file written in format 1, with a shuffle, sessions, strain and lapsed
// places, and the state that its node had reached.
func busyLine() (file []byte, reached *state) {
	snapshot := weir.Must(os.ReadFile("testdata/format1-busy.snapshot"))
	return weir.Must(os.ReadFile("testdata/format1-busy.line")), weir.Must(readSnapshot(snapshot))
}

func expectReplay(t *testing.T, journal Journal, want *state) {
	t.Helper()
	l := &Line{journal: journal, log: quiet, state: newState(0, 0)}
	if err := l.load(); err != nil {
		t.Fatal(err)
	}
	_ = l.Close()
	if got := weir.Must(readSnapshot(encode(l.state))); !reflect.DeepEqual(got, want) {
		t.Fatalf("got\n%+v\nwant\n%+v", got, want)
	}
}

func TestFormat1ReplaysFromRedis(t *testing.T) {
	t.Parallel()
	content, want := busyLine()
	file, c := readRecords(content), startCluster(t)
	c.client.FlushAll(t.Context())
	c.addEntry(t, "1-0", "c", "")
	c.client.HSet(t.Context(), snapshotKey, "id", "1-0", "snapshot", file.snapshot)
	for i, e := range file.entries {
		c.addEntry(t, fmt.Sprint(e.wall, "-", i), "c", string(e.commands))
	}
	expectReplay(t, InRedis(c.client, "weir:", "a"), want)
}

func TestFormat1ReplaysToTheSameLine(t *testing.T) {
	content, want := busyLine()
	path := testenv.WriteFile(t, t.TempDir(), "a.line", string(content))
	expectReplay(t, weir.Must(InFile(path)), want)

	// Tickets from before the upgrade were never asked to answer, so none counts as silent.
	upgraded := openFile(t, path, want.Rules)
	if upgraded.state.isFormat1() {
		t.Fatal("the line was not upgraded")
	}
	upgraded.state.Roll.advance(upgraded.state.Issued+1, 0)
	upgraded.state.Roll.advance(upgraded.state.Issued+1, time.Hour)
	if status := upgraded.Status(); status.Present != status.Waiting || status.Line != want.ID {
		t.Errorf("%+v", status)
	}
}

// testdata/format2.line holds a snapshot with ten numbers and a changed pace, then five joins and a pause.
func TestFormat2Opens(t *testing.T) {
	content := weir.Must(os.ReadFile("testdata/format2.line"))
	l := openFile(t, testenv.WriteFile(t, t.TempDir(), "a.line", string(content)), threeSeat)
	status := l.Status()
	if !status.Paused || status.PerSecond != 7 || status.Inside != 3 || status.Waiting != 12 {
		t.Errorf("%+v", status)
	}
	expectVisit(t, l, Ticket{Line: status.Line, Number: 15}, Paused, 15)
	if next := l.JoinAs(Account{Scheme: 1, ID: 1}); next.Place != 16 {
		t.Errorf("%+v", next)
	}
}
