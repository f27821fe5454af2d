package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/weir/weir/internal/backup"
	"github.com/weir/weir/internal/config"
)

// Backup writes all that is in a configuration's data folder to a new file, whether or not a node is running.
func Backup(ctx context.Context, file *config.File, out string) error {
	dir := string(file.DataDir)
	names, err := backup.StoredFiles(dir)
	if err != nil {
		return fmt.Errorf("%s cannot be read: %w; weir serve creates it, so check data_dir", dir, err)
	}
	// Forms without their database mean that the folder is the wrong one.
	if file.Database == "" && (len(file.Forms) > 0 || !isMissing(sqlitePath(file))) {
		err = copyDatabase(ctx, file, out)
	} else {
		err = createEmpty(out)
	}
	if err != nil {
		return err
	}
	if err := backup.AddFiles(ctx, out, dir, names); err != nil {
		return errors.Join(err, os.Remove(out))
	}
	return nil
}

func copyDatabase(ctx context.Context, file *config.File, out string) error {
	db, err := OpenExistingDatabase(ctx, file)
	if err != nil {
		return err
	}
	defer db.Close()
	return db.Backup(ctx, out)
}

func createEmpty(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

// Restore fills a configuration's data folder, which must be empty, from what Backup wrote.
func Restore(ctx context.Context, file *config.File, from string) error {
	return backup.Restore(ctx, from, string(file.DataDir), filepath.Base(sqlitePath(file)))
}
