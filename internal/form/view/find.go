package view

import (
	"slices"

	"github.com/weir/weir/internal/form/entry"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/web/page"
)

// byCodeQuery follows a language's query to find a reference by a code instead of the proof.
const byCodeQuery = "&by=code"

// RedrawQuery follows a language's query to have a page sent back as it was filled in.
const RedrawQuery = "&send=page"

func modeQuery(byCode bool) string {
	if byCode {
		return byCodeQuery
	}
	return ""
}

// FindsByCode reports whether a reference can be found with a code instead of its proof.
func (p *Pages) FindsByCode() bool { return p.Verifies && p.Unique != registry.NoUnique }

// AsksToFind reports whether finding a reference asks for a field, and whether that may be left blank.
// A proof may be, as the row may be older than its field.
func (p *Pages) AsksToFind(i int, byCode bool) (asked, mayBeBlank bool) {
	switch {
	case i == p.Unique:
		return true, false
	case byCode:
		return i == p.PhoneField, false
	}
	return p.leadsTo(i, p.Proof), true
}

// Asks is the type of AsksToFind.
type Asks func(i int, byCode bool) (asked, mayBeBlank bool)

// leadsTo reports whether a field is one of these, or must be answered to see the options of one.
func (p *Pages) leadsTo(i int, fields []int) bool {
	return slices.ContainsFunc(fields, func(j int) bool {
		parent := p.Fields[j].DependsOn
		return j == i || (parent != nil && p.leadsTo(i, []int{*parent}))
	})
}

// proving is what a page that asks for a proof, or for a code, is for.
type proving struct {
	path               string
	asks               Asks
	byCode, offersCode bool
}

// provingData makes a form like the real one, which runs the same script. e may be nil.
func (p *Pages) provingData(s Speaker, way proving, e *entry.Entry, summary string) formData {
	data := formData{
		Speaker: s, Intro: s.sayMarkup("proof_intro"), Summary: summary, Verify: way.byCode,
		Receipt: p.receiptData(s, Receipt{}),
		Script: scriptSettings{
			Words: s.words(formScriptWords), Challenge: p.Challenge || way.byCode,
			Receipts: p.Address(""), Endpoint: way.path + s.Query() + modeQuery(way.byCode),
		},
	}
	otherWay := link{"other-way", s.Say("find_by_code"), way.path + s.Query() + modeQuery(!way.byCode)}
	if way.byCode {
		data.Intro = s.sayMarkup("code_intro")
		otherWay.Text = s.Say("find_by_proof")
	}
	if way.offersCode {
		data.Links = append(data.Links, otherWay)
	}
	// The usual texts say that nothing was registered, which would alarm someone who has.
	data.Script.Words["invalid"] = s.Say("correct")
	data.Script.Words["failed"] = s.Say("later")
	for i := range p.Fields {
		if asked, mayBeBlank := way.asks(i, way.byCode); asked {
			c := p.control(s, i, e, data.Script.Endpoint+RedrawQuery)
			c.MayBeBlank = mayBeBlank
			c.Condition = nil // the field that it reads may not be on this page
			data.Controls = append(data.Controls, c)
		}
	}
	return data
}

// FindPage finds a lost reference. e may be nil.
func (p *Pages) FindPage(s Speaker, byCode bool, e *entry.Entry, summary string) page.Document {
	path := p.Address(FindRoute)
	data := p.provingData(s, proving{path, p.AsksToFind, byCode, p.FindsByCode()}, e, summary)
	data.Title = s.Say("find")
	data.Submit = s.Say("find")
	data.Receipt.Another = link{Text: s.Say("find_another"), URL: data.Script.Endpoint}
	data.Links = append(data.Links, p.lookupLink(s))
	shown := document(s, "form", data.Title, path, data)
	shown.LanguageURL = languageURL(path, modeQuery(byCode))
	return shown
}

type lookupData struct {
	Speaker
	Title, Action, Typed, Error string
	Links                       []link
}

// LookupPage asks for a reference, to open its receipt.
func (p *Pages) LookupPage(s Speaker, typed, failure string) page.Document {
	data := lookupData{
		Speaker: s, Title: p.title(s), Action: p.Address(""), Typed: typed, Error: failure, Links: []link{p.findLink(s)},
	}
	return document(s, "lookup", s.Say("follow"), data.Action, data)
}
