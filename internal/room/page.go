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
	"github.com/weir/weir/internal/page"
	"github.com/weir/weir/internal/room/line"
)

var (
	//go:embed assets
	assets embed.FS
	//go:embed page.html
	pageSource   string
	pageTemplate = template.Must(template.New("").Funcs(template.FuncMap{"slot": slot}).Parse(pageSource))
)

// Publish adds the room's scripts to a site.
func Publish(site *page.Site) {
	challenge.Publish(site)
	site.Add("room", assets)
}

// A look is everything that changes a page's markup.
type look struct {
	wording
	HasTicket, HasPosition, HasWait bool
	// A submission is either Held in the page or Dropped.
	Held, Dropped bool
}

// A stencil is a rendered page, cut at its slots: text, a slot's name, text, and so on.
type stencil []string

// slotMark passes unchanged through every context of html/template.
const slotMark = "WEIRSLOT"

func slot(name string) string { return slotMark + name + slotMark }

func (rs *replies) appendPage(out []byte, r *http.Request, v *visit, words wording, to string) []byte {
	l := look{wording: words, HasTicket: v.Ticket.Number != 0, HasPosition: v.Position > 0, HasWait: v.Wait > 0}
	var held template.HTML
	if challenge.IsSubmission(r) {
		held = page.Hold(r, words.language, "")
		l.Held, l.Dropped = held != "", held == ""
	}
	for i, part := range rs.stencil(l) {
		switch {
		case i%2 == 0:
			out = append(out, part...)
		case part == "to":
			out = append(out, url.QueryEscape(to)...)
		case part == "path":
			out = append(out, html.EscapeString(to)...)
		case part == "poll":
			out = strconv.AppendInt(out, v.retryAfter(), 10)
		case part == "position":
			out = appendGrouped(out, v.Position, words.language)
		case part == "wait":
			out = appendWait(out, v.Wait, words.language)
		case part == "progress":
			out = strconv.AppendUint(out, 100-100*v.Position/max(v.firstPosition(), v.Position, 1), 10)
		case part == "numbers":
			out = v.appendNumbers(out)
		case part == "held":
			out = append(out, held...)
		}
	}
	return out
}

func (rs *replies) stencil(l look) stencil {
	if known, found := rs.stencils.Load(l); found {
		return known.(stencil)
	}
	turn := roomsPath + rs.room + "/turn?to=" + slot("to")
	if l.HasTicket {
		turn += "&ticket=1"
	}
	text := phaseTexts[l.phase]
	view := struct {
		look
		Room, Turn, Title, Detail string
		Phase                     line.Phase
		Words                     map[string]string
		Moves                     bool // the page changes by itself
	}{
		look: l, Room: rs.room, Turn: turn, Title: text.title.In(l.language), Detail: text.detail.In(l.language),
		Phase: l.phase, Words: map[string]string{}, Moves: l.phase != line.Closed && l.phase != needsCookies,
	}
	for name, word := range pageWords {
		view.Words[name] = word.In(l.language)
	}
	document := page.Document{Language: l.language, Title: view.Title, Body: page.Fragment(pageTemplate, view)}
	if view.Moves {
		document.Scripts = []string{"room/assets/wait.js"}
	}
	// Leaving a page that holds a submission would lose it.
	if !l.Held {
		document.LanguageURL = func(language page.Language) string { return turn + "&lang=" + string(language) }
		if view.Moves && !l.Dropped && l.phase != needsChallenge {
			document.Head = template.HTML(`<noscript><meta http-equiv="refresh" content="` + slot("poll") + ";url=" + html.EscapeString(turn) + `"></noscript>`)
		}
	}
	rendered, err := rs.site.Render(document)
	if err != nil { // the operator's template, though it passed its trial
		rendered = []byte(string(document.Head) + string(document.Body))
	}
	cut := stencil(strings.Split(string(rendered), slotMark))
	rs.stencils.Store(l, cut)
	return cut
}

// appendGrouped and appendWait have twins in the page's script.
func appendGrouped(out []byte, number uint64, language page.Language) []byte {
	digits := strconv.AppendUint(make([]byte, 0, 20), number, 10)
	for i, digit := range digits {
		if i > 0 && (len(digits)-i)%3 == 0 {
			out = append(out, pageWords["Thousands"].In(language)...)
		}
		out = append(out, digit)
	}
	return out
}

func appendWait(out []byte, wait time.Duration, language page.Language) []byte {
	unit := func(count int64, name string) {
		out = append(append(strconv.AppendInt(out, count, 10), ' '), pageWords[name].In(language)...)
	}
	switch minutes := int64(wait.Round(time.Minute) / time.Minute); {
	case wait < time.Minute:
		out = append(out, pageWords["Soon"].In(language)...)
	case minutes < 60:
		unit(minutes, "Minutes")
	case minutes < 600:
		unit(minutes/60, "Hours")
		out = append(out, ' ')
		unit(minutes%60, "Minutes")
	default:
		unit((minutes+30)/60, "Hours")
	}
	return out
}
