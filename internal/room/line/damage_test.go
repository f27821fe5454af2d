package line

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/internal/testenv/norace"
)

// A logBuffer is for lines that are driven from one goroutine.
type logBuffer struct{ bytes.Buffer }

func (b *logBuffer) logger() *slog.Logger { return slog.New(slog.NewTextHandler(b, nil)) }

func (b *logBuffer) expect(t *testing.T, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(b.String(), phrase) {
			t.Errorf("the log does not say %q:\n%s", phrase, b)
		}
	}
}

// writtenLine returns the file of a line with 300 tickets, and the last of them.
func writtenLine(t *testing.T) (data []byte, last Standing) {
	path := filepath.Join(t.TempDir(), "a.line")
	l := openFile(t, path, threeSeat)
	for range 30 {
		last = joinMany(l, 10)
		l.Tick()
	}
	_ = l.Close()
	return weir.Must(os.ReadFile(path)), last
}

func openDamaged(t *testing.T, data []byte) (*Line, *logBuffer, string) {
	t.Helper()
	path, log := testenv.WriteFile(t, t.TempDir(), "a.line", string(data)), &logBuffer{}
	// The node comes back a minute later.
	journal := weir.Must(InFile(path))
	journal.(*fileJournal).now = func() time.Time { return time.Now().Add(time.Minute) }
	l, err := New(journal, threeSeat, log.logger())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return l, log, path
}

func TestOneWrongByteLosesNothing(t *testing.T) {
	norace.Only(t)
	current, _ := writtenLine(t)
	for name, data := range map[string][]byte{
		"format 1": weir.Must(os.ReadFile("testdata/format1.line")),
		"format 3": current,
	} {
		want := readRecords(data)
		for offset := range want.size {
			damaged := slices.Clone(data)
			damaged[offset] ^= byte(1 + offset%255)
			got := readRecords(damaged)
			same := bytes.Equal(got.snapshot, want.snapshot) && reflect.DeepEqual(got.entries, want.entries)
			if !same || !got.damaged || got.lost > 0 {
				t.Fatalf("%s, byte %d: %d entries, %d bytes lost", name, offset, len(got.entries), got.lost)
			}
		}
	}
}

func TestAMendedFileIsNamedAndKept(t *testing.T) {
	data, last := writtenLine(t)
	data[len(data)/2] ^= 0x40
	l, log, path := openDamaged(t, data)
	expectVisit(t, l, last.Ticket, Waiting, 300)
	if next := l.Join(); next.Place != 301 {
		t.Errorf("a newcomer: %+v", next)
	}
	log.expect(t, "file is damaged", path, "nothing is lost")
	if kept, _ := os.ReadFile(path + ".damaged"); !bytes.Equal(kept, data) {
		t.Error("no copy was kept")
	}
	if readRecords(weir.Must(os.ReadFile(path))).damaged {
		t.Error("the file is still damaged")
	}
}

func TestNobodyJumpsAfterWorseDamage(t *testing.T) {
	data, last := writtenLine(t)
	snapshot := len(soundRecord(data))
	size := readRecords(data).size
	for name, span := range map[string][2]int{
		"the first snapshot":  {0, 512},
		"the second snapshot": {snapshot, snapshot + 512},
		"the rules":           {2 * snapshot, 2*snapshot + 64},
		"the middle":          {size - 4096, size - 2048},
		"the end":             {size - 1024, len(data)},
	} {
		for _, filler := range []byte{0, 0xa5} {
			t.Run(name, func(t *testing.T) {
				damaged := slices.Clone(data)
				copy(damaged[span[0]:], bytes.Repeat([]byte{filler}, span[1]-span[0]))
				l, log, path := openDamaged(t, damaged)
				_ = l.Close()
				if strings.Contains(name, "snapshot") {
					log.expect(t, "nothing is lost")
				} else {
					log.expect(t, "journal is lost")
				}

				// The newcomer is the first to ask, and after another restart.
				l, _, _ = openDamaged(t, weir.Must(os.ReadFile(path)))
				if next := l.Join(); next.Phase != Waiting || next.Place <= last.Place {
					t.Errorf("a newcomer: %+v", next)
				}
				expectVisit(t, l, last.Ticket, Waiting, last.Place)
				expectVisit(t, l, Ticket{Line: last.Ticket.Line, Number: 1}, Inside, 0)
			})
		}
	}
}

func TestATornEndIsNoDamage(t *testing.T) {
	data, _ := writtenLine(t)
	size := readRecords(data).size
	for cut := range 2 * recordHeader {
		if file := readRecords(data[:size-cut]); file.damaged || file.lost > 0 {
			t.Errorf("without its last %d bytes, the file is taken to be damaged at %d", cut, file.damagedAt)
		}
	}
}

func TestMend(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := rapid.SliceOfN(rapid.Byte(), 0, 300).Draw(t, "data")
		stored := append(checksum(data), data...)
		stored[rapid.IntRange(0, len(stored)-1).Draw(t, "offset")] ^= rapid.ByteMin(1).Draw(t, "error")
		if got, mended := mend(stored, stored[checksumSize:]); !mended || !bytes.Equal(got, data) {
			t.Fatalf("got %x, %v", got, mended)
		}
	})
}

func TestALostLineIsLoggedOnceItsTicketsComeBack(t *testing.T) {
	now, log := time.Now(), &logBuffer{}
	l := weir.Must(New(InMemory(func() time.Time { return now }), threeSeat, log.logger()))
	for range 10 {
		now = now.Add(time.Second)
		l.Tick()
	}
	ended := l.Join().Ticket
	l.End(ended)
	expectVisit(t, l, ended, Void, 0)
	if strings.Contains(log.String(), "lost") {
		t.Errorf("a first start: %s", log)
	}
	for range 2 {
		expectVisit(t, l, Ticket{Line: ended.Line + 1, Number: 9}, Void, 0)
	}
	if strings.Count(log.String(), "the line was lost") != 1 {
		t.Errorf("got %s", log)
	}
}
