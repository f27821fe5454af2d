package registry

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/background"
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/database"
)

const (
	defaultPatience   = 3 * time.Second
	defaultMaxWaiting = 8192
	maxBatch          = 512
	// A statement and its commit cost the database as much as dozens of rows.
	minOverlap = 64
	// So a steady stream waits up to rest, to go in batches of restBelow.
	rest      = 50 * time.Millisecond
	restBelow = 16
)

// ErrStalled means that the database is not answering in time.
var ErrStalled = batch.ErrStalled

// Options bound a Store. Zero values are the defaults.
type Options struct {
	// Patience is the longest that a caller waits for the database: 3 s.
	Patience time.Duration
	// MaxWaiting is how many submissions, or lookups, may wait: 8,192.
	MaxWaiting int
}

// A Store writes the submissions of every form in shared batches.
type Store struct {
	db            *database.DB
	engine        engine
	references    references
	writes        *batch.Queue[*write]
	lookups       *batch.Queue[*lookup]
	confirmations *batch.Queue[*confirmation]
	rush          background.Rush
}

// engine is the SQL that batches need, which differs between the databases.
type engine interface {
	// session calls work, and returns nil only if its inserts are durable.
	session(ctx context.Context, work func(session) error) error
}

type session interface {
	// insert adds each row that no unique index refuses, and marks it settled.
	insert(ctx context.Context, writes []*write) error
	// findRelated sets each write's related rows: the subject's registration,
	// its claim with this proof, its unconfirmed twin, and those with the same key or solution.
	findRelated(ctx context.Context, writes []*write) error
	reader() database.Querier
}

// New returns a store on db.
func New(db *database.DB, options Options) *Store {
	s := &Store{db: db, engine: sqliteEngine{db}}
	lanes := 1
	if db.Postgres != nil {
		// One batch is inserted while the other waits for its commit.
		s.engine = postgresEngine{db}
		lanes = 2
	}
	s.writes = newQueue(lanes, options, s.flushWrites)
	s.lookups = newQueue(1, options, s.flushLookups)
	s.confirmations = newQueue(1, options, s.flushConfirmations)
	return s
}

func newQueue[T any](lanes int, options Options, flush func(context.Context, []T)) *batch.Queue[T] {
	bounds := batch.Options{Lanes: lanes, MaxBatch: maxBatch, MinOverlap: minOverlap, Rest: rest, RestBelow: restBelow}
	bounds.CPUWait = background.CPUWait
	bounds.MaxWaiting = cmp.Or(options.MaxWaiting, defaultMaxWaiting)
	return batch.NewQueue(bounds, cmp.Or(options.Patience, defaultPatience), flush)
}

// A Register is one form's rows.
type Register struct {
	Form
	store *Store
	id    int32
	// closed is set once the list is known to be closed for its draw.
	closed atomic.Bool
	casework
}

// InRush reports whether this process's submissions, to any form, are waiting or short of CPU.
// Background work then gives way, though it never stops.
func (r *Register) InRush() bool { return r.store.rush.IsOn(time.Now(), background.CPUWait()) }

// Open returns a form's register. It refuses a form whose rows were told apart
// in another way, as the same person could then register again.
func (s *Store) Open(ctx context.Context, form Form) (*Register, error) {
	r := &Register{Form: form, store: s}
	// A known form needs no write, so an export works on a busy file or a replica.
	const findKnown = `SELECT id FROM weir_forms WHERE name = $1 AND unique_by = $2`
	if s.db.Reader.QueryRowContext(ctx, findKnown, form.Name, form.uniqueBy()).Scan(&r.id) == nil {
		_, err := r.Draw(ctx) // a closed list stays so, whatever the form now says
		return r, err
	}
	if err := s.db.Transact(ctx, func(tx *sql.Tx) error { return r.declare(ctx, tx) }); err != nil {
		return nil, fmt.Errorf("form %s: %w", form.Name, err)
	}
	return r, nil
}

// declare stores a new form, or the new unique field of one that has no rows, and sets the register's ID.
func (r *Register) declare(ctx context.Context, tx *sql.Tx) error {
	wanted := r.uniqueBy()
	const insert = `INSERT INTO weir_forms (name, unique_by) VALUES ($1, $2) ON CONFLICT DO NOTHING`
	if _, err := tx.ExecContext(ctx, insert, r.Name, wanted); err != nil {
		return err
	}
	var stored string
	var hasRows bool
	// Looking for rows may read the whole table, so it is done only if the answer matters.
	const read = `SELECT id, unique_by,
		CASE WHEN unique_by = $2 THEN FALSE ELSE EXISTS (SELECT 1 FROM weir_registrations WHERE form = weir_forms.id) END
		FROM weir_forms WHERE name = $1`
	err := tx.QueryRowContext(ctx, read, r.Name, wanted).Scan(&r.id, &stored, &hasRows)
	if err != nil || stored == wanted {
		return err
	}
	if hasRows {
		return fmt.Errorf("its registrations are unique by %s, and cannot become unique by %s; "+
			"change `unique` back, or give the form a new name", stored, wanted)
	}
	_, err = tx.ExecContext(ctx, `UPDATE weir_forms SET unique_by = $1 WHERE id = $2`, wanted, r.id)
	return err
}

// A Status is how far a row has come. The person sees it, so a rival claim
// moves as any registration does, until an operator decides.
type Status string

// The statuses.
const (
	Unconfirmed Status = "unconfirmed" // its phone is not proved, so it holds no ID and enters no step
	Received    Status = "received"
	Checking    Status = "checking"
	Accepted    Status = "accepted"
	Rejected    Status = "rejected"
	Dismissed   Status = "dismissed" // another row of its subject stands in its place
	Withdrawn   Status = "withdrawn" // its owner took it back
)

// ErrNotFound means that no row has the reference, or the unique answer.
var ErrNotFound = errors.New("no such registration")
