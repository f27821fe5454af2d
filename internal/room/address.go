package room

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/page"
)

// hasParameter is url.Values.Has without parsing the query, which each poll would pay for.
func hasParameter(r *stage.Request, name string) bool {
	for pair := range strings.SplitSeq(r.URL.RawQuery, "&") {
		if key, _, _ := strings.Cut(pair, "="); key == name {
			return true
		}
	}
	return false
}

func (room *Room) redirect(r *stage.Request, out *stage.Outcome, held Token, to string) {
	room.tokens.give(r, out, held)
	out.Header.Set("Cache-Control", "no-store")
	out.Header.Set("Location", to)
	out.Reply(http.StatusSeeOther, nil)
}

// returnAddress is where a browser goes when its turn comes: what it first asked
// for or, for a submission, the page that it was sent from.
func returnAddress(r *stage.Request, v *Visit) string {
	switch {
	case v.IsPoll:
		return page.LocalPath(r.URL.Query().Get("to"))
	case !v.IsSubmission:
		return page.LocalPath(target(r.URL))
	}
	from, err := url.Parse(r.Header.Get("Referer"))
	if err != nil || from.Host != r.Host {
		return "/"
	}
	return page.LocalPath(target(from))
}

// target is URL.RequestURI, which would decode %2F in a path that also holds a character such as |.
func target(u *url.URL) string {
	path := cmp.Or(u.RawPath, u.EscapedPath())
	if u.RawQuery == "" {
		return path
	}
	return path + "?" + u.RawQuery
}
