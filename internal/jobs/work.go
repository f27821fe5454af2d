package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/jobs/sms"
	"github.com/weir/weir/internal/jobs/step"
	"github.com/weir/weir/internal/sleep"
)

// staleAfter is the wait at a gate after which a row is read again, in case it was erased.
const staleAfter = time.Second

// errNotNow puts a job back without counting an attempt.
var errNotNow = river.JobSnooze(time.Second)

// errReconsidered puts back the text of a verdict until its row has been checked again.
var errReconsidered = river.JobSnooze(6 * time.Second)

func deliveryID(reference string, job int64) string { return fmt.Sprintf("%s_%d", reference, job) }

func (s *Service) workStep(ctx context.Context, job *river.Job[stepJob]) error {
	at := s.steps[job.Queue]
	ending, err := s.attempt(ctx, at, job)
	switch {
	case errors.Is(err, &river.JobSnoozeError{}):
		return err
	case err != nil:
		s.counts.step(at, failed)
		s.warn("a step failed", err, "form", at.flow.Name, "step", at.Name, "attempt", job.Attempt)
		if slow, asked := errors.AsType[step.SlowDown](err); asked {
			at.gate.pause(slow.Wait)
		}
		return err
	case ending.kind == published:
		s.counts.step(at, published)
		// Each wait is as long as all before it, so a slow consumer is not buried in copies.
		return river.JobSnooze(max(at.ResendAfter, sinceQueued(job.JobRow)))
	}
	return s.keep(ctx, result{job: job.ID, at: at, run: job.Args.Run, ending: ending})
}

// keep holds a result until the database takes it. Letting go would repeat a call
// that has been answered, or a text that has been paid for.
func (s *Service) keep(ctx context.Context, r result) error {
	for {
		_, err := s.finish(&r)
		if err == nil || database.RowFault(err) != "" {
			return err
		}
		s.warn("could not store a step's result", err)
		if sleep.For(ctx, time.Second) != nil {
			return errNotNow
		}
	}
}

// postpone is for the database's failures, which are no attempt at the step.
func (s *Service) postpone(err error) error {
	if err == nil {
		return nil
	}
	s.warn("the database failed, so a job was put back", err)
	return errNotNow
}

func sinceQueued(job *rivertype.JobRow) time.Duration {
	return min(time.Since(job.CreatedAt), 24*time.Hour)
}

// loadFor returns a job's row, and whether the job is still to be done. A check belongs to
// one run. A text, which may wait for days, is sent as long as what it says is true.
func (s *Service) loadFor(at *flowStep, job stepJob) (record registry.Record, stands bool, err error) {
	record, err = at.flow.load(job.Row)
	verdict := cmp.Or(at.verdict, job.Notice.Verdict())
	switch {
	case err != nil:
		return record, false, s.postpone(err)
	case at.Text == nil:
		return record, record.On(job.Run), nil
	case verdict == "":
		return record, job.Notice.IsTrueOf(record), nil
	case record.IsLive() && record.Reconsiders(verdict) && len(at.flow.steps) > 0:
		return record, false, errReconsidered
	}
	return record, record.IsLive() && record.Status == verdict, nil
}

func (s *Service) attempt(ctx context.Context, at *flowStep, job *river.Job[stepJob]) (ending, error) {
	if job.Args.IsUpdate {
		return s.sendUpdate(ctx, at, job)
	}
	record, stands, err := s.loadFor(at, job.Args)
	if err != nil || !stands {
		return ending{kind: dropped}, err
	}
	loadedAt := time.Now()
	if !at.gate.enter(false) {
		return ending{}, errNotNow
	}
	defer at.gate.leave()
	if time.Since(loadedAt) > staleAfter {
		record, stands, err = s.loadFor(at, job.Args)
		if err != nil || !stands {
			return ending{kind: dropped}, err
		}
	}
	id := deliveryID(record.Reference, job.ID)
	if job.Args.Notice == registry.NoticeResult && !record.Result.AcceptBy.IsZero() {
		return s.tellDeadline(ctx, at, job, record)
	}
	if at.Text != nil {
		message := s.message(at, job.Args.Notice, id, record)
		if job.Args.Notice == registry.NoticeOldPhone {
			message.To, err = at.flow.FormerPhone(ctx, record)
			if err != nil {
				return ending{}, err
			}
		}
		end, err := s.sendText(ctx, at, message)
		if errors.Is(err, sms.ErrQueued) {
			return end, nil // the gateway will send it, and another would be a copy
		}
		return end, err
	}
	ctx, cancel := context.WithTimeout(ctx, at.Timeout)
	defer cancel()
	verdict, err := at.Check(ctx, step.Delivery{ID: id, Form: at.flow.Name, Step: at.Name, Record: record})
	if at.ResendAfter > 0 {
		return ending{kind: published}, err
	}
	return endingOf(verdict), err
}
