package form

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/form/draw"
	"github.com/weir/weir/internal/form/registry"
)

// mostNoticesCounted bounds what one look at the dashboard costs.
const mostNoticesCounted = 100_000

// drawReport is where a form's draw stands.
type drawReport struct {
	State    string `json:"state"`
	Entries  int    `json:"entries"`
	LeftOut  int    `json:"left_out"`
	NotDrawn int    `json:"not_drawn"`
	// NoticesWaiting counts the form's other notices too.
	NoticesWaiting int64         `json:"notices_waiting"`
	AcceptBy       time.Time     `json:"accept_by,omitzero"`
	AcceptWithin   int64         `json:"accept_within,omitempty"` // seconds
	Groups         []groupReport `json:"groups"`
}

type groupReport struct {
	Group  string `json:"group"`
	Places int    `json:"places"`
	// Vacant places have nobody left on the reserve list to go to.
	Vacant int `json:"vacant"`
	registry.PlaceCounts
}

func (f *Form) serveDraw(r *http.Request, _ admin.Nothing) (report drawReport, err error) {
	report.Groups = []groupReport{}
	state, err := f.register.Draw(r.Context())
	report.State = f.drawState(state)
	if err != nil || state.Seal == "" {
		return report, err
	}
	seal, err := draw.ReadSeal([]byte(state.Seal))
	if err != nil {
		return report, err
	}
	report.Entries = seal.Entries
	counts, leftOut, err := f.register.CountPlaces(r.Context())
	if err != nil {
		return report, err
	}
	report.LeftOut = leftOut
	report.NoticesWaiting, err = f.register.NoticesWaiting(r.Context(), mostNoticesCounted)
	if err != nil || !state.Announced {
		return report, err
	}
	var summary draw.Summary
	if err := json.Unmarshal([]byte(state.Summary), &summary); err != nil {
		return report, err
	}
	report.NotDrawn = seal.Entries - summary.Winners - summary.Reserve
	report.AcceptBy = state.AcceptBy
	report.AcceptWithin = int64(state.AcceptWithin / time.Second)
	for _, group := range slices.Sorted(maps.Keys(seal.Quotas)) {
		places := seal.Quotas[group].Winners
		vacant := places - counts[group].Accepted - counts[group].Unanswered
		report.Groups = append(report.Groups, groupReport{group, places, vacant, counts[group]})
	}
	return report, nil
}

func (f *Form) drawState(state registry.Draw) string {
	switch {
	case state.Announced:
		return "announced"
	case state.Summary != "":
		return "drawn"
	case state.Seal != "":
		return "sealed"
	case state.Closed:
		return "closed"
	case f.ByDraw:
		return "open"
	}
	return "none"
}

type deadlineBody struct {
	AcceptBy     string `json:"accept_by"`
	AcceptWithin string `json:"accept_within"`
}

func (f *Form) setDrawDeadline(r *http.Request, in deadlineBody) (report drawReport, err error) {
	var deadline draw.Deadline
	deadline.AcceptBy, err = time.Parse(time.RFC3339, in.AcceptBy)
	if err != nil || deadline.AcceptBy.IsZero() {
		return report, admin.Mistake("accept_by must be a time with its offset, like 2027-08-15T12:00:00+01:00")
	}
	// People read it in the form's own zone, wherever the operator is.
	deadline.AcceptBy = f.inOwnZone(deadline.AcceptBy)
	if in.AcceptWithin != "" {
		deadline.AcceptWithin, err = weir.ParseDuration(in.AcceptWithin)
	}
	if err != nil {
		return report, admin.Mistake("accept_within: %w", err)
	}
	admin.Note(r, deadline.AcceptBy.Format(time.RFC3339))
	if err := f.register.SetDeadline(r.Context(), deadline, time.Now()); err != nil {
		return report, err
	}
	return f.serveDraw(r, admin.Nothing{})
}

func (f *Form) inOwnZone(at time.Time) time.Time {
	for _, own := range []time.Time{f.Schedule.Closes, f.Schedule.Opens} {
		if !own.IsZero() {
			return at.In(own.Location())
		}
	}
	return at
}
