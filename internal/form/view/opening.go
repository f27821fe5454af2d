package view

import (
	"html/template"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/form/schedule"
	"github.com/weir/weir/internal/web/language"
	"github.com/weir/weir/internal/web/page"
)

// GroupQuery is a visitor's word on which group they are in. It only decides
// which page they see: a submission is judged by its answers.
const GroupQuery = "group"

// A Notice is why a visitor is not shown the form.
type Notice struct {
	Closed bool
	// Opens is the visitor's time, if it is known and still to come.
	Opens time.Time
	// AskGroup offers a choice of group.
	AskGroup bool
}

type openingData struct {
	Speaker
	Title, Path string
	Message     template.HTML
	Times       timesData
	Links       []link
	// Ask is the question that sorts a visitor into a group, if there is one.
	Ask *control
}

// OpeningPage stands in for the form outside a visitor's time.
func (p *Pages) OpeningPage(s Speaker, notice Notice, typedGroup string) page.Document {
	data := openingData{
		Speaker: s, Title: p.title(s), Path: p.Path, Times: p.times(s), Links: []link{p.lookupLink(s), p.findLink(s)},
	}
	switch {
	case notice.Closed:
		data.Message = s.sayMarkup("closed")
		data.Times.ByDraw = false // "there is no hurry" would mock someone who is too late
	case !notice.Opens.IsZero():
		data.Message = s.sayTimeElement("not_yet", notice.Opens)
	}
	if notice.AskGroup {
		data.Ask = groupControl(s, p.Schedule.By, typedGroup)
	}
	shown := document(s, "opening", data.Title, p.Path, data)
	if group, known := p.readGroup(typedGroup); known {
		shown.LanguageURL = groupURL(p.Path, group)
	}
	return shown
}

func (p *Pages) readGroup(typed string) (group string, known bool) {
	if p.Schedule.By == nil {
		return "", false
	}
	return schedule.ReadGroup(p.Schedule.By, typed)
}

// groupField returns the index of the field whose answer is the visitor's group, or -1.
func (p *Pages) groupField() int {
	if by := p.Schedule.By; by != nil && by.Type == field.Choice {
		return p.Index(by.Name)
	}
	return -1
}

func groupURL(path, group string) func(language.Code) string {
	return languageURL(path, "&"+GroupQuery+"="+url.QueryEscape(group))
}

// groupControl asks for no more than the group, as the answer goes in a URL.
func groupControl(s Speaker, by *field.Field, chosen string) *control {
	c := newControl(s, by, by.Options)
	c.Value = chosen
	if by.Type == field.Digits {
		c.Label = s.Say("last_digit", "label", c.Label)
		for _, digit := range schedule.Groups(by) {
			c.Choices = append(c.Choices, choice{digit, digit})
		}
	}
	return &c
}

// timesData is what a page says of when to register, and of how little hurry there is.
type timesData struct {
	Speaker
	ByDraw        bool
	Opens, Closes template.HTML
	SortedBy      string
	Slots         []slotData
}

type slotData struct {
	When   template.HTML
	Groups string
}

func (p *Pages) times(s Speaker) timesData {
	data := timesData{
		Speaker: s, ByDraw: p.ByDraw, Opens: timeElement(p.Schedule.Opens), Closes: timeElement(p.Schedule.Closes),
	}
	by := p.Schedule.By
	if by == nil {
		return data
	}
	data.SortedBy = groupControl(s, by, "").Label
	for _, slot := range p.Schedule.Slots {
		when := s.sayTimeElement("from", slot.Opens)
		if !slot.Closes.Equal(p.Schedule.Closes) {
			when += " " + s.sayTimeElement("until", slot.Closes)
		}
		groups := slices.Clone(slot.Groups)
		if by.Options != nil {
			for i, group := range groups {
				groups[i] = s.show(by.Options.Label(group, s.Language.Code))
			}
		}
		data.Slots = append(data.Slots, slotData{when, strings.Join(groups, s.Say("comma"))})
	}
	return data
}
