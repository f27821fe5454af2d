package view

import (
	"cmp"
	"embed"
	"html/template"

	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/form/schedule"
	"github.com/weir/weir/internal/web/language"
	"github.com/weir/weir/internal/web/page"
)

// RoutesPath is followed by a form's name, and then by a reference or one of the routes below.
const RoutesPath = "/_weir/forms/"

// The routes that pages link to.
const (
	FindRoute  = "find"
	CheckRoute = "check"
	PageRoute  = "page"
)

var (
	//go:embed templates
	templateFiles embed.FS

	templates = template.Must(template.ParseFS(templateFiles, "templates/*.html"))
	styles    = []string{"form/assets/form.css"}
	// Scripts are the pages' modules, by the name of the page. Each is sent as a bundle.
	Scripts = map[string]string{
		"form":         "form/assets/form.js",
		"correction":   "form/assets/own.js",
		"receipt-page": "form/assets/receipt-page.js",
		"opening":      "form/assets/opening-page.js",
	}
)

// Pages makes the pages of one form.
type Pages struct {
	registry.Form
	Path         string
	Title, Intro language.Text
	Challenge    bool
	Schedule     schedule.Schedule
	// PhoneField is the index of the field that codes are sent to, if the form Verifies.
	PhoneField int
	Languages  []*language.Language
	// Origin is where Weir answers, for pages that are served from elsewhere.
	Origin string
}

// scriptSettings is Settings in dom.js.
type scriptSettings struct {
	Words     map[string]string `json:"words"`
	Receipts  string            `json:"receipts"`
	Endpoint  string            `json:"endpoint,omitempty"`
	Check     string            `json:"check,omitempty"`
	Source    string            `json:"source,omitempty"`
	Answers   string            `json:"answers,omitempty"`
	Challenge bool              `json:"challenge,omitempty"`
	Exported  bool              `json:"exported,omitempty"`
	Negotiate []language.Code   `json:"negotiate,omitempty"`
	Stagger   string            `json:"stagger,omitempty"`
	Receipt   *Receipt          `json:"receipt,omitempty"`
}

// The texts that scripts say.
var (
	receiptScriptWords = []string{
		"offline", "unreachable", "overloaded", "limited", "failed", "try_again_in", "come_back_on", "resend_in",
	}
	formScriptWords = append([]string{
		"sending", "will_retry", "next_try", "edited", "waiting", "held", "position", "estimate", "room_opens",
		"time_left", "not_yet", "closed", "invalid", "fault.code_required", "code_awaited", "loading_list", "list_failed",
	}, receiptScriptWords...)
)

type link struct{ ID, Text, URL string }

// Address returns that of a reference's receipt, or of a route.
func (p *Pages) Address(route string) string { return p.Origin + RoutesPath + p.Name + "/" + route }

func (p *Pages) title(s Speaker) string {
	return cmp.Or(s.showText(p.Title), s.Say("registration"))
}

func (p *Pages) lookupLink(s Speaker) link {
	return link{"look-up", s.Say("follow"), p.Address("") + s.Query()}
}

func (p *Pages) findLink(s Speaker) link {
	return link{"find", s.Say("lost_reference"), p.Address(FindRoute) + s.Query()}
}

func document[Data any](s Speaker, name, title, path string, data Data) page.Document {
	return page.Document{
		Language: s.Language.Code, Title: title, Styles: styles, Script: scriptOf(name),
		Body: page.Fragment(templates.Lookup(name), data), LanguageURL: languageURL(path, ""),
	}
}

// scriptOf is empty for a page that has no script.
func scriptOf(name string) string {
	module, found := Scripts[name]
	if !found {
		return ""
	}
	return page.BundleOf(module)
}

func languageURL(path, restOfQuery string) func(language.Code) string {
	return func(code language.Code) string { return path + "?lang=" + string(code) + restOfQuery }
}
