package room

import (
	"embed"
	"html"
	"html/template"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/room/line"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/language"
	"github.com/weir/weir/internal/web/page"
)

var (
	//go:embed assets
	assets embed.FS
	//go:embed page.html
	pageSource   string
	pageTemplate = template.Must(template.New("").Funcs(template.FuncMap{"slot": page.Slot}).Parse(pageSource))
)

// Publish adds the room's scripts to a site.
func Publish(site *page.Site) {
	challenge.Publish(site)
	site.Add("room", assets)
}

// A look is everything that changes a page's markup.
type look struct {
	wording
	HasTicket, HasPosition, HasWait, HasMessage bool
	// MustSolve is set if waiting is no way round a challenge.
	MustSolve bool
	// A submission is either Held in the page or Dropped.
	Held, Dropped bool
	// Receipts is set in front of a form. Whoever has registered can go there without waiting.
	Receipts string
}

// moves reports whether there is anything to wait for. Someone who is returning has
// nothing to wait for, and would have no time to read that their submission was dropped.
func (l look) moves() bool {
	switch l.phase {
	case line.Closed, needsCookies, needsAccount:
		return false
	case line.SoldOut:
		return l.HasTicket // their place is good again if the room is reopened
	case returning:
		return l.Held
	}
	return true
}

// refreshes reports whether the page moves without its script. Leaving a page that
// holds a submission would lose it, or the news that it was dropped.
func (l look) refreshes() bool {
	return l.moves() && !l.phase.HasEnded() && !l.Held && !l.Dropped && !l.MustSolve
}

func (rs *replies) fillPage(r *stage.Request, out *stage.Outcome, status int, v *Visit, words wording, news *news) {
	message := news.messageHTML[words.language.Code]
	l := look{
		wording: words, HasTicket: v.Ticket.Number != 0, HasPosition: v.Position > 0, HasWait: v.Wait > 0,
		HasMessage: message != "", MustSolve: v.Phase == needsChallenge && v.Poll == 0,
	}
	var held template.HTML
	if v.IsSubmission {
		held = hold(r.HTTP, words.language)
		l.Held = held != ""
		l.Dropped = !l.Held
	}
	to := returnAddress(r, v)
	if rs.receiptsOf != nil && !v.IsSubmission {
		path, _, _ := strings.Cut(to, "?")
		l.Receipts = rs.receiptsOf(path)
	}
	rs.stencils.Get(l, rs.render).Fill(r, out, status, func(out []byte, slot string) []byte {
		switch slot {
		case "to":
			return append(out, url.QueryEscape(to)...)
		case "path":
			return append(out, html.EscapeString(to)...)
		case "poll":
			return strconv.AppendInt(out, v.retryAfter(), 10)
		case "position":
			return words.language.AppendNumber(out, v.Position)
		case "wait":
			return appendEstimate(out, v.Wait, words.language)
		case "progress":
			return strconv.AppendUint(out, 100-100*v.Position/max(v.firstPosition(), v.Position, 1), 10)
		case "numbers":
			return v.appendNumbers(out)
		case "message":
			return append(out, message...)
		case "opens":
			return append(out, news.opensHTML...)
		case "held":
			return append(out, held...)
		}
		return out
	})
}

// hold returns a form that repeats a submission, or nothing if none can.
func hold(r *http.Request, l *language.Language) template.HTML {
	if isFromAnotherOrigin(r) {
		return seal(r, l)
	}
	return page.HoldForm(r, l, "")
}

type pageView struct {
	look
	Room, Turn, Title, SignIn string
	Lang                      language.Code
	// Detail is true without the script, which replaces it with ScriptDetail.
	Detail, ScriptDetail string
	Phase                line.Phase
	Words                map[string]string
	Thousands            string
	Moves, HasEnded      bool
}

func (rs *replies) render(l look) page.Stencil {
	turn := roomsPath + rs.room + "/turn?to=" + page.Slot("to")
	if l.HasTicket {
		turn += "&ticket=1"
	}
	view := pageView{
		look: l, Room: rs.room, Turn: turn, Phase: l.phase, SignIn: rs.signIn,
		Lang: l.language.Code, Moves: l.moves(), HasEnded: l.phase.HasEnded(),
		Title: l.title(), Detail: l.detailWithoutScript(), ScriptDetail: l.detail(),
		Words: l.language.Section("room"), Thousands: l.language.Say("number.thousands"),
	}
	document := page.Document{
		Language: l.language.Code, Title: view.Title, Body: page.Fragment(pageTemplate, view), Inline: true,
	}
	if l.moves() {
		document.Script = "room/assets/wait.js"
	}
	if !l.Held {
		document.LanguageURL = func(code language.Code) string { return turn + "&lang=" + string(code) }
	}
	if l.refreshes() {
		content := page.Slot("poll") + ";url=" + html.EscapeString(turn+"&unsolved=1")
		document.Head = template.HTML(`<noscript><meta http-equiv="refresh" content="` + content + `"></noscript>`)
	}
	return rs.site.Stencil(document)
}

func (l look) detailWithoutScript() string {
	switch {
	case l.MustSolve:
		return l.language.Say("challenge.needs_script")
	case l.phase == returning:
		return l.language.Say("room.press_to_go_on")
	case l.moves() && !l.refreshes() && !l.phase.HasEnded():
		return l.language.Say("room.press_to_check")
	case l.phase == needsChallenge:
		return wording{Crowded, l.language}.detail()
	}
	return l.detail()
}

// appendEstimate is repeated in assets/wait.js, for the updates.
func appendEstimate(out []byte, wait time.Duration, l *language.Language) []byte {
	if wait < time.Minute {
		return append(out, html.EscapeString(l.Say("room.soon"))...)
	}
	return l.AppendWait(out, wait)
}
