package view

import (
	"regexp"
	"strings"
	"testing"

	"github.com/weir/weir/internal/web/language"
)

func linked(text string) string {
	return string(Speaker{language.Builtin().Default}.showLinked(language.Text{"en": text}))
}

func TestOnlyLinksBecomeMarkup(t *testing.T) {
	const rest = `" target="_blank" rel="noopener">`
	for text, want := range map[string]string{
		`See [<b>](https://a.b/(c)?d&").`:   `See <a href="https://a.b/(c)?d&amp;&#34;` + rest + `&lt;b&gt;</a>.`,
		`[a](/privacy) <b>*c*</b>`:          `<a href="/privacy` + rest + `a</a> &lt;b&gt;*c*&lt;/b&gt;`,
		`[a](javascript:alert(1))`:          `[a](javascript:alert(1))`,
		`[a](//b.example) [c](/\d) [e] (f)`: `[a](//b.example) [c](/\d) [e] (f)`,
	} {
		if got := linked(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzLinks(f *testing.F) {
	f.Add(`[a"](https://b"><script>) [c](tel:1)`)
	tags := regexp.MustCompile(`<a href="(https?://|mailto:|tel:|/)[^"<>]*" target="_blank" rel="noopener">|</a>`)
	f.Fuzz(func(t *testing.T, text string) {
		if markup := linked(text); strings.ContainsAny(tags.ReplaceAllString(markup, ""), `<>"`) {
			t.Errorf("text became markup: %s", markup)
		}
	})
}
