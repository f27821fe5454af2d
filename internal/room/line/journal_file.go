package line

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2/maybe"
)

// A file is a run of records: a checksum, a length, a time and the content. The
// first is a snapshot, and a bad checksum, such as a header of zeros, is the end.
// A crash can tear only the last, which nobody was told of.
const (
	recordHeader = 4 + 4 + 8
	floodStreak  = 16
	joinsAhead   = 32
)

var (
	checksums = crc32.MakeTable(crc32.Castagnoli)
	loneJoin  = (&command{op: opJoin}).appendTo(nil)
)

type fileJournal struct {
	path   string
	lock   *flock.Flock
	file   atomic.Pointer[os.File]
	size   int64
	record []byte
	now    func() time.Time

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
	if locked, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("another process is using %s; nodes share a line through redis", path)
	}
	return &fileJournal{path: path, lock: lock, now: time.Now}, nil
}

func (j *fileJournal) load(blank []byte) ([]byte, []entry, error) {
	content, err := os.ReadFile(j.path)
	if errors.Is(err, fs.ErrNotExist) {
		return blank, nil, j.compact(blank)
	} else if err != nil {
		return nil, nil, err
	}
	records, size := readRecords(content)
	if len(records) == 0 {
		return nil, nil, errDamaged
	}
	if err := os.Truncate(j.path, int64(size)); err != nil {
		return nil, nil, err
	}
	return records[0].commands, records[1:], j.reopen(size)
}

func readRecords(content []byte) (records []entry, size int) {
	for rest := content; len(rest) >= recordHeader; rest = content[size:] {
		end := recordHeader + int64(binary.BigEndian.Uint32(rest[4:]))
		if end > int64(len(rest)) || crc32.Checksum(rest[4:end], checksums) != binary.BigEndian.Uint32(rest) {
			break
		}
		records = append(records, entry{wall: int64(binary.BigEndian.Uint64(rest[8:])), commands: rest[recordHeader:end]})
		size += int(end)
	}
	return records, size
}

func makeRecord(buffer []byte, wall int64, content []byte) []byte {
	record := binary.BigEndian.AppendUint64(buffer[:0], uint64(len(content)))
	record = append(binary.BigEndian.AppendUint64(record, uint64(wall)), content...)
	binary.BigEndian.PutUint32(record, crc32.Checksum(record[4:], checksums))
	return record
}

// append saves a system call for each join in a flood, by writing the joins that
// this millisecond will probably bring ahead of time. The next write replaces
// those that did not come; after a crash they count as people who have left.
func (j *fileJournal) append(commands []byte) (int64, []entry, error) {
	wall := j.now().UnixMilli()
	if !bytes.Equal(commands, loneJoin) {
		j.ahead, j.streak = 0, 0
	} else if wall != j.wall {
		j.ahead, j.streak = 0, j.streak/2
	}
	j.wall = wall
	if j.ahead == 0 {
		j.record = makeRecord(j.record, wall, commands)
		j.ahead = 1
		if j.streak >= floodStreak {
			j.record, j.ahead = bytes.Repeat(j.record, joinsAhead), joinsAhead
		}
		// Writing at an offset also replaces a record that a full disk cut short.
		j.record = append(j.record, make([]byte, recordHeader)...)
		if _, err := j.file.Load().WriteAt(j.record, j.size); err != nil {
			if j.ahead, j.streak = 0, 0; j.file.Load() == nil {
				err = errLostTrack
			}
			return 0, nil, err
		}
	}
	j.ahead, j.streak = j.ahead-1, j.streak+1
	j.size += int64(recordHeader + len(commands))
	return wall, nil, nil
}

func (j *fileJournal) compact(snapshot []byte) error {
	record := makeRecord(nil, 0, snapshot)
	// Windows cannot replace an open file. If it cannot be opened again, the next append asks for a load.
	_ = j.file.Swap(nil).Close()
	if err := maybe.WriteFile(j.path, record, 0o600); err != nil {
		// A disk with no room for a snapshot may still have some for entries.
		return errors.Join(err, j.reopen(int(j.size)))
	}
	return j.reopen(len(record))
}

func (j *fileJournal) reopen(size int) error {
	file, err := os.OpenFile(j.path, os.O_WRONLY, 0)
	_ = j.file.Swap(file).Close()
	j.size, j.ahead = int64(size), 0
	return err
}

func (j *fileJournal) sync() error {
	if err := j.file.Load().Sync(); !errors.Is(err, os.ErrClosed) && !errors.Is(err, os.ErrInvalid) {
		return err
	}
	return nil // it is being replaced by a snapshot
}

func (j *fileJournal) close() error {
	err := j.sync()
	_ = j.file.Swap(nil).Close()
	return errors.Join(err, j.lock.Unlock())
}
