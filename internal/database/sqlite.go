package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	sqliteReaders = 4
	busyTimeout   = 2 * time.Second
	primaryCode   = 0xff // of an extended one
)

var busyPragma = fmt.Sprintf("busy_timeout(%d)", busyTimeout.Milliseconds())

var writerPragmas = []string{
	busyPragma,
	"page_size(2048)", // each new ID rewrites an index page, twice
	"synchronous(FULL)",
	"fullfsync(ON)",      // macOS does not reach the disk without it
	"secure_delete(ON)",  // an erased person leaves no bytes behind
	"cache_size(-16384)", // more is slower: a commit that has split a page walks the whole cache
	"wal_autocheckpoint(8000)",
	"journal_size_limit(67108864)",
}

// OpenSQLite opens or creates a database that only its owner can read, and migrates it.
func OpenSQLite(ctx context.Context, path string) (*DB, error) {
	db, err := openSQLite(ctx, path)
	if sqliteCode(err)&primaryCode == sqlite3.SQLITE_IOERR {
		return nil, fmt.Errorf("%s: %w; check that the disk is not full", path, err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return db, nil
}

func openSQLite(ctx context.Context, path string) (*DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := checkLogBelongs(path); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	// Switching a new file to WAL does not wait for other processes, so they take turns.
	opening := flock.New(path + ".lock")
	if _, err := opening.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, err
	}
	defer opening.Close()
	if err := createIfAbsent(path); err != nil {
		return nil, err
	}
	// A restored copy may be open to others. SQLite gives its side files the same mode.
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, err
	}
	// The driver sets _journal_mode after the pragmas, as page_size requires.
	writerOptions := url.Values{"_pragma": writerPragmas, "_journal_mode": {"WAL"}, "_txlock": {"immediate"}}
	db := &DB{
		Writer: sqlitePool(path, 1, writerOptions),
		Reader: sqlitePool(path, sqliteReaders, url.Values{"_pragma": {busyPragma}}),
	}
	if err := db.migrate(ctx, "sqlite"); err != nil {
		_ = db.Close()
		removeIfEmpty(path)
		return nil, err
	}
	return db, nil
}

func sqlitePool(path string, size int, options url.Values) *sql.DB {
	file := url.URL{Path: filepath.ToSlash(path)}
	address := url.URL{Scheme: "file", Opaque: file.EscapedPath(), RawQuery: options.Encode()}
	connector, _ := sqlite.NewConnector(address.String()) // fails only for options that are not encoded
	pool := sql.OpenDB(keepingConnector{connector})
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	return pool
}

// Backup writes a consistent copy of a SQLite database to a new file, while
// submissions go on.
func (db *DB) Backup(ctx context.Context, path string) error {
	if db.Postgres != nil {
		return errors.New("the database is PostgreSQL; back it up with pg_dump")
	}
	if err := createPrivate(path); err != nil {
		return err
	}
	if _, err := db.Reader.ExecContext(ctx, `VACUUM INTO $1`, path); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// Scrub empties SQLite's write-ahead log, which still holds what was just
// deleted. If a long read is under way, the log is overwritten later instead.
func (db *DB) Scrub(ctx context.Context) error {
	if db.Postgres != nil {
		return nil
	}
	_, err := db.Writer.ExecContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`)
	return err
}

// begin asks again for SQLite's lock while there is time, as a busy server in
// another process leaves few gaps.
func (db *DB) begin(ctx context.Context) (*sql.Tx, error) {
	deadline, bounded := ctx.Deadline()
	if !bounded {
		deadline = time.Now().Add(time.Minute)
	}
	for {
		tx, err := db.Writer.BeginTx(ctx, nil)
		if sqliteCode(err)&primaryCode != sqlite3.SQLITE_BUSY || time.Until(deadline) < busyTimeout {
			return tx, err
		}
	}
}

func sqliteRowFault(err error) string {
	if code := sqliteCode(err); code&primaryCode == sqlite3.SQLITE_CONSTRAINT {
		return fmt.Sprint("SQLite code ", code)
	}
	return ""
}

// sqliteCode returns the extended result code of an error from SQLite, and 0 for any other.
func sqliteCode(err error) int {
	if fault, ok := errors.AsType[*sqlite.Error](err); ok {
		return fault.Code()
	}
	return 0
}
