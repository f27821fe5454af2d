package jobs

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/riverqueue/river/rivertype"

	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/jobs/sms"
)

// A Report is the state of the work, over all nodes.
type Report struct {
	Workers int          `json:"workers"`
	Forms   []FormReport `json:"forms"`
	SMS     *SMSReport   `json:"sms,omitempty"`
}

// A FormReport is one form's work.
type FormReport struct {
	Form string `json:"form"`
	// Backlog counts the rows that have yet to get their first job.
	Backlog int64        `json:"backlog"`
	Steps   []StepReport `json:"steps"`
}

// A StepReport is one step's jobs.
type StepReport struct {
	Step string `json:"step"`
	// Retired means that the step has jobs and is no longer configured.
	Retired bool `json:"retired,omitempty"`
	Tally
}

// A Tally counts jobs by their state.
type Tally struct {
	Waiting  int64 `json:"waiting"`
	Running  int64 `json:"running"`
	Retrying int64 `json:"retrying"`
	Awaiting int64 `json:"awaiting_outcome"`
	Failed   int64 `json:"failed"`
}

// An SMSReport is the day's spending, and the codes that are yet to be sent.
type SMSReport struct {
	sms.Status
	Codes Tally `json:"codes"`
}

func (t *Tally) add(state rivertype.JobState, count int64) {
	switch state {
	case rivertype.JobStateRunning:
		t.Running += count
	case rivertype.JobStateRetryable:
		t.Retrying += count
	case rivertype.JobStateScheduled:
		t.Awaiting += count
	case rivertype.JobStateDiscarded, rivertype.JobStateCancelled:
		t.Failed += count
	default:
		t.Waiting += count
	}
}

func (s *Service) tallies(ctx context.Context) (map[string]Tally, error) {
	tallies := map[string]Tally{}
	var queue, state string
	var count int64
	each := database.Query(ctx, s.DB.Reader,
		`SELECT queue, state, count(*) FROM river_job WHERE state <> 'completed' GROUP BY state, queue`)
	return tallies, each(func() {
		tally := tallies[queue]
		tally.add(rivertype.JobState(state), count)
		tallies[queue] = tally
	}, &queue, &state, &count)
}

// Report counts every job and every row of the backlog.
func (s *Service) Report(ctx context.Context) (Report, error) {
	report := Report{Forms: []FormReport{}}
	tallies, err := s.tallies(ctx)
	if err != nil {
		return report, err
	}
	for _, f := range s.flows {
		form, err := s.formReport(ctx, f, tallies)
		if err != nil {
			return report, err
		}
		if len(form.Steps) > 0 {
			report.Forms = append(report.Forms, form)
		}
	}
	if s.SMS != nil {
		status, err := s.SMS.Outbox.Status(time.Now())
		if err != nil {
			return report, err
		}
		report.SMS = &SMSReport{Status: status, Codes: Tally{Waiting: status.Prompt + status.Late}}
	}
	live := `SELECT count(*) FROM weir_workers WHERE expires_at >= ` + s.DB.Clock()
	err = s.DB.Reader.QueryRowContext(ctx, live).Scan(&report.Workers)
	return report, err
}

// formReport lists the notices as a last step, while there are any.
func (s *Service) formReport(ctx context.Context, f *flow, tallies map[string]Tally) (report FormReport, err error) {
	report.Form = f.Name
	if len(f.steps) > 0 {
		report.Steps = s.stepReports(f, tallies)
		report.Backlog, err = f.Backlog(ctx)
	}
	if err != nil || f.notices == nil {
		return report, err
	}
	waiting, err := f.NoticesWaiting(ctx, math.MaxInt64)
	notices := tallies[f.notices.queue]
	notices.Waiting += waiting
	if notices != (Tally{}) {
		report.Steps = append(report.Steps, StepReport{Step: noticesStep, Tally: notices})
	}
	return report, err
}

func (s *Service) stepReports(f *flow, tallies map[string]Tally) (steps []StepReport) {
	for _, at := range f.steps {
		steps = append(steps, StepReport{Step: at.Name, Tally: tallies[at.queue]})
	}
	for queue, tally := range tallies {
		if name, ours := strings.CutPrefix(queue, f.queuePrefix()); ours && s.steps[queue] == nil {
			steps = append(steps, StepReport{name, true, tally})
		}
	}
	slices.SortFunc(steps[len(f.steps):], func(a, b StepReport) int { return strings.Compare(a.Step, b.Step) })
	return steps
}

func (s *Service) warnOfRetiredSteps(ctx context.Context) {
	tallies, _ := s.tallies(ctx) // the chores log an outage
	for _, f := range s.flows {
		for _, step := range s.stepReports(f, tallies)[len(f.steps):] {
			s.Log.Warn("a step that is no longer configured still has jobs; "+
				"put it back, or start them over through the admin API",
				"call", "POST /api/forms/"+f.Name+"/steps/"+step.Step+"/retry")
		}
	}
}
