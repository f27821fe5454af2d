package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2/maybe"
)

// maxLogBytes is the size at which the log replaces the one before it.
const maxLogBytes = 16 << 20

type files struct {
	dir string
	mu  sync.Mutex
}

// InFiles keeps each section in SECTION.v1.json and the log in audit.v1.jsonl. The
// folder is made at the first write.
func InFiles(dir string) Store { return &files{dir: dir} }

func (f *files) sectionPath(section string) string { return filepath.Join(f.dir, section+".v1.json") }

func (f *files) logPath() string { return filepath.Join(f.dir, "audit.v1.jsonl") }

func readIfThere(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return text, err
}

func (f *files) All(_ context.Context, section string) (map[string]json.RawMessage, error) {
	values := map[string]json.RawMessage{}
	text, err := readIfThere(f.sectionPath(section))
	if err != nil || text == nil {
		return values, err
	}
	if err := json.Unmarshal(text, &values); err != nil {
		return nil, fmt.Errorf("%s is damaged; restore or remove it: %w", f.sectionPath(section), err)
	}
	if values == nil { // the file says null
		values = map[string]json.RawMessage{}
	}
	return values, nil
}

func (f *files) Get(ctx context.Context, section, name string) (json.RawMessage, error) {
	values, err := f.All(ctx, section)
	return values[name], err
}

// change keeps out other goroutines, and other processes: commands write these files too.
func (f *files) change(path string, write func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(f.dir, "admin.lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	if err := errors.Join(matchOwner(lock.Path(), f.dir), write()); err != nil {
		return err
	}
	return matchOwner(path, f.dir)
}

func (f *files) Put(ctx context.Context, section, name string, value json.RawMessage) error {
	path := f.sectionPath(section)
	return f.change(path, func() error {
		values, err := f.All(ctx, section)
		if err != nil {
			return err
		}
		values[name] = value
		if value == nil {
			delete(values, name)
		}
		text, err := json.Marshal(values)
		if err != nil {
			return err
		}
		return maybe.WriteFile(path, text, 0o600)
	})
}

// Renew has nothing to do: files neither expire nor are encrypted.
func (f *files) Renew(context.Context, string) error { return nil }

func (f *files) Append(_ context.Context, entry json.RawMessage) error {
	path := f.logPath()
	return f.change(path, func() error {
		if info, err := os.Stat(path); err == nil && info.Size() >= maxLogBytes {
			if err := os.Rename(path, path+".1"); err != nil {
				return err
			}
		}
		log, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		// The line break comes first, so that a line cut short by a crash spoils no other.
		_, err = log.Write(append([]byte("\n"), entry...))
		return errors.Join(err, log.Sync(), log.Close())
	})
}

func (f *files) Latest(_ context.Context, count int) (entries []json.RawMessage, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, path := range []string{f.logPath(), f.logPath() + ".1"} {
		text, err := readIfThere(path)
		if err != nil {
			return nil, err
		}
		for len(text) > 0 {
			start := bytes.LastIndexByte(text, '\n')
			if line := text[start+1:]; json.Valid(line) {
				entries = append(entries, line)
			}
			if len(entries) == count {
				return entries, nil
			}
			text = text[:max(start, 0)]
		}
	}
	return entries, nil
}
