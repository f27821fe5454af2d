package front

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/weir/weir/internal/gateway/http1"
	"github.com/weir/weir/internal/stage"
)

const (
	// flushAt is how much of an unfinished reply is held back, as in net/http.
	flushAt = 4 << 10
	// longestCopy is the most that is copied in order to share a write with what came before it.
	longestCopy = 16 << 10
)

// A replyWriter writes one reply. It alone frames the body, whatever the headers that it is given say.
type replyWriter struct {
	replyState
	pending []byte
	date    date
}

type replyState struct {
	conn    connection
	outcome *stage.Outcome
	isHead  bool
	// closes means that the connection ends with this reply.
	closes bool
	// A body is chunked, or has bodyLeft bytes to come, or is not sent at all.
	chunked   bool
	bodyLeft  int64
	dropsBody bool
	err       error
}

func (w *replyWriter) begin(c connection, out *stage.Outcome, request *http1.Request) {
	w.replyState = replyState{conn: c, outcome: out, isHead: request.Method == http.MethodHead, closes: request.Close}
}

func (w *replyWriter) reset() {
	w.replyState = replyState{}
	w.pending = w.pending[:0]
}

// writeOutcome sends a reply that a stage has made.
func (w *replyWriter) writeOutcome() {
	w.WriteHeader(w.outcome.Status, nil, int64(len(w.outcome.Body)))
	_, _ = w.Write(w.outcome.Body) // finish reports a failure
}

func (w *replyWriter) WriteInterim(status int, headers []http1.Header) {
	w.addStatus(status)
	w.addSection(headers)
	w.Flush()
}

func (w *replyWriter) WriteHeader(status int, headers []http1.Header, length int64) {
	header := &w.outcome.Header
	for _, added := range headers {
		header.Add(added.Name, added.Value)
	}
	w.outcome.BeforeHeader(status)
	if status == http.StatusNotModified {
		header.Del("Content-Type")
	}
	w.addStatus(status)
	hasDate := false
	for name, value := range header.All() {
		hasDate = hasDate || isNamed(name, "Date")
		w.closes = w.closes || (isNamed(name, "Connection") && value == "close")
		w.addHeader(name, value)
	}
	if !hasDate {
		w.pending = http1.AppendHeader(w.pending, "Date", w.date.now())
	}
	w.closes = w.closes || w.conn.Closing()
	if w.closes {
		w.pending = http1.AppendHeader(w.pending, "Connection", "close")
	}
	w.addFraming(status, length)
	w.pending = append(w.pending, "\r\n"...)
}

func (w *replyWriter) addFraming(status int, length int64) {
	if http1.AllowsBody(status) && length >= 0 {
		w.pending = http1.AppendContentLength(w.pending, length)
	}
	switch {
	case w.isHead || !http1.AllowsBody(status):
		w.dropsBody = true
	case length >= 0:
		w.bodyLeft = length
	default:
		w.chunked = true
		w.pending = http1.AppendHeader(w.pending, "Transfer-Encoding", "chunked")
	}
}

func (w *replyWriter) addStatus(status int) {
	w.pending = append(w.pending, "HTTP/1.1 "...)
	w.pending = strconv.AppendInt(w.pending, int64(status), 10)
	w.pending = append(w.pending, ' ')
	w.pending = append(w.pending, http.StatusText(status)...)
	w.pending = append(w.pending, "\r\n"...)
}

func isNamed(name, wanted string) bool {
	return len(name) == len(wanted) && strings.EqualFold(name, wanted)
}

var withoutLineEnds = strings.NewReplacer("\r", " ", "\n", " ")

// addHeader keeps a header from ending its line early, or from framing the reply.
func (w *replyWriter) addHeader(name, value string) {
	frames := isNamed(name, "Content-Length") || isNamed(name, "Transfer-Encoding") || isNamed(name, "Connection")
	if frames || !httpguts.ValidHeaderFieldName(name) {
		return
	}
	if http1.IndexControl(value) >= 0 {
		value = withoutLineEnds.Replace(value)
	}
	w.pending = http1.AppendHeader(w.pending, name, value)
}

// addSection adds headers or trailers, and the blank line after them.
func (w *replyWriter) addSection(headers []http1.Header) {
	for _, header := range headers {
		w.addHeader(header.Name, header.Value)
	}
	w.pending = append(w.pending, "\r\n"...)
}

func (w *replyWriter) Write(p []byte) (int, error) {
	switch {
	case w.dropsBody || len(p) == 0:
	case w.chunked:
		w.pending = strconv.AppendInt(w.pending, int64(len(p)), 16)
		w.pending = append(w.pending, "\r\n"...)
		w.addBody(p)
		w.pending = append(w.pending, "\r\n"...)
	case int64(len(p)) > w.bodyLeft:
		w.err = http.ErrContentLength
	default:
		w.bodyLeft -= int64(len(p))
		w.addBody(p)
	}
	if len(w.pending) >= flushAt && (w.chunked || w.bodyLeft > 0) {
		w.Flush()
	}
	if w.err != nil {
		return 0, w.err
	}
	return len(p), nil
}

func (w *replyWriter) addBody(p []byte) {
	if len(p) <= longestCopy {
		w.pending = append(w.pending, p...)
		return
	}
	w.Flush()
	w.send(p)
}

// WriteTrailers drops them from a reply that has a length, and so no place for them.
func (w *replyWriter) WriteTrailers(trailers []http1.Header) {
	for _, trailer := range trailers { // for the watchers, as under net/http
		w.outcome.Header.Add(http.TrailerPrefix+trailer.Name, trailer.Value)
	}
	if w.chunked {
		w.chunked = false
		w.pending = append(w.pending, "0\r\n"...)
		w.addSection(trailers)
	}
}

func (w *replyWriter) Flush() {
	w.send(w.pending)
	w.pending = w.pending[:0]
}

func (w *replyWriter) send(p []byte) {
	if w.err == nil && len(p) > 0 {
		_, w.err = w.conn.Write(p)
	}
}

// finish sends the rest, and reports whether the connection can carry another request.
func (w *replyWriter) finish() (reusable bool) {
	w.WriteTrailers(nil)
	w.Flush()
	return w.err == nil && w.bodyLeft == 0 && !w.closes
}

// A date is the value of the Date header, formatted once for each second.
type date struct {
	second int64
	text   string
}

func (d *date) now() string {
	now := time.Now()
	if now.Unix() != d.second {
		*d = date{now.Unix(), now.UTC().Format(http.TimeFormat)}
	}
	return d.text
}
