package view

import (
	"slices"

	"github.com/weir/weir/internal/form/entry"
	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/web/page"
)

// These follow a reference and a slash.
const (
	AnswersRoute  = "answers"
	CorrectRoute  = "correct"
	WithdrawRoute = "withdraw"
	AcceptRoute   = "accept"
	DeclineRoute  = "decline"
)

// WholeQuery says that a correction holds every answer, so that one that is missing is blank, as an unticked box is.
const WholeQuery = "whole"

// An Own is a registration whose owner has proved that it is theirs.
type Own struct {
	Reference string
	// Access stands for that proof for a while.
	Access                  string
	Values                  []string
	MayCorrect, MayWithdraw bool
	Result                  registry.Result
	// NeedsCodeToLeave means that this Access is not enough to withdraw or decline.
	NeedsCodeToLeave bool
	// Verdict is the staff's, if they have overruled the checks.
	Verdict registry.Status
}

// introKey names the text that says what a correction does to the row's status.
func (own Own) introKey() string {
	switch own.Verdict {
	case registry.Accepted:
		return "own_intro_accepted"
	case registry.Rejected:
		return "own_intro_rejected"
	}
	return "own_intro"
}

// ownData is the part of a page that only an Own has.
type ownData struct {
	Own
	// Facts are the answers, if they cannot be corrected.
	Facts    []fact
	Withdraw string
	Place    *placeData
	// ByCode is where to prove the phone, if NeedsCodeToLeave.
	ByCode string
}

type fact struct {
	Label, Answer string
	LeftToRight   bool
}

// AsksToOpen is AsksToFind for opening one's own answers. The reference takes the place of the unique answer.
func (p *Pages) AsksToOpen(i int, byCode bool) (asked, mayBeBlank bool) {
	if byCode {
		return i == p.PhoneField, false
	}
	return p.leadsTo(i, p.OwnersProof()), true
}

func (p *Pages) ownAddress(reference, route string) string { return p.Address(reference + "/" + route) }

func (p *Pages) backLink(s Speaker, reference string) link {
	return link{"back", s.Say("own_back"), p.Address(reference) + s.Query()}
}

// ProofPage asks for the proof, or the code, that opens a reference's answers. e may be nil.
func (p *Pages) ProofPage(s Speaker, reference string, byCode bool, e *entry.Entry, summary string) page.Document {
	path := p.ownAddress(reference, AnswersRoute)
	data := p.provingData(s, proving{path, p.AsksToOpen, byCode, p.Verifies}, e, summary)
	data.Title = s.Say("own")
	data.Reference = reference
	data.Submit = s.Say("own_open")
	data.Links = append(data.Links, p.backLink(s, reference))
	return ownDocument(data, path, modeQuery(byCode))
}

// OwnPage shows a person's answers, and lets them correct and withdraw. e holds their changes so far, or is nil.
func (p *Pages) OwnPage(s Speaker, own Own, e *entry.Entry, summary string) page.Document {
	path := p.ownAddress(own.Reference, AnswersRoute)
	data := formData{
		Speaker: s, Title: s.Say("own"), Reference: own.Reference, Intro: s.sayMarkup("own_fixed"), Summary: summary,
		Submit: s.Say("own_save"), Verify: p.Verifies && own.MayCorrect, Receipt: p.receiptData(s, Receipt{}),
		Own:   &ownData{Own: own, Withdraw: p.ownAddress(own.Reference, WithdrawRoute) + s.Query()},
		Links: []link{p.backLink(s, own.Reference)},
		Script: scriptSettings{
			Words: s.words(formScriptWords), Receipts: p.Address(""),
			Endpoint: p.ownAddress(own.Reference, CorrectRoute) + s.Query() + "&" + WholeQuery,
		},
	}
	if own.NeedsCodeToLeave {
		data.Own.ByCode = path + s.Query() + byCodeQuery
	}
	data.Own.Place = p.placeData(s, own, data.Own.ByCode)
	data.Script.Words["invalid"] = s.Say("own_invalid")
	data.Script.Words["failed"] = s.Say("own_failed")
	if own.MayCorrect {
		data.Intro = s.sayMarkup(own.introKey())
		data.Controls = p.ownControls(s, own, e, path+s.Query()+RedrawQuery)
		data.Languages = p.languageButtons(path, RedrawQuery)
	} else {
		data.Own.Facts = p.facts(s, own.Values)
	}
	return ownDocument(data, path, "")
}

func (p *Pages) ownControls(s Speaker, own Own, e *entry.Entry, redraw string) (controls []control) {
	if e == nil {
		e = entry.Of(&p.Form, own.Values)
	}
	for i := range p.Fields {
		c := p.control(s, i, e, redraw)
		// An option that has been taken off the list stays the answer of whoever chose it.
		isOffered := slices.ContainsFunc(c.Choices, func(offered choice) bool { return offered.Value == c.Typed })
		parentChanged := c.DependsOnAny(func(j int) bool { return e.Values[j] != own.Values[j] })
		if c.Options != nil && c.Typed != "" && c.Typed == own.Values[i] && !isOffered && !parentChanged {
			c.Value = c.Typed
			c.Choices = append(c.Choices, choice{c.Value, s.showAnswer(c.Field, c.Value)})
		}
		controls = append(controls, c)
	}
	return controls
}

func (p *Pages) facts(s Speaker, values []string) (facts []fact) {
	for i, value := range values {
		f := &p.Fields[i]
		if value != "" {
			inWords := f.Type == field.Text || f.Type == field.Choice || f.Type == field.Checkbox
			facts = append(facts, fact{s.labelOf(f), s.showAnswer(f, value), !inWords})
		}
	}
	return facts
}

func ownDocument(data formData, path, mode string) page.Document {
	data.Script.Answers = path
	shown := document(data.Speaker, "form", data.Title, path, data)
	shown.Script = scriptOf("correction")
	shown.LanguageURL = languageURL(path, mode)
	return shown
}
