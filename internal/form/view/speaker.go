package view

import (
	"html/template"
	"regexp"
	"strings"
	"time"

	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/web/language"
	"github.com/weir/weir/internal/web/page"
)

// A Speaker says a form's texts in one language.
type Speaker struct{ Language *language.Language }

// Say is Language.Say for a key that starts with "form.", which is left out here.
func (s Speaker) Say(key string, pairs ...string) string {
	return s.Language.Say("form."+key, pairs...)
}

// SayWait fills in a text's {wait}.
func (s Speaker) SayWait(key string, wait time.Duration) string {
	return s.Say(key, "wait", s.Language.Wait(wait))
}

// SayTime fills in a text's {time}, which keeps its order within a right-to-left text.
func (s Speaker) SayTime(key string, at time.Time) string {
	return s.Say(key, "time", "\u2066"+at.Format("2006-01-02 15:04 (UTC-07:00)")+"\u2069")
}

// sayTimeElement is SayTime as markup, so that a script can put the time in the visitor's zone.
func (s Speaker) sayTimeElement(key string, at time.Time) template.HTML {
	text := template.HTMLEscapeString(s.Say(key))
	return template.HTML(strings.Replace(text, "{time}", string(page.Time(at)), 1))
}

func (s Speaker) sayMarkup(key string) template.HTML {
	return template.HTML(template.HTMLEscapeString(s.Say(key)))
}

// SayFault says why an answer or a code was refused.
func (s Speaker) SayFault(fault field.Fault) string {
	return s.Say("fault."+string(fault.Cause), "limit", fault.Bound, "date", fault.On)
}

// Query returns the start of a URL's query that asks for this language.
func (s Speaker) Query() string { return "?lang=" + string(s.Language.Code) }

func (s Speaker) words(keys []string) map[string]string {
	words := make(map[string]string, len(keys))
	for _, key := range keys {
		words[key] = s.Say(key)
	}
	return words
}

// digitGroups matches a number that is written in parts, as a phone's is.
var digitGroups = regexp.MustCompile(`\+?\p{Nd}+(?:[ \x{a0}\x{202f}-]\p{Nd}+)+`)

// show readies an operator's text for a page. Right-to-left text would put
// groups of digits in reverse order, so each run of them overrides it.
func (s Speaker) show(text string) string {
	if !s.Language.IsRightToLeft() {
		return text
	}
	return digitGroups.ReplaceAllString(text, "\u202d$0\u202c")
}

func (s Speaker) showText(text language.Text) string { return s.show(text.In(s.Language.Code)) }

// timeElement is empty for the zero time.
func timeElement(at time.Time) template.HTML {
	if at.IsZero() {
		return ""
	}
	return page.Time(at)
}
