package form

import (
	"errors"
	"net/http"
	"time"

	"github.com/weir/weir/internal/form/entry"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/form/schedule"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/reply"
)

// tooEarly refuses a submission until a time.
type tooEarly struct{ opens time.Time }

func (t tooEarly) Error() string { return "not open before " + t.opens.String() }

type opening struct{ byPath formsByPath }

// Opening returns the stage that tells people that it is not their time, before any room makes them
// wait to hear it. It also answers the forms' preflights, which a room would count by address.
func Opening(forms []*Form) stage.Stage { return opening{indexByPath(forms)} }

// NeedsHTTP is true of every submission, as the form may close before Decide is called.
func (s opening) NeedsHTTP(r *stage.Request) bool {
	return r.Method == http.MethodPost && s.byPath.at(r.URL.Path) != nil
}

func (s opening) Decide(r *stage.Request, out *stage.Outcome) {
	f := s.byPath.at(r.URL.Path)
	if f == nil {
		return
	}
	if reply.IsPreflight(r) {
		answerPreflight(r, out)
		return
	}
	if f.Schedule.OpenToAll(r.Now()) && !f.register.KnownClosed() {
		return
	}
	if isRehearsal, _ := f.rehearsing(r); isRehearsal {
		return
	}
	switch r.Method {
	case http.MethodPost:
		f.screenSubmission(r, out)
	case http.MethodGet, http.MethodHead:
		f.screenVisit(r, out)
	}
}

// screenSubmission reads the answers, as they say which group's time applies.
func (f *Form) screenSubmission(r *stage.Request, out *stage.Outcome) {
	body, readErr := reply.Peek(r.HTTP, f.maxBody)
	if readErr != nil {
		out.Serve(f.handle(func(x *exchange) { x.refuseUnreadable(readErr) }))
		return
	}
	e, err := entry.Decode(&f.Form, r.Header.Get("Content-Type"), body)
	if err != nil {
		return // the endpoint refuses it
	}
	untimely := f.outOfTime(e.Values, r.Now(), f.inLineSince(r))
	if errors.Is(untimely, registry.ErrClosed) {
		out.Serve(f) // it stores nothing more, and a resend still learns its reference
	} else if untimely != nil {
		out.Serve(f.handle(func(x *exchange) { f.count[x.refuseEntry(e, untimely)]() }))
	}
}

// inLineSince returns when a visitor who still has a place in a room's line joined it, or zero.
func (f *Form) inLineSince(r *stage.Request) time.Time {
	ticket, _ := f.services.Rooms.LiveTicketOf(r)
	return ticket.Joined
}

// tooLate spares someone who joined a room's line in time, as the wait was not their doing.
func (f *Form) tooLate(window schedule.Window, now, joined time.Time) bool {
	return f.register.KnownClosed() || (window.Late(now) && (joined.IsZero() || window.Late(joined)))
}

// windowOf returns the time of someone with these answers.
func (f *Form) windowOf(values []string) schedule.Window {
	if by := f.Schedule.By; by != nil {
		return f.Schedule.For(values[f.Index(by.Name)])
	}
	return f.Schedule.Window
}

// outOfTime returns why these answers cannot be stored now, or nil.
func (f *Form) outOfTime(values []string, now, joined time.Time) error {
	window := f.windowOf(values)
	switch {
	case f.tooLate(window, now, joined):
		return registry.ErrClosed
	case window.Early(now):
		return tooEarly{window.Opens}
	}
	return nil
}
