package room

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"sync"

	"github.com/weir/weir/internal/page"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/room/line"
)

// Shared by every reply, which net/http only reads.
var (
	noStore     = []string{"no-store"}
	jsonType    = []string{"application/json"}
	problemType = []string{"application/problem+json"}
	anyOrigin   = []string{"*"}
	exposed     = []string{TicketHeader + ", Retry-After"}
)

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// replies answers those who are not going in. Every arrival in a surge gets one,
// so all but its numbers is prepared once.
type replies struct {
	room   string
	site   *page.Site
	status int
	// openings start the JSON of each phase.
	openings map[wording][]byte
	stencils sync.Map // look -> stencil
}

type wording struct {
	phase    line.Phase
	language page.Language
}

func newReplies(room string, site *page.Site, status int) *replies {
	rs := &replies{room: room, site: site, status: status, openings: map[wording][]byte{}}
	for phase, text := range phaseTexts {
		for _, language := range page.Languages {
			object, _ := json.Marshal(problem.Problem{Title: text.title.In(language), Status: rs.statusOf(phase), Detail: text.detail.In(language)})
			rs.openings[wording{phase, language}] = fmt.Appendf(object[:len(object)-1], `,"code":"room","room":%q,"state":%q`, room, phase)
		}
	}
	return rs
}

func (rs *replies) statusOf(phase line.Phase) int {
	switch phase {
	case line.Inside:
		return http.StatusOK
	case line.Closed, needsChallenge, needsCookies:
		return http.StatusForbidden
	case crowded:
		return http.StatusTooManyRequests
	}
	return rs.status
}

// allowAnyOrigin is safe because browsers send no cookies under "*".
func allowAnyOrigin(header http.Header, r *http.Request) {
	if r.Header["Origin"] != nil {
		header["Access-Control-Allow-Origin"], header["Access-Control-Expose-Headers"] = anyOrigin, exposed
	}
}

// turnAway tells a visitor where they stand. to is where a browser goes afterwards.
func (room *Room) turnAway(w http.ResponseWriter, r *http.Request, v *visit, to string) {
	rs, header := room.replies, w.Header()
	room.tokens.give(header, r, v.issued)
	allowAnyOrigin(header, r)
	if v.Poll > 0 {
		header["Retry-After"] = []string{strconv.FormatInt(v.retryAfter(), 10)}
	}
	words := wording{v.Phase, rs.site.Language(w, r)}
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	if problem.WantsPage(r) {
		*buffer = rs.appendPage((*buffer)[:0], r, v, words, to)
		page.Write(w, rs.statusOf(v.Phase), *buffer)
		return
	}
	*buffer = append(v.appendNumbers(append((*buffer)[:0], rs.openings[words]...)), "}\n"...)
	header["Content-Type"], header["Cache-Control"] = problemType, noStore
	if v.Phase == line.Inside {
		header["Content-Type"] = jsonType
	}
	w.WriteHeader(rs.statusOf(v.Phase))
	_, _ = w.Write(*buffer)
}

// appendNumbers adds the JSON members that differ between visitors.
func (v *visit) appendNumbers(out []byte) []byte {
	member := func(name string, value uint64) {
		if out = append(out, name...); value == 0 {
			out = append(out, "null"...)
		} else {
			out = strconv.AppendUint(out, value, 10)
		}
	}
	member(`,"position":`, v.Position)
	member(`,"wait_seconds":`, uint64(seconds(v.Wait)))
	if out = append(out, `,"poll_seconds":`...); v.Poll == 0 {
		out = append(out, "null"...)
	} else {
		out = strconv.AppendFloat(out, float64(v.Poll.Milliseconds())/1000, 'f', -1, 64)
	}
	if v.Booked {
		out = append(out, `,"booked":true`...)
	}
	if v.Ticket.Number != 0 {
		out = strconv.AppendUint(append(out, `,"line":`...), uint64(v.Ticket.Line), 10)
		member(`,"place":`, v.Place)
		member(`,"first_position":`, v.firstPosition())
	}
	if v.challenge != nil {
		issued, _ := json.Marshal(v.challenge) // strings and numbers always encode
		out = append(append(out, `,"challenge":`...), issued...)
	}
	return out
}

// firstPosition is where the progress bar starts.
func (v *visit) firstPosition() uint64 {
	if v.token.kind == ticket && v.token.detail != 0 {
		return max(uint64(v.token.detail), v.Position)
	}
	return v.Place
}
