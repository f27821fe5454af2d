package jobs

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/riverqueue/river"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/jobs/step"
)

// A Pace is what one system can take from all workers together.
type Pace struct {
	Rate        weir.Rate // zero for no limit
	Concurrency int
	Timeout     time.Duration // of one call
}

// A Step is a Check, which later steps wait for, or a Text, which nothing waits for.
type Step struct {
	Name string
	Pace
	Attempts int

	Check step.Check
	// IsLocal means that Check calls nothing outside, so a rehearsal may run it.
	IsLocal bool
	// ResendAfter is set if Check only hands the registration over, and its outcome
	// is reported later. If none comes in this time, it is handed over again.
	ResendAfter time.Duration
	// TakesUpdates means that Check is also given each later change to a registration.
	TakesUpdates bool

	Text *Text
}

// A Form is a register and its steps.
type Form struct {
	*registry.Register
	Steps []Step
	// ReceiptsURL is what a reference follows in a link to its receipt. It may be empty.
	ReceiptsURL string
}

// Options are what a Service works on.
type Options struct {
	DB      *database.DB
	Forms   []Form
	SMS     *SMS // nil if no form sends any
	Log     *slog.Logger
	Metrics prometheus.Registerer
	// Drain is how long calls under way may last once Run is told to stop.
	Drain time.Duration
	// Lease is how long a silent worker keeps its jobs and its share of each Pace: 10 s.
	Lease time.Duration
}

// A Service queues jobs and answers for them. While Run lasts, it works them too.
type Service struct {
	Options
	id      string
	river   *river.Client[*sql.Tx]
	flows   []*flow
	steps   map[string]*flowStep // by queue
	queues  []*queue
	gates   []*gate
	courier *courier // nil without a gateway
	results *batch.Batcher[*result]
	fetches fetches
	counts  counters

	rehearsal  rehearsal
	rehearsing atomic.Bool

	working sync.Map // the IDs of the jobs in this process's hands
}

// Open migrates the job queue and returns its Service.
func Open(ctx context.Context, options Options) (*Service, error) {
	s := &Service{Options: options, id: rand.Text(), steps: map[string]*flowStep{}}
	if s.Lease == 0 {
		s.Lease = 10 * time.Second
	}
	s.results = batch.New(batchBounds, s.flushResults)
	if s.SMS != nil {
		s.courier = s.newCourier(smsGateName, s.SMS.Outbox)
		s.courier.Gateway = s.SMS.Gateway
	}
	for _, form := range options.Forms {
		if s.SMS != nil {
			form.SendNotices()
		}
		if len(form.Steps) > 0 || form.SendsNotices() {
			s.flows = append(s.flows, s.newFlow(form, s.courier))
		}
	}
	s.newRehearsal()
	if err := s.openRiver(ctx); err != nil {
		return nil, fmt.Errorf("the job queue: %w", err)
	}
	s.measure()
	return s, nil
}

// warn logs a failure, and does nothing for nil. The logger throttles by message, so that must not vary.
func (s *Service) warn(message string, err error, details ...any) {
	if err != nil {
		s.Log.Warn(message, append(details, "cause", err.Error())...)
	}
}
