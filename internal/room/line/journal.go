package line

import (
	"errors"
	"time"
)

// A Journal puts every node's commands in one order and keeps them. One Line
// uses it, from one goroutine at a time, apart from sync.
type Journal interface {
	// load returns the latest snapshot and the entries since. An empty journal
	// starts from blank.
	load(blank []byte) (snapshot []byte, since []entry, err error)
	// append adds an entry and returns its time, with the entries that other nodes
	// added before it. It returns errLostTrack, having added nothing, if it needs a load.
	append(commands []byte) (wall int64, before []entry, err error)
	// compact stores a snapshot of the state after the last entry returned.
	compact(snapshot []byte) error
	// sync makes what was appended outlive a power cut, where that is Weir's job.
	sync() error
	close() error
}

type entry struct {
	wall     int64 // Unix milliseconds
	commands []byte
}

var errLostTrack = errors.New("the journal does not hold this node's last entry")

// InMemory returns a journal that keeps nothing, for tests and simulations.
func InMemory(now func() time.Time) Journal { return memoryJournal(now) }

type memoryJournal func() time.Time

func (memoryJournal) load(blank []byte) ([]byte, []entry, error) { return blank, nil, nil }

func (now memoryJournal) append([]byte) (int64, []entry, error) { return now().UnixMilli(), nil, nil }

func (memoryJournal) compact([]byte) error { return nil }
func (memoryJournal) sync() error          { return nil }
func (memoryJournal) close() error         { return nil }
