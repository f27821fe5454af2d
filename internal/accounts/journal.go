package accounts

import (
	"context"
	"iter"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/accounts/lines"
	"github.com/weir/weir/internal/sleep"
)

const (
	pollInterval = 250 * time.Millisecond
	// A journal is written anew when it has this many lines beyond twice the rows.
	slackLines = 10_000
	// Every node may write this many rows back at once. More is left to one of them.
	fewRows = 1000
)

// A journal is lines that several processes add to and read.
type journal interface {
	// read returns some of the lines after a position, or none at the end. If the
	// journal no longer has that position, it starts again.
	read(ctx context.Context, after position) (piece, error)
	// await returns when there may be more to read, and within about pollInterval.
	await(ctx context.Context, after position)
	append(ctx context.Context, text []byte) error
	// rewrite replaces all that was read up to a position.
	rewrite(ctx context.Context, upTo position, texts iter.Seq[[]byte]) error
	// claim reports whether long work on the journal falls to this process.
	claim(ctx context.Context) bool
}

// A position is a Redis entry's id, or a file's first line and an offset. The zero value is the start.
type position struct {
	mark   string
	offset int64
}

type piece struct {
	text         []byte
	next         position
	startedAgain bool
}

// A follower keeps the table and one journal alike: it merges what the journal
// has, and adds to the journal what only the table has.
type follower struct {
	journal journal
	bit     holders
	table   *table
	log     *slog.Logger
	// caughtUp means that the journal has been read to its end at least once.
	caughtUp atomic.Bool
	// cutOff means that the last read failed, and failing that the last attempt to mend did.
	cutOff, failing atomic.Bool

	mu       sync.Mutex
	position position
	// lines counts those since the journal was last written anew.
	lines int
	// firstDamaged is the number of the first line that could not be read, or 0.
	firstDamaged int
}

func (f *follower) catchUp(ctx context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for {
		piece, err := f.journal.read(ctx, f.position)
		if err != nil {
			if ctx.Err() == nil {
				f.cutOff.Store(true)
			}
			return err
		}
		if piece.startedAgain {
			f.table.distrust(f.bit)
			f.lines = 0
			f.firstDamaged = 0
		}
		f.position = piece.next
		if len(piece.text) == 0 {
			f.caughtUp.Store(true)
			f.cutOff.Store(false)
			return nil
		}
		f.table.merge(f.parse(piece.text), f.bit)
	}
}

func (f *follower) parse(text []byte) (records []record) {
	for fields := range lines.Read(text) {
		f.lines++
		r, err := record{}, errRecord
		if fields != nil {
			r, err = parseRecord(fields)
		}
		switch {
		case err != nil && f.firstDamaged == 0:
			f.firstDamaged = f.lines
			f.log.Error("a stored key or account is damaged, and is passed over", "line", f.lines)
		case err != nil:
		case r.kind == startKind:
			f.lines = 1
		default:
			records = append(records, r)
		}
	}
	return records
}

// follow reads until ctx ends. It is apart from mend, whose long writes must not delay a revocation.
func (f *follower) follow(ctx context.Context) {
	for ctx.Err() == nil {
		f.mu.Lock()
		after := f.position
		f.mu.Unlock()
		f.journal.await(ctx, after)
		if f.catchUp(ctx) != nil {
			_ = sleep.For(ctx, pollInterval) // keepMending logs it
		}
	}
}

func (f *follower) keepMending(ctx context.Context) {
	for sleep.For(ctx, pollInterval) == nil {
		err := f.mend(ctx)
		if ctx.Err() == nil {
			f.report(err)
		}
	}
}

func (f *follower) report(err error) {
	wasFailing := f.failing.Swap(err != nil)
	switch {
	case err != nil && !wasFailing:
		f.log.Warn("a store of API keys cannot be used; this node may miss revocations until it can", "cause", err.Error())
	case err == nil && wasFailing:
		f.log.Info("a store of API keys can be used again")
	}
}

// mend writes back what the journal lacks, or sheds the lines that later ones have replaced.
func (f *follower) mend(ctx context.Context) error {
	err := f.catchUp(ctx)
	lacked := f.table.lackedBy(f.bit)
	switch {
	case err != nil:
		return err
	case len(lacked) == 0:
		return f.compact(ctx)
	case len(lacked) > fewRows && !f.journal.claim(ctx):
		return nil
	}
	for text := range f.table.encode(lacked) {
		if err := f.journal.append(ctx, text); err != nil {
			return err
		}
	}
	return nil
}

func (f *follower) compact(ctx context.Context) error {
	keys, accounts := f.table.size()
	f.mu.Lock()
	upTo := f.position
	isWasteful := f.lines > 2*(keys+accounts)+slackLines
	f.mu.Unlock()
	if !isWasteful || !f.journal.claim(ctx) {
		return nil
	}
	return f.journal.rewrite(ctx, upTo, f.table.encode(f.table.everyRow()))
}
