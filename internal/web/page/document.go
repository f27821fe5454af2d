package page

import (
	"bytes"
	"errors"
	"fmt"
	"html/template"
	"strings"

	"github.com/weir/weir/internal/web/language"
)

// A Document is one page, less the layout.
type Document struct {
	Language language.Code
	Title    string
	Body     template.HTML
	// Script names the page's one module, or its bundle, among the site's files. Its first import
	// must be page/assets/once.js, and all its imports static, so that the watchdog can load it again.
	Script string
	// Styles are names of the site's files.
	Styles []string
	// Head is added to the page's head.
	Head template.HTML
	// LanguageURL returns this page's address in a language. Nil offers no choice.
	LanguageURL func(language.Code) string
	// Exported makes the files' addresses relative, as in Site.Files.
	Exported bool
	// Inline puts the stylesheet, the logo and the scripts inside a stencil, so that it costs one
	// request. The stencil is then compressed.
	Inline bool
	// Origin is Weir's origin, for a page that is served from another.
	Origin string
}

// A frame is what a layout sees.
type frame struct {
	Language              language.Code
	Dir, Title            string
	Logo                  template.URL
	Head, Body, Languages template.HTML
}

type link struct {
	Language *language.Language
	URL      string
	Current  bool
}

var languageLinks = template.Must(template.New("").Parse(`<nav aria-label="{{.Label}}">{{range .Links -}}
<a href="{{.URL}}" lang="{{.Language.Code}}" data-weir{{if .Current}} aria-current="true"{{end}}>{{.Language.Name}}</a>
{{- end}}</nav>`))

func (s *Site) setLayout(source string) error {
	layout, err := template.New("template").Parse(source)
	if err != nil {
		return err
	}
	s.layout = layout
	trial, err := s.Render(Document{Language: language.English, Head: "<!--head-->", Body: "<!--body-->"})
	if err != nil {
		return err
	}
	if !bytes.Contains(trial, []byte("<!--head-->")) || !bytes.Contains(trial, []byte("<!--body-->")) {
		return errors.New("the template must hold {{.Head}} in its head and {{.Body}} in its body")
	}
	return nil
}

// Render returns the whole page.
func (s *Site) Render(d Document) ([]byte, error) { return s.render(d, s.headOf(d)) }

func (s *Site) render(d Document, h head) ([]byte, error) {
	l := h.Language
	f := frame{
		Language: l.Code, Dir: l.Dir, Title: s.title.In(l.Code), Logo: h.Logo,
		Head: Fragment(headTemplate, h) + d.Head, Body: d.Body,
	}
	if d.LanguageURL != nil {
		choice := struct {
			Label string
			Links []link
		}{Label: l.Say("page.languages")}
		for _, other := range s.Texts.Languages {
			choice.Links = append(choice.Links, link{other, d.LanguageURL(other.Code), other == l})
		}
		f.Languages = Fragment(languageLinks, choice)
	}
	var out bytes.Buffer
	if err := s.layout.Execute(&out, f); err != nil {
		return nil, fmt.Errorf("render the page: %w", err)
	}
	return out.Bytes(), nil
}

// Fragment executes one of Weir's own templates, whose failure is a bug.
func Fragment[Data any](t *template.Template, data Data) template.HTML {
	var out strings.Builder
	if err := t.Execute(&out, data); err != nil {
		panic(err)
	}
	return template.HTML(out.String())
}
