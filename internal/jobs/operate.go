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
	job, err = strconv.ParseInt(number, 10, 64)
	if err != nil || !ok {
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
	query := `SELECT queue, ` + s.argsColumn() + ` FROM river_job WHERE id = $1`
	err = s.DB.Reader.QueryRowContext(ctx, query, number).Scan(&queue, &args)
	var job stepJob
	if err == nil {
		err = json.Unmarshal(args, &job)
	}
	at := s.steps[queue]
	switch {
	case errors.Is(err, sql.ErrNoRows), err == nil && (job.Reference != reference || job.IsUpdate):
		return false, nil
	case err != nil:
		return false, err
	case at == nil || at.ResendAfter == 0:
		return false, ErrNotAwaited
	default:
		return s.finish(&result{job: number, at: at, run: job.Run, ending: endingOf(verdict)})
	}
}

// argsColumn selects a job's arguments as text, which River's SQLite driver stores in binary.
func (s *Service) argsColumn() string { return s.DB.Pick(`args`, `json(args)`) }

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
func (s *Service) Failures(
	ctx context.Context, form, stepName string, after int64,
) (failures []Failure, next int64, err error) {
	f, err := s.flowNamed(form)
	if err != nil {
		return nil, 0, err
	}
	page := river.NewJobListParams().Queues(f.queueOf(stepName)).First(failuresPage).
		States(rivertype.JobStateDiscarded, rivertype.JobStateCancelled, rivertype.JobStateRetryable).
		Where("id > @after", river.NamedArgs{"after": after})
	list, err := s.river.JobList(ctx, page)
	if err != nil {
		return nil, 0, err
	}
	if len(list.Jobs) == 0 && s.steps[f.queueOf(stepName)] == nil {
		return nil, 0, ErrNoSuchStep
	}
	failures = make([]Failure, len(list.Jobs))
	for i, job := range list.Jobs {
		var args stepJob
		if err := json.Unmarshal(job.EncodedArgs, &args); err != nil {
			return nil, 0, err
		}
		failures[i] = Failure{
			ID: deliveryID(args.Reference, job.ID), Reference: args.Reference,
			Attempts: job.Attempt, GaveUp: job.FinalizedAt != nil,
		}
		if len(job.Errors) > 0 {
			last := job.Errors[len(job.Errors)-1]
			failures[i].Error = strings.TrimPrefix(last.Error, "JobCancelError: ")
			failures[i].At = last.At.UTC()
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
		_, only, err = parseID(id)
		if err != nil {
			return 0, err
		}
	}
	queue := f.queueOf(stepName)
	if s.steps[queue] == nil {
		return s.startOver(ctx, f, queue, only)
	}
	changed, err := s.DB.Writer.ExecContext(ctx, `UPDATE river_job
		SET state = 'available', attempt = 0, errors = NULL, finalized_at = NULL, scheduled_at = created_at
		WHERE `+chosenJobs+` AND state IN ('discarded', 'cancelled', 'retryable')`, queue, only)
	if err != nil {
		return 0, err
	}
	return changed.RowsAffected()
}

// chosenJobs are those of the queue $1: all of them, or only the one whose ID is $2.
const chosenJobs = `queue = $1 AND (id = $2 OR $2 = 0)`

func (s *Service) startOver(ctx context.Context, f *flow, queue string, only int64) (count int64, err error) {
	err = s.DB.Transact(ctx, func(tx *sql.Tx) error {
		const remove = `DELETE FROM river_job WHERE ` + chosenJobs + ` RETURNING args ->> 'row', args ->> 'run'`
		byRun := map[int32][]int64{}
		var removed registry.Run
		each := database.Query(ctx, tx, remove, queue, only)
		err := each(func() {
			byRun[removed.Number] = append(byRun[removed.Number], removed.Row)
			count++
		}, &removed.Row, &removed.Number)
		if err != nil {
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
