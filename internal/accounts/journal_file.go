package accounts

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2/maybe"

	"github.com/weir/weir/internal/accounts/lines"
	"github.com/weir/weir/internal/sleep"
)

const (
	// pieceBytes is far more than the longest line.
	pieceBytes = 1 << 20
	lockRetry  = 5 * time.Millisecond
)

// A fileJournal is locked only while it is written, so a process can start while the one that
// it replaces still runs. Its first line is random, which tells a reader that it was replaced.
// Nothing is made on disk before the first key is issued.
type fileJournal struct{ path string }

func (j fileJournal) read(_ context.Context, after position) (piece, error) {
	file, err := os.Open(j.path)
	if errors.Is(err, fs.ErrNotExist) {
		return piece{startedAgain: after != position{}}, nil
	}
	if err != nil {
		return piece{}, err
	}
	defer file.Close()
	end, err := endOf(file)
	if err != nil {
		return piece{}, err
	}
	var p piece
	if after.mark != end.mark || after.offset > end.offset {
		p.startedAgain = after != position{}
		after = position{mark: end.mark}
	}
	text := make([]byte, min(end.offset-after.offset, pieceBytes))
	count, err := file.ReadAt(text, after.offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return piece{}, err
	}
	p.text = lines.Whole(text[:count])
	if len(p.text) == 0 && count == pieceBytes {
		return piece{}, errors.New(j.path + " is damaged; restore it from a backup")
	}
	p.next = position{mark: end.mark, offset: after.offset + int64(len(p.text))}
	return p, nil
}

func endOf(file *os.File) (position, error) {
	first, err := bufio.NewReaderSize(file, 128).ReadSlice('\n')
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
		return position{}, err
	}
	size, err := file.Seek(0, io.SeekEnd)
	return position{mark: string(first), offset: size}, err
}

func (fileJournal) await(ctx context.Context, _ position) { _ = sleep.For(ctx, pollInterval) }

func (fileJournal) claim(context.Context) bool { return true }

func (j fileJournal) lock(ctx context.Context) (*flock.Flock, error) {
	if err := os.MkdirAll(filepath.Dir(j.path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(j.path + ".lock")
	_, err := lock.TryLockContext(ctx, lockRetry)
	return lock, err
}

func (j fileJournal) append(ctx context.Context, text []byte) error {
	lock, err := j.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	file, err := os.OpenFile(j.path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return maybe.WriteFile(j.path, append(startLine(), text...), 0o600)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	end, err := dropUnfinishedLine(file)
	if err != nil {
		return err
	}
	if _, err := file.WriteAt(text, end); err != nil {
		return err
	}
	return file.Sync()
}

// dropUnfinishedLine removes what a crash or a full disk left, of which nobody was told that it was stored.
func dropUnfinishedLine(file *os.File) (end int64, err error) {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return 0, err
	}
	end = size
	for end > 0 {
		tail := make([]byte, min(end, 512))
		end -= int64(len(tail))
		if _, err := file.ReadAt(tail, end); err != nil {
			return 0, err
		}
		if whole := lines.Whole(tail); len(whole) > 0 {
			end += int64(len(whole))
			break
		}
	}
	if end == size {
		return end, nil
	}
	return end, file.Truncate(end)
}

// rewrite keeps the lines that were added meanwhile.
func (j fileJournal) rewrite(ctx context.Context, upTo position, texts iter.Seq[[]byte]) error {
	whole := startLine()
	for text := range texts {
		whole = append(whole, text...)
	}
	lock, err := j.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	for {
		rest, err := j.read(ctx, upTo)
		if err != nil || rest.startedAgain {
			return err
		}
		if len(rest.text) == 0 {
			return maybe.WriteFile(j.path, whole, 0o600)
		}
		whole = append(whole, rest.text...)
		upTo = rest.next
	}
}
