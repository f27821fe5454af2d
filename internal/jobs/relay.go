package jobs

import (
	"context"
	"database/sql"
	"time"

	"github.com/riverqueue/river"

	"github.com/weir/weir/internal/background"
	"github.com/weir/weir/internal/form/registry"
)

const (
	relayInterval     = 100 * time.Millisecond
	idleRelayInterval = time.Second
	// gatherInterval lets a steady stream of rows gather, as a turn costs as much as dozens of them.
	gatherInterval = 500 * time.Millisecond
	// In a rush people come first: a relay moves only rushBatch in each rushInterval, and catches up afterwards.
	rushBatch    = 64
	rushInterval = time.Second
	// rushRate is the submissions a second, over all nodes, that are a rush even for a process that takes none.
	rushRate = 2000
)

// sizes are how much is done at a time.
type sizes struct {
	// window is how many jobs are kept ready for the first check. The rest of a backlog
	// stays as rows, which cost nothing more.
	window int
	// ahead is how many jobs wait at a gate, so that fetches and commits come in batches.
	ahead int
	// batch is how many rows the relay moves at once.
	batch int
}

func (s *Service) sizes() sizes {
	if s.DB.Postgres != nil {
		return sizes{window: 2048, ahead: 256, batch: 256}
	}
	// SQLite has one writer, for which submissions wait too.
	return sizes{window: 384, ahead: 64, batch: 96}
}

// A relay turns one form's new rows, its notices or its updates into jobs.
type relay struct {
	*Service
	flow    *flow
	backoff background.Backoff
	// What the last turn found. gathering means that it emptied a backlog of several rows.
	rush, gathering bool

	mark     int64
	markedAt time.Time
	fast     bool // the mark grew by more than rushRate
}

// pause returns the time until the next turn.
func (r *relay) pause() time.Duration {
	switch {
	case r.rush:
		return rushInterval
	case r.gathering:
		return gatherInterval
	}
	return r.backoff.Wait(time.Now(), relayInterval, idleRelayInterval)
}

// turn moves rows until none is left or the window is full, for at most a second.
func (r *relay) turn(ctx context.Context) error {
	r.gathering = false
	total := 0
	for start := time.Now(); time.Since(start) < time.Second; {
		room, err := r.room(ctx)
		if err != nil || room <= 0 {
			return err
		}
		moved, err := r.move(ctx, room)
		total += moved
		r.gathering = total > 1 && moved < room
		if err != nil || moved < r.sizes().batch {
			return err
		}
	}
	return nil
}

func (r *relay) room(ctx context.Context) (int, error) {
	backlog, mark, err := r.flow.Arrivals(ctx)
	if err != nil {
		return 0, err
	}
	if elapsed := time.Since(r.markedAt); elapsed >= relayInterval {
		r.fast = float64(mark-r.mark)/elapsed.Seconds() > rushRate
		r.mark = mark
		r.markedAt = time.Now()
	}
	r.rush = backlog && (r.fast || r.flow.InRush())
	if !backlog {
		return 0, nil
	}
	r.backoff.Reset(time.Now())
	var waiting int
	next, _ := r.flow.from(0)
	if len(next) > 0 && next[len(next)-1].Check != nil {
		waiting, err = r.countReady(ctx, next[len(next)-1])
	}
	size := r.sizes()
	if r.rush {
		return min(size.window-waiting, rushBatch), err
	}
	return min(size.window-waiting, size.batch), err
}

func (r *relay) countReady(ctx context.Context, at *flowStep) (ready int, err error) {
	const count = `SELECT count(*) FROM river_job WHERE state = 'available' AND queue = $1`
	err = r.DB.Reader.QueryRowContext(ctx, count, at.queue).Scan(&ready)
	return ready, err
}

func (r *relay) move(ctx context.Context, most int) (moved int, err error) {
	next, status := r.flow.from(0)
	err = r.DB.TransactAfter(ctx, registry.BeforeBegin, func(tx *sql.Tx) error {
		runs, err := r.flow.Begin(ctx, tx, most, status)
		if err != nil {
			return err
		}
		moved = len(runs)
		var jobs []river.InsertManyParams
		for _, run := range runs {
			jobs = appendJobs(jobs, run, next)
		}
		return r.insert(ctx, tx, jobs)
	})
	return moved, err
}

func (s *Service) insert(ctx context.Context, tx *sql.Tx, jobs []river.InsertManyParams) error {
	if len(jobs) == 0 {
		return nil
	}
	now := time.Now()
	for _, job := range jobs {
		s.fetches.noteJobs(job.InsertOpts.Queue, now)
	}
	_, err := s.river.InsertManyFastTx(ctx, tx, jobs)
	return err
}
