package view

import (
	"html/template"
	"slices"

	"github.com/weir/weir/internal/form/entry"
	"github.com/weir/weir/internal/web/language"
	"github.com/weir/weir/internal/web/page"
)

// formData is for a page that takes answers: the form, one that asks for a proof, or a correction.
type formData struct {
	Speaker
	Title, Summary, Submit string
	Intro                  template.HTML
	// Reference is that of the registration that the page is about, and Own is set once that is open.
	Reference               string
	Own                     *ownData
	Verify, MayConfirmLater bool
	Times                   timesData
	Ask                     *control // a static page's question about the visitor's group
	Controls                []control
	Languages               []languageButton
	Links                   []link
	Receipt                 receiptData
	Script                  scriptSettings
}

// A languageButton changes the language of a page without scripts, and keeps its answers.
type languageButton struct {
	Language *language.Language
	URL      string
}

func (p *Pages) formData(s Speaker, e *entry.Entry) formData {
	data := formData{
		Speaker: s, Title: p.title(s), Intro: s.showLinked(p.Intro), Submit: s.Say("submit"),
		Verify: p.Verifies, MayConfirmLater: true, Times: p.times(s),
		Links:   []link{p.lookupLink(s), p.findLink(s)},
		Receipt: p.receiptData(s, Receipt{}),
		Script: scriptSettings{
			Words: s.words(formScriptWords), Challenge: p.Challenge || p.Verifies,
			Receipts: p.Address(""), Endpoint: p.Origin + p.Path + s.Query(),
			Check: p.Address(CheckRoute), Source: p.Address(PageRoute),
		},
	}
	for i := range p.Fields {
		data.Controls = append(data.Controls, p.control(s, i, e, p.Address(PageRoute)+s.Query()))
	}
	if !data.Script.Challenge {
		data.Languages = p.languageButtons(p.Address(PageRoute), "")
	}
	return data
}

func (p *Pages) languageButtons(path, restOfQuery string) (buttons []languageButton) {
	for _, other := range p.Languages {
		buttons = append(buttons, languageButton{other, languageURL(path, restOfQuery)(other.Code)})
	}
	return buttons
}

// HasLists reports whether the page has a button that fetches options, for a browser without scripts.
func (d formData) HasLists() bool {
	return slices.ContainsFunc(d.Controls, func(c control) bool { return c.Dependency != nil })
}

// FormPage is the form: blank if e is nil, or else as it was filled in, under a summary of what went wrong.
func (p *Pages) FormPage(s Speaker, e *entry.Entry, summary string) page.Document {
	data := p.formData(s, e)
	data.Summary = summary
	return p.formDocument(data, "-") // no group has this name, but it says that the visitor was asked for theirs
}

// FormPageFor is the form with a visitor's group already chosen. It reports false if no field holds that group.
func (p *Pages) FormPageFor(s Speaker, typedGroup string) (page.Document, bool) {
	group, known := p.readGroup(typedGroup)
	if !known || p.groupField() < 0 {
		return page.Document{}, false
	}
	values := make([]string, len(p.Fields))
	values[p.groupField()] = group
	return p.formDocument(p.formData(s, entry.Of(&p.Form, values)), group), true
}

func (p *Pages) formDocument(data formData, group string) page.Document {
	shown := document(data.Speaker, "form", data.Title, p.Path, data)
	if p.Schedule.By != nil {
		shown.LanguageURL = groupURL(p.Path, group)
	}
	return shown
}

// StaticPage is the form as a file beside one for each other language. An index goes on to the browser's own.
func (p *Pages) StaticPage(s Speaker, isIndex bool) page.Document {
	data := p.formData(s, nil)
	data.Script.Exported = true
	data.Script.Source = ""
	for _, c := range data.Controls {
		if c.Dependency != nil {
			c.Dependency.Folder = listFolder(s, c.Field)
		}
	}
	if isIndex {
		for _, offered := range p.Languages {
			data.Script.Negotiate = append(data.Script.Negotiate, offered.Code)
		}
	}
	if by := p.Schedule.By; by != nil {
		data.Ask = groupControl(s, by, "")
	}
	if i := p.groupField(); i >= 0 {
		data.Script.Stagger = p.Fields[i].Name
	}
	shown := document(s, "form", data.Title, "", data)
	shown.Exported = true
	shown.Origin = p.Origin
	shown.LanguageURL = func(code language.Code) string { return string(code) + ".html" }
	return shown
}
