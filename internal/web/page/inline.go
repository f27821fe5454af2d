package page

import (
	"encoding/base64"
	"html/template"
	"regexp"
	"slices"
	"strings"
)

// Larger files are better fetched once than sent in every page.
const (
	maxInlineLogo  = 8 << 10
	maxInlineStyle = 32 << 10
)

// InlineFiles is for a Weir that only advises another proxy. That proxy relays its refusals,
// but not requests for its files, nor any request's body. So each page holds its own
// style and logo, loads no script and keeps no form. Call it before serving.
func (s *Site) InlineFiles() { s.advises = true }

// moveInside replaces the addresses of a page's files with their content.
func (s *Site) moveInside(h *head, d Document) {
	s.moveLookInside(h, d)
	if d.Script != "" {
		h.Script = ""
		h.script = s.bundleForPage(d.Script)
	}
}

// moveLookInside does so for the files that a browser needs to draw the page.
func (s *Site) moveLookInside(h *head, d Document) {
	style := slices.Clone(s.file(stylesheetName).body)
	for _, name := range d.Styles {
		style = append(style, s.file(name).body...)
	}
	if s.advises || isWorthInlining(style) {
		h.Styles = nil
		h.style = styleEscaper.Replace(string(style))
	}
	if logo := s.file(s.logo); logo != nil && len(logo.body) <= maxInlineLogo {
		h.Logo = template.URL("data:" + logo.contentType + ";base64," + base64.StdEncoding.EncodeToString(logo.body))
	} else if s.advises {
		h.Logo = ""
	}
}

var fetchingRule = regexp.MustCompile(`(?i)url\(|image-set\(|@import`)

// isWorthInlining is false for a stylesheet that names other files, since a relative address
// would lead elsewhere from inside a page.
func isWorthInlining(style []byte) bool {
	return len(style) <= maxInlineStyle && !fetchingRule.Match(style)
}

// styleEscaper keeps a stylesheet within its element. It also changes what a browser's HTML parser
// would change, which happens before the browser compares the hash.
var styleEscaper = strings.NewReplacer("</", `<\/`, "\r\n", "\n", "\r", "\n", "\x00", "\ufffd")
