package form

import (
	"net/http"
	"net/url"
	"time"

	"github.com/weir/weir/internal/form/view"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/page"
	"github.com/weir/weir/internal/web/reply"
)

// doorsOpen is how long before their time visitors may go on to the page, or to
// a room that shuffles those who came early.
const doorsOpen = 15 * time.Minute

func groupOf(r *stage.Request) string {
	if r.URL.RawQuery == "" {
		return ""
	}
	return r.URL.Query().Get(view.GroupQuery)
}

// noticeFor returns what a visitor is to be told of their time, and whether they may see the form.
func (f *Form) noticeFor(r *stage.Request) (notice view.Notice, showForm bool) {
	now := r.Now()
	joined := f.inLineSince(r)
	group := groupOf(r)
	window := f.Schedule.For(group)
	notice.Closed = f.tooLate(window, now, joined)
	if f.Schedule.OpenToAll(now) && !notice.Closed {
		return notice, true
	}
	notice.AskGroup = f.Schedule.By != nil && !f.tooLate(f.Schedule.Window, now, joined)
	if notice.Closed || (notice.AskGroup && group == "") {
		return notice, false
	}
	if window.Early(now) {
		notice.Opens = window.Opens
	}
	return notice, !window.Early(now.Add(doorsOpen))
}

// screenVisit answers with a notice, unless the visitor may see the form.
func (f *Form) screenVisit(r *stage.Request, out *stage.Outcome) {
	notice, showForm := f.noticeFor(r)
	if showForm {
		return
	}
	site := f.services.Site
	site.Remember(r, &out.Header)
	key := noticeKey{view.Speaker{Language: site.LanguageOf(r)}, notice}
	if group := groupOf(r); group != "" {
		site.Fill(r, out, http.StatusOK, f.pages.OpeningPage(key.speaker, notice, group))
		return
	}
	// The whole crowd gets one of these few pages, with no room in front of it.
	kept, found := f.noticePages.Load(key)
	if !found {
		rendered, err := site.RenderStatic(f.pages.OpeningPage(key.speaker, notice, ""))
		if err != nil {
			reply.Fail(r, out, http.StatusInternalServerError, "The page's template failed.")
			return
		}
		kept, _ = f.noticePages.LoadOrStore(key, rendered)
	}
	kept.(*page.StaticPage).Fill(r, out, "no-store")
}

type noticeKey struct {
	speaker view.Speaker
	notice  view.Notice
}

// stateReply is Gate in assets/gate.js.
type stateReply struct {
	State    string `json:"state"`
	Opens    string `json:"opens,omitempty"`
	AskGroup bool   `json:"ask_group,omitempty"`
	ShowForm bool   `json:"show_form"`
	AskAgain int64  `json:"ask_again,omitempty"`
}

// serveState tells a static page what screenVisit would tell its visitor.
func (x *exchange) serveState() {
	notice, showForm := x.noticeFor(x.request)
	state := stateReply{State: "open", AskGroup: notice.AskGroup, ShowForm: showForm}
	switch {
	case x.roomHasClosed():
		state = stateReply{State: "closed"}
	case notice.Closed:
		state.State = "closed"
	case !notice.Opens.IsZero():
		state.State = "not_open"
		state.Opens = notice.Opens.Format(time.RFC3339)
		changesIn := notice.Opens.Sub(x.request.Now())
		if !showForm {
			changesIn -= doorsOpen
		}
		state.AskAgain = reply.Seconds(changesIn)
	case !showForm:
		state.State = "staggered"
	}
	reply.JSON(x.w, x.r, http.StatusOK, state)
}

// roomHasClosed reports whether a submission would meet a room that gives no more tickets.
func (x *exchange) roomHasClosed() bool {
	if _, holdsTicket := x.services.Rooms.LiveTicketOf(x.request); holdsTicket {
		return false
	}
	submission := *x.request
	submission.Method = http.MethodPost
	submission.URL = &url.URL{Path: x.Path}
	for _, guard := range x.services.Rooms {
		if guard.Guards(&submission) {
			return guard.Line.Status().Phase.HasEnded()
		}
	}
	return false
}
