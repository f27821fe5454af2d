package jobs

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/jobs/step"
)

const failuresPage = 100

// What an operator's calls refuse with.
var (
	ErrNoSuchForm = admin.NotFound("no form with steps has this name")
	ErrNoSuchStep = admin.NotFound("the form has no step with this name")
	ErrBadID      = admin.Mistake(`the ID must be the "id" of a message, like 7K3M-9QXD-B42T_17`)
	ErrNotAwaited = admin.Error{Status: http.StatusConflict, Err: errors.New("this step does not wait for an outcome")}
)

func (s *Service) flowNamed(name string) (*flow, error) {
	for _, f := range s.flows {
		if f.Name == name {
			return f, nil
		}
	}
	return nil, ErrNoSuchForm
}

func parseID(id string) (reference string, job int64, err error) {
	typed, number, _ := strings.Cut(id, "_")
	reference, ok := registry.ParseReference(typed)
	if job, err = strconv.ParseInt(number, 10, 64); err != nil || !ok {
		return "", 0, ErrBadID
	}
	return reference, job, nil
}

// Decide takes a consumer's verdict on a delivery. It reports whether that was the
// first: any later one changes nothing.
func (s *Service) Decide(ctx context.Context, id string, verdict step.Verdict) (applied bool, err error) {
	reference, number, err := parseID(id)
	if err != nil {
		return false, err
	}
	var queue string
	var args []byte
	err = s.DB.Reader.QueryRowContext(ctx, `SELECT queue, `+s.DB.Pick(`args`, `json(args)`)+` FROM river_job WHERE id = $1`, number).Scan(&queue, &args)
	var job stepJob
	if err == nil {
		err = json.Unmarshal(args, &job)
	}
	switch at := s.stations[queue]; {
	case errors.Is(err, sql.ErrNoRows), err == nil && job.Reference != reference:
		return false, nil
	case err != nil:
		return false, err
	case at == nil || at.ResendAfter == 0:
		return false, ErrNotAwaited
	default:
		return s.finish(&result{job: number, at: at, passage: job.Passage, ending: endingOf(verdict)})
	}
}

// A Failure is a job that has given up, or is waiting to try again.
type Failure struct {
	ID        string    `json:"id"`
	Reference string    `json:"reference"`
	Attempts  int       `json:"attempts"`
	GaveUp    bool      `json:"gave_up"`
	Error     string    `json:"error"`
	At        time.Time `json:"at"`
}

// Failures lists a page of a step's failures. next is where the following page starts, if any.
func (s *Service) Failures(ctx context.Context, form, stepName string, after int64) (failures []Failure, next int64, err error) {
	f, err := s.flowNamed(form)
	if err != nil {
		return nil, 0, err
	}
	list, err := s.river.JobList(ctx, river.NewJobListParams().Queues(f.queuePrefix()+stepName).First(failuresPage).
		States(rivertype.JobStateDiscarded, rivertype.JobStateCancelled, rivertype.JobStateRetryable).Where("id > @after", river.NamedArgs{"after": after}))
	if err != nil {
		return nil, 0, err
	}
	if len(list.Jobs) == 0 && s.stations[f.queuePrefix()+stepName] == nil {
		return nil, 0, ErrNoSuchStep
	}
	failures = make([]Failure, len(list.Jobs))
	for i, job := range list.Jobs {
		var args stepJob
		if err := json.Unmarshal(job.EncodedArgs, &args); err != nil {
			return nil, 0, err
		}
		failures[i] = Failure{ID: deliveryID(args.Reference, job.ID), Reference: args.Reference, Attempts: job.Attempt, GaveUp: job.FinalizedAt != nil}
		if len(job.Errors) > 0 {
			last := job.Errors[len(job.Errors)-1]
			failures[i].Error, failures[i].At = strings.TrimPrefix(last.Error, "JobCancelError: "), last.At.UTC()
		}
	}
	if len(failures) == failuresPage {
		next = list.Jobs[failuresPage-1].ID
	}
	return failures, next, nil
}

// Retry gives a step's failures, or the one with an ID, a fresh set of attempts at
// once. If the step is retired, its registrations start over from the first step.
func (s *Service) Retry(ctx context.Context, form, stepName, id string) (count int64, err error) {
	f, err := s.flowNamed(form)
	if err != nil {
		return 0, err
	}
	var only int64
	if id != "" {
		if _, only, err = parseID(id); err != nil {
			return 0, err
		}
	}
	const chosen = ` WHERE queue = $1 AND (id = $2 OR $2 = 0)`
	queue := f.queuePrefix() + stepName
	if s.stations[queue] == nil {
		return s.startOver(ctx, f, `DELETE FROM river_job`+chosen+` RETURNING args ->> 'row', args ->> 'run'`, queue, only)
	}
	changed, err := s.DB.Writer.ExecContext(ctx, `UPDATE river_job SET state = 'available', attempt = 0, errors = NULL, finalized_at = NULL, scheduled_at = created_at`+
		chosen+` AND state IN ('discarded', 'cancelled', 'retryable')`, queue, only)
	if err != nil {
		return 0, err
	}
	return changed.RowsAffected()
}

func (s *Service) startOver(ctx context.Context, f *flow, removal, queue string, only int64) (count int64, err error) {
	err = s.DB.Transact(ctx, func(tx *sql.Tx) error {
		byRun := map[int32][]int64{}
		var p registry.Passage
		each := database.Query(ctx, tx, removal, queue, only)
		if err := each(func() { byRun[p.Run], count = append(byRun[p.Run], p.Row), count+1 }, &p.Row, &p.Run); err != nil {
			return err
		}
		for run, ids := range byRun {
			if _, err := f.Conclude(ctx, tx, ids, run, registry.Received, ""); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && count == 0 {
		err = ErrNoSuchStep
	}
	return count, err
}
