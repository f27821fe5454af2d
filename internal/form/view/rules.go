package view

import (
	"encoding/hex"
	"strings"

	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/web/reply"
)

// ListsRoute is followed by a field's name, a language and a file, as in lists/commune/fr/3136.json.
// The file's name is the answer that the field depends on, in hexadecimal.
const ListsRoute = "lists"

// A condition is a field's When, for rules.js and for someone without scripts.
type condition struct {
	Field string
	In    string // a JSON list
	Text  string
}

// A dependency is what a page needs to fetch a choice's options.
type dependency struct {
	Parent string
	// Under is the parent's answer whose options are on the page.
	Under string
	// Folder has a file of options for each answer.
	Folder      string
	ChooseFirst string
	// Redraw is where a browser without scripts posts the page, to get it back with the options.
	Redraw string
}

func (p *Pages) condition(s Speaker, when *field.Condition) *condition {
	on := &p.Fields[when.Field]
	var answers []string
	for _, value := range when.In {
		answers = append(answers, s.showAnswer(on, value))
	}
	return &condition{
		Field: on.Name, In: strings.TrimSpace(string(reply.Encode(when.In))),
		Text: s.Say("only_when", "label", s.labelOf(on), "answers", strings.Join(answers, s.Say("comma"))),
	}
}

// showAnswer puts a canonical value into words.
func (s Speaker) showAnswer(f *field.Field, value string) string {
	switch {
	case f.Type == field.Checkbox && value == "true":
		return s.Say("yes")
	case f.Type == field.Checkbox:
		return s.Say("no")
	case f.Options != nil:
		return s.show(f.Options.Label(value, s.Language.Code))
	}
	return value
}

func listFolder(s Speaker, f *field.Field) string {
	return ListsRoute + "/" + f.Name + "/" + string(s.Language.Code) + "/"
}

// Lists returns the options of every choice that depends on another, by their routes. Each
// is a function, as a form may have thousands and a night may ask for few.
func (p *Pages) Lists() map[string]func() []byte {
	lists := map[string]func() []byte{}
	for i := range p.Fields {
		f := &p.Fields[i]
		if f.DependsOn == nil {
			continue
		}
		for _, parent := range p.Fields[*f.DependsOn].Options.List {
			for _, l := range p.Languages {
				route := listFolder(Speaker{l}, f) + hex.EncodeToString([]byte(parent.Value)) + ".json"
				lists[route] = func() []byte { return reply.Encode(choicesOf(Speaker{l}, f.Options.Under(parent.Value))) }
			}
		}
	}
	return lists
}
