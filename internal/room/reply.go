package room

import (
	"bytes"
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/weir/weir/internal/room/line"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/language"
	"github.com/weir/weir/internal/web/page"
	"github.com/weir/weir/internal/web/reply"
)

// DefaultStatus is that of a waiting reply which passes through no CDN.
const DefaultStatus = http.StatusServiceUnavailable

// exposed are the headers that a page on another origin needs to read.
const exposed = TicketHeader + ", Retry-After"

// shownPhases are those that a visitor can be told of.
var shownPhases = []line.Phase{
	line.Inside, line.Waiting, line.Early, line.Drawing, line.Paused, line.Delayed, line.Full, line.Closed,
	line.SoldOut, Crowded, returning, needsChallenge, needsCookies, needsAccount,
}

// replies answers those who are not going in. Every arrival in a surge gets one,
// so all but its numbers is prepared once.
type replies struct {
	room   string
	site   *page.Site
	signIn string
	// receiptsOf may be nil.
	receiptsOf func(path string) string
	// openings start the JSON of each phase, up to the value of its status.
	openings map[wording][]byte
	endings  map[line.Phase]map[language.Code]ending
	stencils page.Stencils[look]
}

type wording struct {
	phase    line.Phase
	language *language.Language
}

func (w wording) title() string {
	if w.phase == needsChallenge {
		return w.language.Say("challenge.title")
	}
	return w.language.Say("room.title." + string(w.phase))
}

func (w wording) detail() string { return w.language.Say("room.detail." + string(w.phase)) }

type opening struct {
	Title  string     `json:"title,omitempty"`
	Detail string     `json:"detail,omitempty"`
	Code   string     `json:"code"`
	Room   string     `json:"room"`
	State  line.Phase `json:"state"`
}

func newReplies(options Options) *replies {
	rs := &replies{
		room: options.Name, site: options.Site, receiptsOf: options.ReceiptsOf, openings: map[wording][]byte{},
		endings: map[line.Phase]map[language.Code]ending{line.Closed: {}, line.SoldOut: {}},
	}
	if options.OnePer != nil {
		rs.signIn = options.OnePer.SignIn
	}
	for _, phase := range shownPhases {
		for _, l := range rs.site.Texts.Languages {
			words := wording{phase, l}
			members := opening{Title: words.title(), Detail: words.detail(), Code: "room", Room: rs.room, State: phase}
			if phase.HasEnded() {
				rs.endings[phase][l.Code] = ending{Title: members.Title, Detail: members.Detail}
			}
			unclosed := bytes.TrimSuffix(reply.Encode(members), []byte("}\n"))
			rs.openings[words] = append(unclosed, `,"status":`...)
		}
	}
	return rs
}

func (room *Room) statusOf(r *stage.Request, phase line.Phase) int {
	switch {
	case phase == line.Inside:
		return http.StatusOK
	case phase == needsAccount:
		return http.StatusUnauthorized
	case phase.HasEnded() || phase == needsChallenge || phase == needsCookies:
		return http.StatusForbidden
	case phase == Crowded || room.mayCacheErrors(r):
		return http.StatusTooManyRequests
	}
	return cmp.Or(room.Status, DefaultStatus)
}

// turnAway tells a visitor where they stand.
func (room *Room) turnAway(r *stage.Request, out *stage.Outcome, v *Visit) {
	status := room.statusOf(r, v.Phase)
	words := wording{v.Phase, room.Site.LanguageOf(r)}
	room.tokens.give(r, out, v.Token)
	room.Site.Remember(r, &out.Header)
	reply.AllowCORS(r, &out.Header, exposed)
	forbidCaching(&out.Header, status)
	if v.Poll > 0 {
		out.Header.Set("Retry-After", out.Number(v.retryAfter()))
	}
	if v.Phase == needsAccount {
		out.Header.Set("Www-Authenticate", "Bearer") // a 401 must name a scheme, and browsers prompt for none with this one
	}
	if v.Ticket.Number != 0 {
		v.watch = room.watchEvery()
	}
	switch {
	case reply.IsGRPCCall(r):
		reply.FailGRPC(r, out, status, words.title())
	case reply.AcceptsHTML(r):
		room.replies.fillPage(r, out, status, v, words, room.news())
	default:
		room.fillJSON(r, out, status, v, words)
	}
}

func (room *Room) fillJSON(r *stage.Request, out *stage.Outcome, status int, v *Visit, words wording) {
	body := append(out.Buffer[:0], room.replies.openings[words]...)
	body = strconv.AppendInt(body, int64(status), 10)
	body = v.appendNumbers(body)
	news := room.news()
	body = append(body, news.messageMembers[words.language.Code]...)
	if v.Phase == line.Early {
		body = append(body, news.opensMember...)
	}
	if v.work > 0 {
		body = append(body, `,"challenge":`...)
		body = append(body, bytes.TrimSpace(reply.Encode(room.Challenger.IssueFor(r, v.work)))...)
	}
	out.Buffer = append(body, "}\n"...)
	reply.FillJSON(out, status, out.Buffer)
	if v.Phase != line.Inside {
		// Scripts know a waiting reply by its type, even if the operator has given it the status 200.
		out.Header.Set("Content-Type", "application/problem+json")
	}
}

// retryAfter is in whole seconds. It is early for a booking, whose rest is then waited out.
func (v *Visit) retryAfter() int64 {
	if v.Booked {
		return max(int64(v.Poll/time.Second), 1)
	}
	return reply.Seconds(v.Poll)
}

// appendNumbers adds the JSON members that differ between visitors.
func (v *Visit) appendNumbers(out []byte) []byte {
	member := func(name string, value uint64) {
		out = append(out, name...)
		if value == 0 {
			out = append(out, "null"...)
		} else {
			out = strconv.AppendUint(out, value, 10)
		}
	}
	member(`,"position":`, v.Position)
	member(`,"wait_seconds":`, uint64(reply.Seconds(v.Wait)))
	out = append(out, `,"poll_seconds":`...)
	if v.Poll == 0 {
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
		member(`,"watch_seconds":`, uint64(reply.Seconds(v.watch)))
	}
	if v.Turn != 0 {
		member(`,"turn":`, v.Turn)
	}
	if v.work > 0 {
		member(`,"work":`, uint64(v.work))
	}
	return out
}

// firstPosition is where the progress bar starts.
func (v *Visit) firstPosition() uint64 {
	if v.Token.kind == ticket && v.Token.detail != 0 {
		return max(uint64(v.Token.detail), v.Position)
	}
	return v.Place
}
