package jobs

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/riverqueue/river"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/form/registry"
)

// Callers are the jobs in this process's hands, and reports to the admin API.
var batchBounds = batch.Options{Lanes: 1, MaxBatch: 512, MaxWaiting: 1 << 16, Rest: 50 * time.Millisecond, RestBelow: 32}

// A stepJob holds no answer, so erasing a row erases the person. Its queue names its step.
type stepJob struct {
	registry.Run
	Notice registry.Notice `json:"notice,omitempty"` // only in a queue of notices
	// IsUpdate means that the job only tells the step's system of a change, and belongs to no run.
	IsUpdate bool `json:"update,omitempty"`
}

// Kind is stored with each job. Arguments of another shape need another kind.
func (stepJob) Kind() string { return "weir_step" }

// A flow is one form's steps, in their order.
type flow struct {
	*registry.Register
	steps []*flowStep
	// notices sends what changed afterwards. It is nil if the form sends none.
	notices *flowStep
	// receipts is the form's ReceiptsURL.
	receipts string
	courier  *courier
	loads    *batch.Batcher[*load]
}

// A flowStep is a step of one form, with its queue and its gate.
type flowStep struct {
	Step
	flow  *flow
	index int
	queue string
	gate  *gate
	// verdict is the status that a text announces, if any.
	verdict registry.Status
}

func (f *flow) queuePrefix() string {
	if f.IsRehearsal() {
		return fmt.Sprintf("%s%d-", rehearsalPrefix, -f.ID())
	}
	return fmt.Sprintf("form%d-", f.ID())
}

func (f *flow) queueOf(step string) string {
	if step == noticesStep {
		return fmt.Sprintf("notices-form%d", f.ID())
	}
	return f.queuePrefix() + step
}

func (s *Service) newFlow(form Form, texts *courier) *flow {
	f := &flow{Register: form.Register, receipts: form.ReceiptsURL, courier: texts}
	f.loads = batch.New(batchBounds, f.flushLoads)
	isCheck := func(step Step) bool { return step.Text == nil }
	for i, step := range form.Steps {
		at := s.newStep(f, step)
		at.index = i
		followsAllChecks := slices.ContainsFunc(form.Steps[:i], isCheck) && !slices.ContainsFunc(form.Steps[i:], isCheck)
		if step.Text != nil && step.Text.When != "" {
			at.verdict = step.Text.When
		} else if followsAllChecks {
			at.verdict = registry.Accepted
		}
		f.steps = append(f.steps, at)
	}
	if form.SendsNotices() {
		pace := Pace{Concurrency: s.SMS.Concurrency}
		f.notices = s.newStep(f, Step{Name: noticesStep, Pace: pace, Attempts: noticeAttempts, Text: &Text{}})
	}
	return f
}

func (s *Service) newStep(f *flow, step Step) *flowStep {
	at := &flowStep{Step: step, flow: f, queue: f.queueOf(step.Name)}
	at.gate = s.newGate(at.queue, step.Pace)
	at.gate.isRehearsal = f.IsRehearsal()
	q := &queue{name: at.queue, gates: []*gate{at.gate}}
	if step.Text != nil {
		q.gates = append(q.gates, f.courier.gate)
	}
	s.queues = append(s.queues, q)
	s.steps[at.queue] = at
	return at
}

// from returns the steps that a registration goes to on reaching a place in the
// flow: the texts up to the next check, then that check. With none left it is accepted.
func (f *flow) from(index int) (next []*flowStep, status registry.Status) {
	for _, at := range f.steps[index:] {
		if at.Text == nil {
			return append(next, at), registry.Checking
		}
		if at.verdict != registry.Rejected {
			next = append(next, at)
		}
	}
	return next, registry.Accepted
}

func (f *flow) onRejection() (texts []*flowStep) {
	for _, at := range f.steps {
		if at.verdict == registry.Rejected {
			texts = append(texts, at)
		}
	}
	return texts
}

func appendJobs(jobs []river.InsertManyParams, run registry.Run, steps []*flowStep) []river.InsertManyParams {
	for _, at := range steps {
		if at.Text != nil && run.Again {
			continue // a verdict that has changed is told by a notice
		}
		options := &river.InsertOpts{Queue: at.queue, MaxAttempts: at.Attempts}
		jobs = append(jobs, river.InsertManyParams{Args: stepJob{Run: run}, InsertOpts: options})
	}
	return jobs
}

type load struct {
	row    int64
	record registry.Record
	err    error
}

// load returns a row, or the zero Record if it has been erased.
func (f *flow) load(row int64) (registry.Record, error) {
	l := &load{row: row}
	if err := f.loads.Do(context.Background(), l); err != nil {
		return registry.Record{}, err
	}
	return l.record, l.err
}

func (f *flow) flushLoads(loads []*load) {
	ctx, cancel := context.WithTimeout(context.Background(), choreTimeout)
	defer cancel()
	found, err := f.Load(ctx, database.Column(loads, func(l *load) int64 { return l.row }))
	for _, l := range loads {
		l.record, l.err = found[l.row], err
	}
}
