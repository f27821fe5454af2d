package jobs

import (
	"context"
	"database/sql"
	"time"

	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/jobs/sms"
	"github.com/weir/weir/internal/jobs/step"
	"github.com/weir/weir/internal/sleep"
)

// rehearsalPrefix starts the names of a rehearsal's queues and gates.
const rehearsalPrefix = "rehearsal-"

// A rehearsal is a copy of the forms' flows and of the way to the gateway, at the same pace, in which every
// outside system is a sink. It shares no queue with the real ones, so nothing has to tell their jobs apart.
type rehearsal struct {
	flows   []*flow
	codes   *sms.Codes // nil without a gateway
	courier *courier
}

func (s *Service) newRehearsal() {
	if s.SMS != nil {
		s.rehearsal.codes = s.SMS.Codes.Rehearsal()
		s.rehearsal.courier = s.newCourier(rehearsalPrefix+smsGateName, s.rehearsal.codes.Outbox())
		s.rehearsal.courier.Gateway = sms.Sink{}
		s.rehearsal.courier.Count = func(string, string) {}
		s.rehearsal.courier.gate.isRehearsal = true
	}
	for _, form := range s.Forms {
		if len(form.Steps) > 0 {
			rehearsed := Form{Register: form.WholeRehearsal(), Steps: database.Column(form.Steps, intoSink)}
			s.rehearsal.flows = append(s.rehearsal.flows, s.newFlow(rehearsed, s.rehearsal.courier))
		}
	}
}

func intoSink(given Step) Step {
	if given.Text != nil || given.IsLocal {
		return given
	}
	accept := func(ctx context.Context, _ step.Delivery) (step.Verdict, error) {
		return step.Verdict{}, sleep.For(ctx, min(sms.SinkDelay, given.Timeout/2))
	}
	return Step{Name: given.Name, Pace: given.Pace, Attempts: given.Attempts, Check: accept}
}

// RehearsalCodes returns the codes that end in the sink, or nil without a gateway.
func (s *Service) RehearsalCodes() *sms.Codes { return s.rehearsal.codes }

// StartRehearsal has every worker take rehearsed work for a while, from its next beat.
// At other times they do not even look for any.
func (s *Service) StartRehearsal(ctx context.Context, form *registry.Register, life time.Duration) error {
	_, err := s.DB.Writer.ExecContext(ctx, `INSERT INTO weir_rehearsals VALUES ($1, `+s.DB.Clock()+` + $2)
		ON CONFLICT (form) DO UPDATE SET expires_at = excluded.expires_at
		WHERE weir_rehearsals.expires_at < excluded.expires_at`, form.ID(), life.Milliseconds())
	return err
}

func (s *Service) readRehearsing(ctx context.Context, tx *sql.Tx) error {
	var isOn bool
	query := `SELECT EXISTS (SELECT 1 FROM weir_rehearsals WHERE expires_at > ` + s.DB.Clock() + `)`
	if err := tx.QueryRowContext(ctx, query).Scan(&isOn); err != nil {
		return err
	}
	s.rehearsing.Store(isOn)
	return nil
}

func (s *Service) whileRehearsing(chore func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		if !s.rehearsing.Load() {
			return nil
		}
		return chore(ctx)
	}
}

// rehearsedJobs are those whose queue starts with $1, which holds no wildcard.
const rehearsedJobs = `FROM river_job WHERE queue LIKE $1 || '%'`

// CountRehearsed counts a form's rehearsed rows whose steps have not ended.
func (s *Service) CountRehearsed(ctx context.Context, form *registry.Register) (int64, error) {
	for _, f := range s.rehearsal.flows {
		if f.ID() != form.WholeRehearsal().ID() {
			continue
		}
		// Rows go from the backlog to jobs, so in this order none is missed.
		backlog, err := f.Backlog(ctx)
		if err != nil {
			return 0, err
		}
		var inSteps int64
		const count = `SELECT count(DISTINCT args ->> 'row') ` + rehearsedJobs
		err = s.DB.Reader.QueryRowContext(ctx, count, f.queuePrefix()).Scan(&inSteps)
		return backlog + inSteps, err
	}
	return 0, nil
}

// PurgeRehearsal deletes the jobs of a form's rehearsed rows, and all rehearsed codes.
func (s *Service) PurgeRehearsal(ctx context.Context, form *registry.Register) error {
	rehearsed := flow{Register: form.WholeRehearsal()}
	if _, err := s.DB.Writer.ExecContext(ctx, `DELETE `+rehearsedJobs, rehearsed.queuePrefix()); err != nil {
		return err
	}
	return sms.PurgeRehearsal(ctx, s.DB)
}
