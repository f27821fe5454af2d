package backup

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// lostAndFound is in a folder that is a disk of its own, even if that is empty.
const lostAndFound = "lost+found"

// Restore fills a folder that is empty or missing, so nothing that is newer than the backup is overwritten.
// The database, if the backup has one, is given this name in it. After an error the folder is empty again.
func Restore(ctx context.Context, file, dir, databaseName string) error {
	source, err := os.Open(file)
	if err != nil {
		return err
	}
	defer source.Close()
	entries, err := os.ReadDir(dir)
	if unlessGone(err) != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Name() != lostAndFound {
			return fmt.Errorf("%s is not empty, and nothing was changed; stop Weir, and move what it holds away", dir)
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	r := &restoration{root: root, databaseName: databaseName}
	if err := r.unpack(ctx, source); err != nil {
		r.undo()
		return fmt.Errorf("%s cannot be restored: %w", file, err)
	}
	return nil
}

// A restoration writes only under its root, whatever names a backup holds.
type restoration struct {
	root         *os.Root
	databaseName string
}

func (r *restoration) unpack(ctx context.Context, source io.Reader) error {
	if err := r.write(r.databaseName, source); err != nil {
		return err
	}
	var hasDatabase, hasFiles bool
	err := inTransaction(ctx, filepath.Join(r.root.Name(), r.databaseName), func(tx *sql.Tx) error {
		const find = `SELECT coalesce(max(name = 'weir_schema'), 0), coalesce(max(name = 'weir_backup_files'), 0)
			FROM backup.sqlite_schema`
		if err := tx.QueryRowContext(ctx, find).Scan(&hasDatabase, &hasFiles); err != nil || !hasFiles {
			return err
		}
		return r.takeFiles(ctx, tx)
	})
	switch {
	case err != nil || hasDatabase:
		return err
	case hasFiles:
		return r.root.Remove(r.databaseName)
	default:
		return errors.New("it was not written by weir backup")
	}
}

// takeFiles leaves no copy of a secret in the database.
func (r *restoration) takeFiles(ctx context.Context, tx *sql.Tx) error {
	parts, err := tx.QueryContext(ctx, `SELECT name, data FROM backup.weir_backup_files ORDER BY part`)
	if err != nil {
		return err
	}
	defer parts.Close()
	for parts.Next() {
		var name string
		var data []byte
		if err := parts.Scan(&name, &data); err != nil {
			return err
		}
		if err := r.write(filepath.FromSlash(name), bytes.NewReader(data)); err != nil {
			return err
		}
	}
	if err := parts.Err(); err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `PRAGMA backup.secure_delete = ON; DROP TABLE backup.weir_backup_files`)
	return err
}

// write adds to the end of a file.
func (r *restoration) write(name string, data io.Reader) error {
	if err := r.root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := r.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, data)
	return errors.Join(err, file.Sync(), file.Close())
}

func (r *restoration) undo() {
	entries, _ := fs.ReadDir(r.root.FS(), ".") // whatever stays, the next attempt says so
	for _, entry := range entries {
		if entry.Name() != lostAndFound {
			_ = r.root.RemoveAll(entry.Name())
		}
	}
}
