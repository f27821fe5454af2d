package form

import (
	"cmp"
	"embed"
	"html/template"
	"strings"

	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/page"
	"github.com/weir/weir/internal/room"
)

var (
	//go:embed assets
	assets embed.FS
	//go:embed pages.html
	pagesSource string

	templates = template.Must(template.New("").Funcs(template.FuncMap{"unbroken": unbroken}).Parse(pagesSource))
	styles    = []string{"form/assets/form.css"}
	keyboards = map[field.Type]string{field.Digits: "numeric", field.Phone: "tel", field.Email: "email", field.Number: "decimal"}
)

// longText is the max_length above which text gets several lines.
const longText = 200

// Publish adds the files that a form's pages load to a site.
func Publish(site *page.Site) {
	challenge.Publish(site)
	room.Publish(site)
	site.Add("form", assets)
}

// A speaker gives templates the messages of one language.
type speaker struct{ language page.Language }

func (s speaker) Say(message string) string { return messages[message].In(s.language) }

// sayWith puts a value where a message has "{}".
func (s speaker) sayWith(message, value string) string {
	return strings.Replace(s.Say(message), "{}", value, 1)
}

func (s speaker) in(words field.Words) string { return words.In(string(s.language)) }

func (s speaker) query() string { return "?lang=" + string(s.language) }

type formView struct {
	speaker
	Title, Intro, Summary string
	Endpoint, LookUp      string
	Challenge, Verify     bool
	Times                 timesView
	Negotiate             bool // the script goes on to the page in the browser's language
	Controls              []control
	Receipt               receiptView
}

type control struct {
	speaker
	*field.Field
	Label, Hint         string
	Typed, Value, Error string
	Keyboard            string
	Long                bool
	Choices             []choice
}

type choice struct{ Value, Label string }

// OptionTags is far quicker than a loop in the template.
func (c control) OptionTags() template.HTML {
	var tags strings.Builder
	for _, choice := range c.Choices {
		selected := ""
		if choice.Value == c.Value {
			selected = " selected"
		}
		tags.WriteString(`<option value="` + template.HTMLEscapeString(choice.Value) + `"` + selected + ">" + template.HTMLEscapeString(choice.Label) + "</option>")
	}
	return template.HTML(tags.String())
}

type receiptView struct {
	speaker
	registry.Outcome
	Title, Status, Time, URL    string
	Reason                      string
	Refused, Drawn, Provisional bool
}

type lookupView struct {
	speaker
	Title, Action, Typed, Error string
}

func (d *Definition) title(s speaker) string { return cmp.Or(s.in(d.Title), s.Say("registration")) }

func (d *Definition) receiptPath(reference string) string {
	return receiptsPath + d.Name + "/" + reference
}

// formView describes the form: blank, or with an entry that was refused.
func (d *Definition) formView(s speaker, origin string, e *entry) formView {
	v := formView{
		speaker: s, Title: d.title(s), Intro: s.in(d.Intro), Challenge: d.Challenge || d.Verify != nil, Verify: d.Verify != nil,
		Endpoint: origin + d.Path + s.query(), LookUp: origin + d.receiptPath("") + s.query(),
		Receipt: receiptView{speaker: s, Title: d.title(s), Drawn: d.ByDraw}, Times: d.times(s),
	}
	for i := range d.Fields {
		c := newControl(s, &d.Fields[i])
		if e != nil {
			c.Typed, c.Value = strings.ToValidUTF8(e.typed[i], ""), e.values[i]
			if e.faults[i] != nil {
				c.Error = faultMessage(e.faults[i], s.language)
			}
		}
		v.Controls = append(v.Controls, c)
	}
	return v
}

func newControl(s speaker, f *field.Field) control {
	spelt := strings.ToUpper(f.Name[:1]) + strings.ReplaceAll(f.Name[1:], "_", " ")
	c := control{
		speaker: s, Field: f, Label: cmp.Or(s.in(f.Label), spelt), Hint: s.in(f.Hint),
		Keyboard: keyboards[f.Type], Long: f.Type == field.Text && f.MaxLength > longText,
	}
	// A phone's decimal keypad may have no minus sign.
	if f.Type == field.Number && strings.HasPrefix(f.Min, "-") {
		c.Keyboard = "text"
	}
	if f.Options != nil {
		for _, option := range f.Options.List {
			c.Choices = append(c.Choices, choice{option.Value, cmp.Or(s.in(option.Labels), option.Value)})
		}
	}
	return c
}

func document[View any](s speaker, name, title, path string, view View) page.Document {
	d := page.Document{
		Language: s.language, Title: title, Styles: styles, Body: page.Fragment(templates.Lookup(name), view),
		LanguageURL: languageURL(path, ""),
	}
	if name == "form" || name == "receipt" {
		d.Scripts = []string{"form/assets/" + name + ".js"}
	}
	return d
}

// Files returns the form as a static site, by relative path. origin is where
// Weir answers, and the only place that the pages send anything to.
func (d *Definition) Files(site *page.Site, origin string, fallback page.Language) (map[string][]byte, error) {
	Publish(site)
	files := site.Files()
	render := func(name string, language page.Language) (err error) {
		v := d.formView(speaker{language}, origin, nil)
		v.Negotiate = name == "index"
		exported := document(v.speaker, "form", v.Title, "", v)
		exported.Exported, exported.Origin = true, origin
		exported.LanguageURL = func(language page.Language) string { return string(language) + ".html" }
		files[name+".html"], err = site.Render(exported)
		return err
	}
	for _, language := range page.Languages {
		if err := render(string(language), language); err != nil {
			return nil, err
		}
	}
	return files, render("index", fallback)
}
