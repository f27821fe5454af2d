package usage

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2/maybe"
)

// A folder has a file for each sheet.
type folder struct {
	dir string
	// prunedOn is the day on which old sheets were last removed.
	prunedOn string
}

func (f *folder) path(id sheetID) string { return filepath.Join(f.dir, id.fileName()) }

func (f *folder) put(_ context.Context, s *sheet, from progress) error {
	if from == (progress{}) {
		if err := os.MkdirAll(f.dir, 0o700); err != nil {
			return err
		}
		return maybe.WriteFile(f.path(s.sheetID), s.text, 0o600)
	}
	file, err := os.OpenFile(f.path(s.sheetID), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.WriteAt(s.text[from.bytes:], int64(from.bytes)); err != nil {
		return err
	}
	return file.Sync()
}

func (f *folder) tend(context.Context) (hasLost bool, err error) {
	if f.prunedOn == today() {
		return false, nil
	}
	f.prunedOn = today()
	ids, err := f.list()
	for _, id := range ids {
		if id.day < oldestDay() {
			_ = os.Remove(f.path(id)) // or tomorrow
		}
	}
	return false, err
}

func oldestDay() string { return time.Now().UTC().AddDate(0, 0, -KeptDays).Format(DayFormat) }

func (f *folder) list() (ids []sheetID, err error) {
	entries, err := os.ReadDir(f.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if id, isSheet := parseFileName(entry.Name()); isSheet {
			ids = append(ids, id)
		}
	}
	return ids, err
}

func (f *folder) read(id sheetID) (sheet, error) {
	text, err := os.ReadFile(f.path(id))
	if err != nil {
		return sheet{}, err
	}
	return storedSheet(id, text)
}
