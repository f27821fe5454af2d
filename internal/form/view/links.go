package view

import (
	"html/template"
	"regexp"
	"strings"

	"github.com/weir/weir/internal/web/language"
)

// markedLink matches [text](address). An address of any other kind, such as javascript:, stays text.
var markedLink = regexp.MustCompile(
	`\[([^\[\]]+)\]\(((?:https?://|mailto:|tel:|/[^\s()/\\])(?:[^\s()]|\([^\s()]*\))*)\)`)

// showLinked is showText as markup, in which links are the only elements.
// They open in a new tab, as leaving the page would lose its answers.
func (s Speaker) showLinked(text language.Text) template.HTML {
	source := text.In(s.Language.Code)
	var markup strings.Builder
	end := 0
	for _, at := range markedLink.FindAllStringSubmatchIndex(source, -1) {
		markup.WriteString(template.HTMLEscapeString(s.show(source[end:at[0]])))
		words := template.HTMLEscapeString(s.show(source[at[2]:at[3]]))
		address := template.HTMLEscapeString(source[at[4]:at[5]])
		markup.WriteString(`<a href="` + address + `" target="_blank" rel="noopener">` + words + "</a>")
		end = at[1]
	}
	markup.WriteString(template.HTMLEscapeString(s.show(source[end:])))
	return template.HTML(markup.String())
}

// showUnlinked is showText with only the text of each link.
func (s Speaker) showUnlinked(text language.Text) string {
	return s.show(markedLink.ReplaceAllString(text.In(s.Language.Code), "$1"))
}
