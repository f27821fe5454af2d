package jobs

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/riverqueue/river"
	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/sms"
)

const (
	codesQueue = "codes"
	// codeAttempts is few, as the person can ask again.
	codeAttempts = 4
	// longestInsert keeps one long answer from multiplying what a message costs.
	longestInsert = 160
)

// SMS is the one gateway that codes and texts share.
type SMS struct {
	Gateway sms.Gateway
	Pace
	Regions sms.Regions
	Budget  *sms.Budget
	Codes   *sms.Codes
}

// A Text is an SMS to whoever registered.
type Text struct {
	To string // a phone field
	// Words may hold {reference}, {reason} and any field's {name}.
	Words       field.Words
	OnRejection bool
}

// Placeholder finds the names in a Text's Words.
var Placeholder = regexp.MustCompile(`\{([\w-]+)\}`)

func (t *Text) render(form *registry.Form, record registry.Record) string {
	return Placeholder.ReplaceAllStringFunc(t.Words.In(record.Language), func(placeholder string) string {
		name := placeholder[1 : len(placeholder)-1]
		value := gjson.Get(record.Answers, name).Str
		switch i := form.Index(name); {
		case name == "reference":
			value = record.Reference
		case name == "reason":
			value = record.Reason
		case i >= 0 && form.Fields[i].Options != nil:
			value = form.Fields[i].Options.Label(value, record.Language)
		}
		letters := []rune(value)
		return string(letters[:min(len(letters), longestInsert)])
	})
}

func (s *Service) sendText(ctx context.Context, at *station, id string, record registry.Record) (ending, error) {
	message := sms.Message{ID: id, To: gjson.Get(record.Answers, at.Text.To).Str, Text: at.Text.render(&at.flow.Form, record)}
	if !s.SMS.Regions.Allow(message.To) {
		return ending{kind: dropped}, nil
	}
	if !s.smsGate.enter(false) {
		return ending{}, errNotNow
	}
	defer s.smsGate.leave()
	err := s.send(ctx, message, time.Time{})
	switch {
	case errors.Is(err, sms.ErrBudgetSpent):
		at.gate.pause(time.Minute)
		err = errNotNow
	case sms.IsPermanent(err):
		err = river.JobCancel(err)
	}
	return ending{kind: sent}, err
}

// send pays for a message, unless that was done at paidAt, and hands it over.
func (s *Service) send(ctx context.Context, message sms.Message, paidAt time.Time) error {
	ctx, cancel := s.smsGate.within(ctx)
	defer cancel()
	isCode := !message.Expires.IsZero()
	if paidAt.IsZero() {
		paidAt = time.Now()
		if err := s.SMS.Budget.Spend(ctx, isCode, paidAt); errors.Is(err, sms.ErrBudgetSpent) {
			return err
		} else if err != nil {
			return s.postpone(err)
		}
	}
	err := s.SMS.Gateway.Send(ctx, message)
	if sms.CostNothing(err) {
		s.logOutage("could not refund an SMS", s.SMS.Budget.Refund(ctx, paidAt))
	}
	if err != nil {
		s.counts.message(isCode, "failed")
	} else {
		s.counts.message(isCode, "sent")
	}
	return err
}

type codeJob struct{ sms.Letter }

func (codeJob) Kind() string { return "weir_code" }

func (s *Service) postCode(ctx context.Context, tx *sql.Tx, letter sms.Letter) error {
	return s.insert(ctx, tx, []river.InsertManyParams{{Args: codeJob{letter}, InsertOpts: &river.InsertOpts{Queue: codesQueue}}})
}

var errCodeExpired = errors.New("a code expired before it could be sent")

// workCode keeps no failure for an operator to retry: by then the code is useless.
func (s *Service) workCode(ctx context.Context, job *river.Job[codeJob]) error {
	message, err := s.SMS.Codes.Open(job.Args.Letter)
	if err == nil {
		err = s.sendCode(ctx, job, message)
	}
	if errors.Is(err, errNotNow) {
		return err
	}
	s.logOutage("a code was not sent", err)
	reportErr := s.SMS.Codes.Report(ctx, job.Args.Letter, err == nil)
	s.logOutage("could not note a code's delivery", reportErr)
	hopeless := sms.IsPermanent(err) || errors.Is(err, errCodeExpired) || errors.Is(err, sms.ErrBudgetSpent)
	if err != nil && !hopeless && job.Attempt < codeAttempts {
		return err
	}
	return s.keep(ctx, result{job: job.ID})
}

func (s *Service) sendCode(ctx context.Context, job *river.Job[codeJob], message sms.Message) error {
	if time.Now().Before(message.Expires) {
		if !s.smsGate.enter(true) {
			return errNotNow
		}
		defer s.smsGate.leave()
	}
	if !time.Now().Before(message.Expires) {
		s.counts.message(true, "expired")
		return errCodeExpired
	}
	// Asking for the code paid for its first attempt.
	var paidAt time.Time
	if job.Attempt == 1 {
		paidAt = message.Expires.Add(-sms.CodeLifetime)
	}
	message.ID = fmt.Sprint("code_", job.ID)
	return s.send(ctx, message, paidAt)
}
