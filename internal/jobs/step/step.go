// Package step holds the checks that a registration can go through.
package step

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"
	"unicode"

	"github.com/weir/weir/internal/form/registry"
)

const maxReason = 500

// updateTimeLayout is fine enough to order two updates of one registration, and sorts as text.
const updateTimeLayout = "2006-01-02T15:04:05.000000Z07:00"

// A Delivery is one registration at one step.
type Delivery struct {
	// ID is the same on every attempt.
	ID         string
	Form, Step string
	Record     registry.Record
	// UpdatedAsOf is set if this is no check, but word of a change. The Record is no older than this time.
	UpdatedAsOf time.Time
}

func (d Delivery) isUpdate() bool { return !d.UpdatedAsOf.IsZero() }

// JSON returns the message that webhooks and brokers carry.
func (d Delivery) JSON() []byte {
	type data struct {
		Form       string          `json:"form"`
		Step       string          `json:"step"`
		Reference  string          `json:"reference"`
		ReceivedAt string          `json:"received_at"`
		Language   string          `json:"language"`
		Rival      bool            `json:"rival"`
		Status     registry.Status `json:"status,omitempty"`
		Reason     string          `json:"reason,omitempty"`
		Answers    json.RawMessage `json:"answers"`
	}
	receivedAt := d.Record.ReceivedAt.Format(registry.TimeLayout)
	registration := data{
		Form: d.Form, Step: d.Step, Reference: d.Record.Reference, ReceivedAt: receivedAt,
		Language: d.Record.Language, Rival: d.Record.Rival, Answers: json.RawMessage(d.Record.Answers),
	}
	kind, timestamp := "registration.check", receivedAt
	if d.isUpdate() {
		kind = "registration.updated"
		timestamp = d.UpdatedAsOf.UTC().Format(updateTimeLayout)
		registration.Status = d.Record.Status
		registration.Reason = d.Record.Reason
		// An earlier step may have kept any other row's answers from this one.
		if d.Record.Status != registry.Accepted || d.Record.Rival {
			registration.Answers = json.RawMessage(`{}`)
		}
	}
	text, _ := json.Marshal(struct { // the answers were stored as JSON
		ID        string `json:"id"`
		Type      string `json:"type"`
		Timestamp string `json:"timestamp"`
		Data      data   `json:"data"`
	}{d.ID, kind, timestamp, registration})
	return text
}

// A Verdict is a check's answer. The zero value lets the registration go on.
type Verdict struct {
	Rejected bool
	Reason   string // for the person to read
}

// A Check decides on a delivery, or hands it to whoever will. After an error it is
// tried again. Operators and logs see the error, so it must hold no answer.
type Check func(context.Context, Delivery) (Verdict, error)

// WithoutClaims is for a check that only hands registrations over, and gives no
// verdict. A rival claim passes it unsent, as its receiver would take it for the real one.
// An update is sent, since its row was a registration until this change.
func (c Check) WithoutClaims() Check {
	return func(ctx context.Context, d Delivery) (Verdict, error) {
		if d.Record.Rival && !d.isUpdate() {
			return Verdict{}, nil
		}
		return c(ctx, d)
	}
}

// SlowDown is a failure that also asks for a pause in all deliveries.
type SlowDown struct {
	error
	Wait time.Duration
}

// ErrNoVerdict says what a verdict looks like.
var ErrNoVerdict = errors.New(`a verdict is {"outcome": "accepted"}, or {"outcome": "rejected", "reason": "..."}`)

// ReadVerdict reads a webhook's reply or a consumer's report.
func ReadVerdict(body []byte) (Verdict, error) {
	var given struct{ Outcome, Reason string }
	if json.Unmarshal([]byte(strings.TrimPrefix(string(body), "\ufeff")), &given) != nil {
		return Verdict{}, ErrNoVerdict
	}
	switch strings.ToLower(strings.TrimSpace(given.Outcome)) {
	case "accepted":
		return Verdict{}, nil
	case "rejected":
		words := strings.FieldsFunc(given.Reason, func(r rune) bool { return r == ' ' || unicode.IsControl(r) })
		reason := []rune(strings.Join(words, " "))
		return Verdict{Rejected: true, Reason: string(reason[:min(len(reason), maxReason)])}, nil
	}
	return Verdict{}, ErrNoVerdict
}
