package line

import (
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
// first is a snapshot. A crash can tear only the last, which nobody was told of.
const recordHeader = 4 + 4 + 8

var checksums = crc32.MakeTable(crc32.Castagnoli)

type fileJournal struct {
	path   string
	lock   *flock.Flock
	file   atomic.Pointer[os.File]
	size   int64
	record []byte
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
	return &fileJournal{path: path, lock: lock}, nil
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

func (j *fileJournal) append(commands []byte) (int64, []entry, error) {
	wall := time.Now().UnixMilli()
	j.record = makeRecord(j.record, wall, commands)
	// Writing at an offset lets the next record replace one that a full disk cut short.
	if _, err := j.file.Load().WriteAt(j.record, j.size); err != nil {
		return 0, nil, errors.Join(errLostTrack, err)
	}
	j.size += int64(len(j.record))
	return wall, nil, nil
}

func (j *fileJournal) compact(snapshot []byte) error {
	record := makeRecord(nil, 0, snapshot)
	// Windows cannot replace an open file. If this fails, the next append asks for a load.
	_ = j.file.Swap(nil).Close()
	if err := maybe.WriteFile(j.path, record, 0o600); err != nil {
		return err
	}
	return j.reopen(len(record))
}

func (j *fileJournal) reopen(size int) error {
	file, err := os.OpenFile(j.path, os.O_WRONLY, 0)
	_ = j.file.Swap(file).Close()
	j.size = int64(size)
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
