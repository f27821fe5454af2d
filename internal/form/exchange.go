package form

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/form/entry"
	"github.com/weir/weir/internal/form/view"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/page"
	"github.com/weir/weir/internal/web/reply"
)

// patience is the longest that a request waits for the database.
const patience = 3 * time.Second

// An exchange is one request to a form, and the means to answer it in the visitor's language.
type exchange struct {
	*Form
	w       http.ResponseWriter
	r       *http.Request
	request *stage.Request // a view of r, with the pass that a room gave it
	speaker view.Speaker

	foundAddress string // empty until address is called
}

func (f *Form) newExchange(w http.ResponseWriter, r *http.Request) *exchange {
	request := stage.View(r)
	x := &exchange{Form: f.answering(request), w: w, r: r, request: request}
	x.speaker.Language = f.services.Site.LanguageOf(x.request)
	f.services.Site.Remember(x.request, stage.HeaderOf(w.Header()))
	return x
}

// allowAnyOrigin is safe because no cookie or other ambient right opens anything here.
func (x *exchange) allowAnyOrigin() {
	reply.AllowCORS(x.request, stage.HeaderOf(x.w.Header()), "Retry-After")
}

// asksToSend reports whether the URL has ?send=what.
func (x *exchange) asksToSend(what string) bool {
	return strings.Contains(x.r.URL.RawQuery, "send") && x.r.URL.Query().Get("send") == what
}

// asksToRedraw reports whether a browser without scripts only wants its page back, in another
// language or with other options. Nothing is being submitted, so it drops the entry's faults.
func (x *exchange) asksToRedraw(e *entry.Entry) bool {
	if !x.asksToSend("page") {
		return false
	}
	clear(e.Faults)
	return true
}

// readEntry returns what was posted, valid or not. If the body cannot be read at all, it answers and returns nil.
func (x *exchange) readEntry() *entry.Entry {
	body, err := x.readBody()
	if err != nil {
		x.refuseUnreadable(err)
		return nil
	}
	e, err := entry.Decode(&x.Definition.Form, x.request.Header.Get("Content-Type"), body)
	if err != nil {
		x.refuseUnreadable(err)
		return nil
	}
	e.Solution = cmp.Or(x.request.Header.Get(challenge.Header), e.Solution)
	return e
}

func (x *exchange) readBody() ([]byte, error) {
	length := x.r.ContentLength
	switch {
	case length > x.maxBody:
		return nil, reply.ErrLongBody
	case length >= 0:
		body := make([]byte, length)
		_, err := io.ReadFull(x.r.Body, body)
		return body, err
	}
	return reply.Peek(x.r, x.maxBody)
}

func (x *exchange) refuseUnreadable(err error) {
	problem := reply.Problem{Status: http.StatusBadRequest, Detail: err.Error()}
	switch {
	case errors.Is(err, reply.ErrLongBody):
		problem.Status = http.StatusRequestEntityTooLarge
		problem.Detail = x.speaker.Say("too_large")
		problem.Message = problem.Detail
	case errors.Is(err, entry.ErrMediaType):
		problem.Status = http.StatusUnsupportedMediaType
	case errors.Is(err, os.ErrDeadlineExceeded):
		problem.Status = http.StatusRequestTimeout
		problem.Detail = "the body came too slowly"
	}
	problem.Render().ServeHTTP(x.w, x.r)
}

// fill answers with a function that fills an outcome.
func (x *exchange) fill(answer stage.Func) { answer.ServeHTTP(x.w, x.r) }

func (x *exchange) sendPage(status int, document page.Document) {
	x.fill(func(r *stage.Request, out *stage.Outcome) { x.services.Site.Fill(r, out, status, document) })
}
