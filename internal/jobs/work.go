package jobs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/weir/weir/internal/jobs/step"
)

// staleAfter is the wait at a gate after which a row is read again, in case it was erased.
const staleAfter = time.Second

// errNotNow puts a job back without counting an attempt.
var errNotNow = river.JobSnooze(time.Second)

func deliveryID(reference string, job int64) string { return fmt.Sprintf("%s_%d", reference, job) }

func (s *Service) workStep(ctx context.Context, job *river.Job[stepJob]) error {
	at := s.stations[job.Queue]
	ending, err := s.attempt(ctx, at, job)
	switch {
	case errors.Is(err, errNotNow):
		return err
	case err != nil:
		s.counts.step(at, failed)
		s.logOutage("a step failed", err, "form", at.flow.Name, "step", at.Name, "attempt", job.Attempt)
		if slow, asked := errors.AsType[step.SlowDown](err); asked {
			at.gate.pause(slow.Wait)
		}
		return err
	case ending.kind == published:
		s.counts.step(at, published)
		// Each wait is as long as all before it, so a slow consumer is not buried in copies.
		return river.JobSnooze(max(at.ResendAfter, sinceQueued(job.JobRow)))
	}
	_, err = s.finish(&result{job: job.ID, at: at, passage: job.Args.Passage, ending: ending})
	return err
}

func sinceQueued(job *rivertype.JobRow) time.Duration {
	return min(time.Since(job.CreatedAt), 24*time.Hour)
}

func (s *Service) attempt(ctx context.Context, at *station, job *river.Job[stepJob]) (ending, error) {
	record, stands, err := at.flow.load(job.Args.Passage)
	if err != nil || !stands {
		return ending{kind: dropped}, err
	}
	loadedAt := time.Now()
	if !at.gate.enter(false) {
		return ending{}, errNotNow
	}
	defer at.gate.leave()
	if time.Since(loadedAt) > staleAfter {
		if record, stands, err = at.flow.load(job.Args.Passage); err != nil || !stands {
			return ending{kind: dropped}, err
		}
	}
	id := deliveryID(record.Reference, job.ID)
	if at.Text != nil {
		return s.sendText(ctx, at, id, record)
	}
	ctx, cancel := at.gate.within(ctx)
	defer cancel()
	verdict, err := at.Check(ctx, step.Delivery{ID: id, Form: at.flow.Name, Step: at.Name, Record: record})
	if at.ResendAfter > 0 {
		return ending{kind: published}, err
	}
	return endingOf(verdict), err
}
