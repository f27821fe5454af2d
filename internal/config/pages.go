package config

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/internal/web/language"
	"github.com/weir/weir/internal/web/page"
	"github.com/weir/weir/internal/yamlfile"
)

// Pages brands what visitors see.
type Pages struct {
	Source
	// Shown above every page: one text, or one for each language.
	Title language.Text `yaml:"title"`
	// An SVG, PNG, JPEG or WebP file, shown on the colour and as the icon. Every visitor downloads it, so keep it
	// small.
	Logo Path `yaml:"logo"`
	// The colour of the banner, buttons and progress bar. Text on it is black or white, whichever reads better.
	Color string `yaml:"color"`
	// A CSS file that follows Weir's own.
	Stylesheet Path `yaml:"stylesheet"`
	// An HTML file that replaces the layout.
	Template Path `yaml:"template"`
	// The language for browsers that ask for none of the site's. Default: `en`.
	Language language.Code `yaml:"language"`
	// A file of texts for each language that you change or add.
	Texts map[language.Code]Path `yaml:"texts"`
	// Whether the waiting page holds its style and script, and a form its style. With `false` they are separate
	// files. Default: `true`.
	Inline bool `yaml:"inline"`
}

// IsInline reports whether pages hold their own files.
func (p Pages) IsInline() bool { return p.Inline || !p.Has("inline") }

// Catalogue reads the operator's texts, and returns every language of the site.
func (p Pages) Catalogue() (*language.Catalogue, error) {
	files := map[language.Code]yamlfile.Document{}
	for _, code := range slices.Sorted(maps.Keys(p.Texts)) {
		file, err := yamlfile.Read(string(p.Texts[code]))
		if err != nil {
			return nil, p.Wrap("texts", err)
		}
		files[code] = file
	}
	catalogue, err := language.New(p.Language, files)
	if errors.Is(err, language.ErrUnknown) {
		return nil, p.Wrap("language", err)
	}
	return catalogue, err // any other error names its own file and line
}

// ReadSite reads the files that brand the pages.
func (f *File) ReadSite() (*page.Site, error) {
	p := f.Pages
	texts, textsErr := p.Catalogue()
	logo, logoErr := p.read("logo", p.Logo)
	stylesheet, stylesheetErr := p.readText("stylesheet", p.Stylesheet)
	template, templateErr := p.readText("template", p.Template)
	if err := cmp.Or(textsErr, logoErr, stylesheetErr, templateErr); err != nil {
		return nil, err
	}
	site, err := page.New(page.Brand{
		Title: p.Title, Color: p.Color, Logo: logo, LogoName: string(p.Logo),
		Stylesheet: stylesheet, Template: template, Texts: texts, NoInline: !p.IsInline(),
	})
	return site, f.Wrap("pages", err)
}

func (p Pages) read(setting string, path Path) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	content, err := os.ReadFile(string(path))
	return content, p.Wrap(setting, err)
}

func (p Pages) readText(setting string, path Path) (string, error) {
	content, err := p.read(setting, path)
	if err == nil && !utf8.Valid(content) {
		err = p.Errorf(setting, "the text is not UTF-8; save the file as UTF-8")
	}
	return strings.TrimPrefix(string(content), "\ufeff"), err
}
