package sms

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/background"
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/keyring"
)

const defaultPatience = 3 * time.Second

// With one lane, codes take one connection for writing and one for reading, however many people ask.
// Its rests are too short for a person to notice, and leave the database to those who wait for a reference.
var batchBounds = batch.Options{
	Lanes: 1, MaxBatch: 512, MaxWaiting: 8192, Rest: 60 * time.Millisecond, RestBelow: 128, CPUWait: background.CPUWait,
}

// Options describe an Outbox. Every node and worker must be given the same.
type Options struct {
	DB     *database.DB
	Budget Budget
	// Rate and Concurrency are what the gateway can take. A zero Rate is no limit.
	Rate        weir.Rate
	Concurrency int
	// Keys, from a keyring, encrypt numbers and codes. The first seals, and any opens.
	Keys [][]byte
	// HasWorker means that this process sends, so that codes need wait for no other.
	HasWorker bool
	// Patience is the longest that a caller waits for the database: 3 s.
	Patience time.Duration
	Log      *slog.Logger
}

// An Outbox is the queue of codes, the day's budget and the gateway's health, as all
// nodes share them in the database. Whatever callers ask for while one transaction
// commits is done in the next, so a slow disk bounds batches and not people.
type Outbox struct {
	Options
	tables         tables
	isRehearsal    bool
	sealer         keyring.Sealer
	changes, views *batch.Queue[*request]
	posted         chan struct{}
	alerts         budgetAlerts
}

// NewOutbox returns an Outbox. It starts nothing: a Sender empties it.
func NewOutbox(options Options) *Outbox {
	o := &Outbox{Options: options, sealer: keyring.NewSealer(options.Keys), posted: make(chan struct{}, 1)}
	o.tables = tablesOf("weir_")
	patience := cmp.Or(options.Patience, defaultPatience)
	o.changes = batch.NewQueue(batchBounds, patience, o.flushChanges)
	o.views = batch.NewQueue(batchBounds, patience, o.flushViews)
	return o
}

// A request names the rows that it needs, and is then run on them in memory.
type request struct {
	now     time.Time
	holders []string
	letters []string // each brings its holder
	// number, if set, has its waiting late letters counted.
	number string
	// wantsDue asks for the letters that are next to be sent.
	wantsDue bool

	run func(*ledger) error
	err error
}

// change runs a request and stores what it changed, even if it returns an error.
func (o *Outbox) change(r request, run func(*ledger) error) error { return do(o.changes, r, run) }

// view runs a request that changes nothing, and waits for no lock.
func (o *Outbox) view(r request, run func(*ledger) error) error { return do(o.views, r, run) }

func do(queue *batch.Queue[*request], r request, run func(*ledger) error) error {
	r.run = run
	if err := queue.Do(&r); err != nil {
		return err
	}
	return r.err
}

func (o *Outbox) flushChanges(ctx context.Context, requests []*request) {
	var l *ledger
	err := o.tables.inTurn(ctx, o.DB, func(tx *sql.Tx) (err error) {
		l, err = o.load(ctx, tx, requests)
		if err != nil {
			return err
		}
		l.run(requests)
		return l.save(ctx, tx)
	})
	if err != nil {
		fail(requests, err)
		return
	}
	if l.hasPosted {
		select {
		case o.posted <- struct{}{}:
		default:
		}
	}
}

func (o *Outbox) flushViews(ctx context.Context, requests []*request) {
	l, err := o.load(ctx, o.DB.Reader, requests)
	if err != nil {
		fail(requests, err)
		return
	}
	l.run(requests)
}

func fail(requests []*request, err error) {
	for _, r := range requests {
		r.err = err
	}
}

var errOtherSecret = errors.New("a code was queued under another secret; give every node and worker the same one")

// Prune forgets the codes and letters that no longer matter.
func (o *Outbox) Prune(ctx context.Context, now time.Time) error {
	t := o.tables
	return t.inTurn(ctx, o.DB, func(tx *sql.Tx) error {
		// The index weir_codes_forgotten is on this very expression.
		forgotten := fmt.Sprintf(`%s(sent_at + %d, expires_at)`, o.DB.Pick(`greatest`, `max`), countsLifetime.Milliseconds())
		_, err := tx.ExecContext(ctx, `DELETE FROM `+t.codes+` WHERE holder IN (
			SELECT holder FROM `+t.codes+` WHERE `+forgotten+` <= $1 ORDER BY `+forgotten+` LIMIT $2)`,
			now.UnixMilli(), pruneBatch)
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `DELETE FROM `+t.letters+` WHERE name IN (SELECT name FROM `+t.letters+`
			WHERE state <> 'waiting' AND state IN ('sent', 'failed', 'none') AND due_at <= $1 LIMIT $2)`,
			now.UnixMilli(), pruneBatch)
		return err
	})
}

// PruneInterval is how often Prune should run. With pruneBatch it keeps up with 1,000 codes a second.
const (
	PruneInterval = 5 * time.Second
	pruneBatch    = 5000
)
