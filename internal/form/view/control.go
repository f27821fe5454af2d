package view

import (
	"cmp"
	"html/template"
	"strings"

	"github.com/weir/weir/internal/form/entry"
	"github.com/weir/weir/internal/form/field"
)

// longText is the max_length above which text gets several lines.
const longText = 200

var keyboards = map[field.Type]string{
	field.Digits: "numeric", field.Phone: "tel", field.Email: "email", field.Number: "decimal",
}

// A control is a field as a page shows it.
type control struct {
	Speaker
	*field.Field
	Label               string
	LinkedLabel, Hint   template.HTML
	Min, Max            string
	Typed, Value, Error string
	Keyboard            string
	Long                bool
	// MayBeBlank lifts the need for an answer without calling the field optional.
	MayBeBlank bool
	Choices    []choice
	Condition  *condition
	Dependency *dependency
}

// A choice is Choice in rules.js.
type choice struct {
	Value string `json:"value"`
	Label string `json:"label"`
}

func choicesOf(s Speaker, options *field.Options) []choice {
	choices := make([]choice, len(options.List))
	for i, option := range options.List {
		choices[i] = choice{option.Value, s.show(options.Label(option.Value, s.Language.Code))}
	}
	return choices
}

func (s Speaker) labelOf(f *field.Field) string {
	spelt := strings.ToUpper(f.Name[:1]) + strings.ReplaceAll(f.Name[1:], "_", " ")
	return cmp.Or(s.showUnlinked(f.Label), s.show(spelt))
}

// newControl offers these of the field's options, which may be nil.
func newControl(s Speaker, f *field.Field, options *field.Options) control {
	c := control{
		Speaker: s, Field: f, Label: s.labelOf(f), LinkedLabel: s.showLinked(f.Label), Hint: s.showLinked(f.Hint),
		Keyboard: keyboards[f.Type], Long: f.Type == field.Text && f.MaxLength > longText,
	}
	c.Min, c.Max = f.Range()
	// A phone's decimal keypad may have no minus sign.
	if f.Type == field.Number && strings.HasPrefix(f.Min, "-") {
		c.Keyboard = "text"
	}
	if options != nil {
		c.Choices = choicesOf(s, options)
	}
	return c
}

// control shows a field blank or, if there is an entry, as it was filled in.
// redraw is where the page can be posted, to come back as it is.
func (p *Pages) control(s Speaker, i int, e *entry.Entry, redraw string) control {
	f := &p.Fields[i]
	options := f.Options
	var depends *dependency
	if f.DependsOn != nil {
		parent := &p.Fields[*f.DependsOn]
		depends = &dependency{
			Parent: parent.Name, Folder: p.Address(listFolder(s, f)), Redraw: redraw + "#field-" + f.Name,
			ChooseFirst: s.Say("choose_first", "label", s.labelOf(parent)),
		}
		if e != nil {
			depends.Under = e.Values[*f.DependsOn]
		}
		options = options.Under(depends.Under)
	}
	c := newControl(s, f, options)
	c.Dependency = depends
	if f.When != nil {
		c.Condition = p.condition(s, f.When)
	}
	if e != nil {
		c.Typed = strings.ToValidUTF8(e.Typed[i], "")
		c.Value = e.Values[i]
		if e.Faults[i] != nil {
			c.Error = s.SayFault(*e.Faults[i])
		}
	}
	return c
}

// OptionTags is far quicker than a loop in the template.
func (c control) OptionTags() template.HTML {
	var tags strings.Builder
	for _, choice := range c.Choices {
		selected := ""
		if choice.Value == c.Value {
			selected = " selected"
		}
		value, label := template.HTMLEscapeString(choice.Value), template.HTMLEscapeString(choice.Label)
		tags.WriteString(`<option value="` + value + `"` + selected + ">" + label + "</option>")
	}
	return template.HTML(tags.String())
}
