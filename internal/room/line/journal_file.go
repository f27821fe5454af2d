package line

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2/maybe"
)

const (
	floodStreak = 16
	joinsAhead  = 32
)

var errGivenUp = errors.New("this process is stopping, and has left the line to the next")

var loneJoin = (&command{op: opJoin}).appendTo(nil)

type fileJournal struct {
	path   string
	lock   *flock.Flock
	file   atomic.Pointer[os.File]
	size   int64
	record []byte
	now    func() time.Time
	// Requests may outlast close, by when the file is the next process's. mu keeps them from touching it.
	mu     sync.Mutex
	closed bool

	wall   int64 // of the last entry
	streak int   // joins in the last millisecond or two
	ahead  int   // joins that are written but have not come
}

// InFile returns the journal of a single node. An entry outlives the process as
// soon as it is appended, and the machine within a second.
func InFile(path string) (Journal, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path + ".lock")
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, fmt.Errorf("another process is using %s; nodes share a line through redis", path)
	}
	return &fileJournal{path: path, lock: lock, now: time.Now}, nil
}

func (j *fileJournal) load(blank []byte, log *slog.Logger) (contents, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed {
		return contents{}, errGivenUp
	}
	data, err := os.ReadFile(j.path)
	if errors.Is(err, fs.ErrNotExist) {
		return contents{snapshot: blank, isNew: true}, j.rewrite(blank)
	}
	if err != nil {
		return contents{}, err
	}
	file := readRecords(data)
	if file.snapshot == nil {
		return contents{}, fmt.Errorf("%w: the snapshot at its start cannot be read", errDamaged)
	}
	// A file of a later release is left as it is.
	if err := checkFormat(file.snapshot); err != nil {
		return contents{}, err
	}
	if file.damaged {
		aside := j.path + ".damaged"
		if err := maybe.WriteFile(aside, data, 0o600); err != nil {
			return contents{}, fmt.Errorf("%w, and no copy of it could be kept: %w", errDamaged, err)
		}
		log.Error("the line's file is damaged; check the disk", "file", j.path, "offset", file.damagedAt, "copy", aside)
	}
	// The length of a lost end is what stops its numbers from being given again, so it stays until replace.
	if file.lost == 0 {
		if err := os.Truncate(j.path, int64(file.size)); err != nil {
			return contents{}, err
		}
	}
	return file.contents, j.reopen(file.size)
}

// append saves a system call for each join in a flood, by writing the joins that
// this millisecond will probably bring ahead of time. The next write replaces
// those that did not come; after a crash they count as people who have left.
func (j *fileJournal) append(commands []byte) (int64, []entry, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed {
		return 0, nil, errGivenUp
	}
	wall := j.now().UnixMilli()
	if !bytes.Equal(commands, loneJoin) {
		j.ahead, j.streak = 0, 0
	} else if wall != j.wall {
		j.ahead = 0
		j.streak = j.streak / 2
	}
	j.wall = wall
	if j.ahead == 0 {
		j.record = makeRecord(j.record, wall, commands)
		j.ahead = 1
		if j.streak >= floodStreak {
			j.record = bytes.Repeat(j.record, joinsAhead)
			j.ahead = joinsAhead
		}
		// Writing at an offset also replaces a record that a full disk cut short.
		j.record = append(j.record, endMark...)
		if _, err := j.file.Load().WriteAt(j.record, j.size); err != nil {
			j.ahead, j.streak = 0, 0
			if j.file.Load() == nil {
				err = errLostTrack
			}
			return 0, nil, err
		}
	}
	j.ahead--
	j.streak++
	j.size += int64(recordHeader + len(commands))
	return wall, nil, nil
}

func (j *fileJournal) compact(snapshot []byte) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed {
		return errGivenUp
	}
	return j.rewrite(snapshot)
}

func (j *fileJournal) rewrite(snapshot []byte) error {
	record := snapshotRecords(snapshot)
	// Windows cannot replace an open file. If it cannot be opened again, the next append asks for a load.
	_ = j.file.Swap(nil).Close()
	if err := maybe.WriteFile(j.path, record, 0o600); err != nil {
		// A disk with no room for a snapshot may still have some for entries.
		return errors.Join(err, j.reopen(int(j.size)))
	}
	return j.reopen(len(record))
}

func (j *fileJournal) replace(snapshot []byte) error { return j.compact(snapshot) }

func (j *fileJournal) reopen(size int) error {
	file, err := os.OpenFile(j.path, os.O_WRONLY, 0)
	_ = j.file.Swap(file).Close()
	j.size = int64(size)
	j.ahead = 0
	return err
}

func (j *fileJournal) sync() error {
	if err := j.file.Load().Sync(); !errors.Is(err, os.ErrClosed) && !errors.Is(err, os.ErrInvalid) {
		return err
	}
	return nil // it is being replaced by a snapshot
}

func (j *fileJournal) close() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.closed = true
	err := j.sync()
	_ = j.file.Swap(nil).Close()
	return errors.Join(err, j.lock.Unlock())
}
