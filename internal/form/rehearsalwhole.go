package form

import (
	"context"
	"net/http"
	"time"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/form/schedule"
	"github.com/weir/weir/internal/jobs/sms"
	"github.com/weir/weir/internal/stage"
)

// wholeSubject is what the mark of a whole rehearsal vouches for.
const wholeSubject = "whole"

// RehearsalWork is the workers' side of a whole rehearsal.
type RehearsalWork interface {
	RehearsalCodes() *sms.Codes
	StartRehearsal(ctx context.Context, form *registry.Register, life time.Duration) error
	CountRehearsed(ctx context.Context, form *registry.Register) (int64, error)
	PurgeRehearsal(ctx context.Context, form *registry.Register) error
}

// buildStandIn makes the form that answers a whole rehearsal. It is always open, has rows,
// codes and limits of its own, and holds nothing that could reach the real ones.
func (f *Form) buildStandIn() error {
	standIn := &Form{
		Definition: f.Definition, services: f.services, register: f.register.WholeRehearsal(), isStandIn: true,
		maxBody: f.maxBody, pages: f.pages, blankPages: f.blankPages, lists: f.lists, count: map[Result]func(){},
	}
	standIn.Schedule = schedule.Schedule{}
	standIn.services.Codes = nil
	if f.services.Rehearsals != nil {
		standIn.services.Codes = f.services.Rehearsals.RehearsalCodes()
	}
	for _, result := range results {
		standIn.count[result] = func() {}
	}
	standIn.count[Rehearsed] = f.count[Rehearsed]
	f.standIn = standIn
	return standIn.buildLimits("rehearsal-")
}

// answering returns the form itself, or its stand-in for a request of a whole rehearsal.
func (f *Form) answering(r *stage.Request) *Form {
	mark := r.Header.Get(RehearsalHeader)
	if mark != "" && f.standIn != nil && isLiveToken(f.services.Marks, mark, wholeSubject, r.Now()) {
		return f.standIn
	}
	return f
}

// isStray reports whether a request has a mark, perhaps an expired one, and yet has come to the real form.
func (x *exchange) isStray() bool { return !x.isStandIn && x.request.Header.Has(RehearsalHeader) }

// limitKey hashes a key of the limits on codes. Each rehearsal invents the same people, so each counts afresh.
func (x *exchange) limitKey(parts ...string) string {
	if x.isStandIn {
		parts = append(parts, x.request.Header.Get(RehearsalHeader))
	}
	return x.services.Codes.Name(parts...)
}

// A RehearsalInbox is the codes that the sink has taken in the gateway's place. Next asks for those after them.
type RehearsalInbox struct {
	Messages []RehearsalMessage `json:"messages"`
	Next     int64              `json:"next"`
}

// A RehearsalMessage is an SMS that was never sent.
type RehearsalMessage struct {
	To   string `json:"to"`
	Text string `json:"text"`
}

func (f *Form) serveRehearsalInbox(r *http.Request, _ admin.Nothing) (RehearsalInbox, error) {
	after, err := admin.After(r)
	inbox := RehearsalInbox{Messages: []RehearsalMessage{}, Next: after}
	if err != nil || f.Verify == nil {
		return inbox, err
	}
	messages, next, err := f.standIn.services.Codes.Outbox().Inbox(r.Context(), after)
	for _, message := range messages {
		inbox.Messages = append(inbox.Messages, RehearsalMessage{To: message.To, Text: message.Text})
	}
	inbox.Next = next
	return inbox, err
}

type rehearsalProgress struct {
	Unconfirmed int64 `json:"unconfirmed"`
	Checking    int64 `json:"checking"`
}

func (f *Form) serveRehearsalProgress(r *http.Request, _ admin.Nothing) (progress rehearsalProgress, err error) {
	progress.Unconfirmed, err = f.register.CountUnconfirmedRehearsed(r.Context())
	if err == nil && f.services.Rehearsals != nil {
		progress.Checking, err = f.services.Rehearsals.CountRehearsed(r.Context(), f.register)
	}
	return progress, err
}
