// Package backup puts all that a node stores into one file, and takes it out again.
//
// The file is a copy of the SQLite database, so it can also be used as one. The node's other files are in
// its table weir_backup_files. Each of them is written so that a crash leaves it readable, and so a copy that
// is made while the node runs is readable too.
package backup

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	_ "modernc.org/sqlite" // the driver
)

// partBytes keeps a large file within SQLite's bound on a value, and out of memory.
const partBytes = 1 << 20

// kept are the patterns for what a node stores at the top of its folder, which may hold other things too.
// The admin token is left out: a backup must not open the live site's dashboard, and a restored node makes another.
var kept = []string{"secret", "*.v1", "*.v1.*", "usage", "rooms", "acme", "redis-copy"}

// skipped can be made again. An old list of sessions would undo signing out.
var skipped = []string{"*.lock", "*.new", "*.damaged", ".*", "sessions.v1.json"}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // the patterns are well formed
		return matches
	})
}

// StoredFiles lists a node's files other than its database, with slashes, from its folder.
func StoredFiles(dir string) (names []string, err error) {
	folder := os.DirFS(dir)
	entries, err := fs.ReadDir(folder, ".")
	if err != nil {
		return nil, err
	}
	for _, top := range entries {
		if !matchesAny(kept, top.Name()) {
			continue
		}
		err := fs.WalkDir(folder, top.Name(), func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !matchesAny(skipped, entry.Name()) {
				names = append(names, name)
			}
			return unlessGone(err)
		})
		if err != nil {
			return nil, err
		}
	}
	return names, nil
}

// unlessGone passes over a file that the node has removed since it was listed.
func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// inTransaction opens a SQLite file that exists, under the name "backup".
func inTransaction(ctx context.Context, file string, work func(*sql.Tx) error) error {
	// A relative name that began with "file:" would be read as a URI.
	file, err := filepath.Abs(file)
	if err != nil {
		return err
	}
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return err
	}
	defer db.Close()
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := conn.ExecContext(ctx, `ATTACH DATABASE $1 AS backup`, file); err != nil {
		return err
	}
	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

// AddFiles stores some of a folder's files in a copy of the database, or in an empty file.
func AddFiles(ctx context.Context, file, dir string, names []string) error {
	return inTransaction(ctx, file, func(tx *sql.Tx) error {
		// The table is there already if the database was itself restored by copying a backup.
		_, err := tx.ExecContext(ctx, `DROP TABLE IF EXISTS backup.weir_backup_files;
			CREATE TABLE backup.weir_backup_files (part INTEGER PRIMARY KEY, name TEXT NOT NULL, data BLOB)`)
		if err != nil {
			return err
		}
		buffer := make([]byte, partBytes)
		for _, name := range names {
			if err := unlessGone(addFile(ctx, tx, os.DirFS(dir), name, buffer)); err != nil {
				return err
			}
		}
		return nil
	})
}

func addFile(ctx context.Context, tx *sql.Tx, folder fs.FS, name string, buffer []byte) error {
	file, err := folder.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	for count := len(buffer); count == len(buffer); {
		count, err = io.ReadFull(file, buffer)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		const insert = `INSERT INTO backup.weir_backup_files (name, data) VALUES ($1, $2)`
		if _, err := tx.ExecContext(ctx, insert, name, buffer[:count]); err != nil {
			return err
		}
	}
	return nil
}
