package jobs

import (
	"context"
	"database/sql"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/riverqueue/river/rivertype"

	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/form/registry"
)

const (
	never          = -1
	longestBackoff = 10 * time.Minute
)

func (s *Service) openRiver(ctx context.Context) (err error) {
	var driver riverdriver.Driver[*sql.Tx] = riversqlite.New(s.DB.Writer)
	if s.DB.Postgres != nil {
		driver = riverdatabasesql.New(s.DB.Writer)
	}
	log := slog.New(warnings{s.Log.Handler()})
	if err := migrate(ctx, s.DB, driver, log); err != nil {
		return err
	}
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[stepJob]) error {
		defer s.hold(job.ID)()
		return s.workStep(ctx, job)
	}))
	s.river, err = river.NewClient[*sql.Tx](sparingDriver{driver, &s.fetches}, &river.Config{
		ID: s.id, Logger: log, Workers: workers, RetryPolicy: backoff{}, SoftStopTimeout: s.Drain,
		// River needs a queue to start with. The real ones come and go with this worker's shares.
		Queues:   map[string]river.QueueConfig{"idle": {MaxWorkers: 1, FetchPollInterval: time.Hour}},
		PollOnly: true, FetchCooldown: 10 * time.Millisecond, FetchPollInterval: fetchInterval,
		// A job may wait long at a gate. Each call has its own timeout, and rescue looks after the lost.
		JobTimeout: never,
		// Failures stay until an operator has dealt with them.
		DiscardedJobRetentionPeriod: never, CancelledJobRetentionPeriod: never, CompletedJobRetentionPeriod: time.Minute,
	})
	return err
}

// migrate takes one transaction for each of River's versions, as some cannot share one.
func migrate(ctx context.Context, db *database.DB, driver riverdriver.Driver[*sql.Tx], log *slog.Logger) error {
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: log})
	if err != nil {
		return err
	}
	// A current schema needs no lock and no right to create tables.
	if current, err := isCurrent(ctx, db, migrator); err != nil || current {
		return err
	}
	for range migrator.AllVersions() {
		err := db.InTurn(ctx, database.MigrationLock, func(tx *sql.Tx) error {
			if _, err := tx.ExecContext(ctx, registry.OutboxIndex); err != nil {
				return err
			}
			oneStep := &rivermigrate.MigrateOpts{MaxSteps: 1}
			//nolint:staticcheck // its replacement, Migrate, cannot run under this transaction's lock
			_, err := migrator.MigrateTx(ctx, tx, rivermigrate.DirectionUp, oneStep)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// isCurrent asks through the reader. Each of the writer's transactions takes SQLite's lock,
// which another process may hold for longer than River waits.
func isCurrent(ctx context.Context, db *database.DB, migrator *rivermigrate.Migrator[*sql.Tx]) (bool, error) {
	tx, err := db.Reader.BeginTx(ctx, nil)
	if err != nil {
		return false, err
	}
	defer func() { _ = tx.Rollback() }()
	state, err := migrator.ValidateTx(ctx, tx, nil)
	return err == nil && state.OK, err
}

// backoff doubles from a second, with jitter so that jobs that failed together part.
type backoff struct{}

func (backoff) NextRetry(job *rivertype.JobRow) time.Time {
	wait := min(time.Second<<min(max(job.Attempt-1, 0), 10), longestBackoff)
	return time.Now().Add(wait*3/4 + rand.N(wait/2))
}

// warnings passes on River's warnings and errors, and none of its chatter.
type warnings struct{ slog.Handler }

func (w warnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.Handler.Enabled(ctx, level)
}
