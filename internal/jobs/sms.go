package jobs

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"regexp"
	"time"

	"github.com/riverqueue/river"
	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/jobs/sms"
	"github.com/weir/weir/internal/web/language"
)

const (
	// smsGateName is what workers know their shares of the gateway by.
	smsGateName = "codes"
	// longestInsert keeps one long answer from multiplying what a message costs.
	longestInsert = 160
)

// SMS is the one gateway that codes and texts share.
type SMS struct {
	Gateway sms.Gateway
	Pace
	Regions sms.Regions
	Outbox  *sms.Outbox
	Codes   *sms.Codes
	// Languages hold the words of notices.
	Languages *language.Catalogue
}

// A Text is an SMS to whoever registered.
type Text struct {
	To string // a phone field; empty for the form's own
	// Words may hold {reference}, {reason} and any field's {name}.
	Words language.Text
	// When is Accepted or Rejected for a text that was written for that verdict.
	When registry.Status
}

// Placeholder finds the names in a Text's Words.
var Placeholder = regexp.MustCompile(`\{([\w-]+)\}`)

func (t *Text) render(form *registry.Form, record registry.Record) string {
	code := language.Code(record.Language)
	return Placeholder.ReplaceAllStringFunc(t.Words.In(code), func(placeholder string) string {
		name := placeholder[1 : len(placeholder)-1]
		value := gjson.Get(record.Answers, name).Str
		i := form.Index(name)
		switch {
		case name == "reference":
			value = record.Reference
		case name == "reason":
			value = record.Reason
		case i >= 0 && form.Fields[i].Options != nil:
			value = form.Fields[i].Options.Label(value, code)
		}
		letters := []rune(value)
		return string(letters[:min(len(letters), longestInsert)])
	})
}

// message returns a step's text or, if there is one, the notice.
func (s *Service) message(at *flowStep, notice registry.Notice, id string, record registry.Record) sms.Message {
	text := at.Text
	if notice != "" {
		text = s.textOf(at.flow, notice, record)
	}
	to := gjson.Get(record.Answers, text.To).Str
	if text.To == "" {
		to = at.flow.Phone(record)
	}
	return sms.Message{ID: id, To: to, Text: text.render(&at.flow.Form, record)}
}

func (s *Service) sendText(ctx context.Context, at *flowStep, message sms.Message) (ending, error) {
	if !s.SMS.Regions.Allow(message.To) {
		return ending{kind: dropped}, nil
	}
	if !at.flow.courier.gate.enter(false) {
		return ending{}, errNotNow
	}
	err := at.flow.courier.SendText(ctx, message, at.flow.courier.gate.leave)
	switch {
	case errors.Is(err, sms.ErrBudgetSpent):
		at.gate.pause(time.Minute)
		err = errNotNow
	case errors.Is(err, sms.ErrLinkDown):
		at.gate.pause(time.Second)
		err = errNotNow
	case errors.Is(err, sms.ErrUnpaid):
		err = s.postpone(err)
	case sms.IsPermanent(err):
		err = river.JobCancel(err)
	}
	return ending{kind: sent}, err
}

// A courier is a sender, and the gate that its codes and texts share.
type courier struct {
	*sms.Sender
	gate *gate
}

// newCourier leaves its Gateway to the caller.
func (s *Service) newCourier(name string, outbox *sms.Outbox) *courier {
	g := s.newGate(name, s.SMS.Pace)
	return &courier{gate: g, Sender: &sms.Sender{
		Outbox: outbox, Gate: codeGate{g}, Timeout: s.SMS.Timeout,
		Count: func(kind, result string) { s.counts.messages.WithLabelValues(kind, result).Inc() },
		Warn:  func(message string, err error) { s.warn(message, err) },
	}}
}

// codeGate lets codes through before texts.
type codeGate struct{ gate *gate }

func (g codeGate) IsOpen() bool { return g.gate.isOpen() }
func (g codeGate) Enter() bool  { return g.gate.enter(true) }
func (g codeGate) Leave()       { g.gate.leave() }

// tidyCodes prunes the codes, and takes over those that a database of an earlier schema holds as jobs.
func (s *Service) tidyCodes(ctx context.Context) error {
	err := s.SMS.Outbox.Adopt(ctx, time.Now(), func(tx *sql.Tx) (codes []sms.Queued, err error) {
		var args []byte
		var attempt int
		remove := `DELETE FROM river_job WHERE kind = 'weir_code' RETURNING ` + s.argsColumn() + `, attempt`
		each := database.Query(ctx, tx, remove)
		err = each(func() {
			code := sms.Queued{Prepaid: attempt == 0}
			if json.Unmarshal(args, &code) == nil {
				codes = append(codes, code)
			}
		}, &args, &attempt)
		return codes, err
	})
	return errors.Join(err, s.SMS.Outbox.Prune(ctx, time.Now()))
}
