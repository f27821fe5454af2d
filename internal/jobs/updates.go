package jobs

import (
	"context"
	"database/sql"
	"time"

	"github.com/riverqueue/river"

	"github.com/weir/weir/internal/jobs/step"
)

// moveUpdates gives each queued update a job at every step that takes them. They share that step's queue and pace.
func (r *relay) moveUpdates(ctx context.Context) error {
	found, err := r.flow.HasUpdates(ctx)
	if err != nil || !found {
		return err
	}
	r.backoff.Reset(time.Now())
	var takers []*flowStep
	room := r.sizes().batch
	for _, at := range r.flow.steps {
		if !at.TakesUpdates {
			continue
		}
		takers = append(takers, at)
		ready, err := r.countReady(ctx, at)
		if err != nil {
			return err
		}
		// New registrations alone can fill one window.
		room = min(room, 2*r.sizes().window-ready)
	}
	if room <= 0 {
		return nil
	}
	return r.DB.Transact(ctx, func(tx *sql.Tx) error {
		taken, err := r.flow.TakeUpdates(ctx, tx, room)
		if err != nil {
			return err
		}
		var jobs []river.InsertManyParams
		for _, run := range taken {
			for _, at := range takers {
				options := &river.InsertOpts{Queue: at.queue, MaxAttempts: at.Attempts}
				jobs = append(jobs, river.InsertManyParams{Args: stepJob{Run: run, IsUpdate: true}, InsertOpts: options})
			}
		}
		return r.insert(ctx, tx, jobs)
	})
}

// sendUpdate hands over a row as it is now. No verdict comes of it.
func (s *Service) sendUpdate(ctx context.Context, at *flowStep, job *river.Job[stepJob]) (ending, error) {
	if !at.TakesUpdates {
		return ending{kind: dropped}, nil
	}
	if !at.gate.enter(false) {
		return ending{}, errNotNow
	}
	defer at.gate.leave()
	// Taken before the row is read, so that of two updates the one with the later time has the last change.
	asOf := time.Now()
	record, err := at.flow.load(job.Args.Row)
	if err != nil || record.ID == 0 || record.Erased() {
		return ending{kind: dropped}, s.postpone(err)
	}
	ctx, cancel := context.WithTimeout(ctx, at.Timeout)
	defer cancel()
	_, err = at.Check(ctx, step.Delivery{
		ID: deliveryID(record.Reference, job.ID), Form: at.flow.Name, Step: at.Name, Record: record, UpdatedAsOf: asOf,
	})
	return ending{kind: sent}, err
}
