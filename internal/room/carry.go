package room

import (
	"strings"

	"github.com/weir/weir/internal/room/line"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/reply"
)

const (
	// TicketHeader carries a token where cookies cannot, in both directions.
	TicketHeader = "Weir-Ticket"
	// CookiePrefix and a room's name make the name of its cookie.
	CookiePrefix = "weir_room_"
	// returnCookiePrefix names a copy of a pass that browsers also send when another site
	// posts to this one. It cannot be the only cookie: it needs HTTPS, Chrome 51 to 66
	// reject SameSite=None, and Safari 12 reads it as Strict.
	returnCookiePrefix = "weir_return_"

	// Cookies last 30 days, since a long line can take several.
	cookieAttributes = "; Path=/; Max-Age=2592000; HttpOnly"
	// maxTried bounds the signatures that one request can have checked.
	maxTried = 8
)

// newest picks among the request's tokens. A stale copy, which a browser can
// keep beside a fresh one, must not cost its holder their place.
func (ts *tokens) newest(r *stage.Request, l *line.Line) Token {
	return ts.newestOf(r, l, func(t Token) bool { return !t.isInvitation() || !l.ShutsOut(t.Number, t.holder()) })
}

// newestOf is newest among the tokens that pass a test.
func (ts *tokens) newestOf(r *stage.Request, l *line.Line, counts func(Token) bool) Token {
	var best Token
	var last string
	tried := 0
	try := func(text string) {
		if tried == maxTried || text == last {
			return
		}
		tried++
		last = text
		t := ts.read(strings.Trim(text, ` "`), r.Now())
		if t.kind != none && counts(t) && (best.kind == none || t.supersedes(best, l.Status().Line)) {
			best = t
		}
	}
	for _, list := range r.Header.Values(TicketHeader) {
		for text := range strings.SplitSeq(list, ",") {
			try(text)
		}
	}
	// Request.Cookies would allocate for each of the site's own cookies.
	for _, list := range r.Header.Values("Cookie") {
		for pair := range strings.SplitSeq(list, ";") {
			name, text, _ := strings.Cut(strings.TrimSpace(pair), "=")
			if name == ts.cookie || (name == ts.returnCookie && !isEmbeddedElsewhere(r)) {
				try(text)
			}
		}
	}
	return best
}

// give hands over a token, if the visitor has no copy of it yet.
func (ts *tokens) give(r *stage.Request, out *stage.Outcome, t Token) {
	if t.kind == none || !t.unsigned {
		return
	}
	text := ts.sign(t)
	if !ts.mayBeWithheld(r) {
		secure := ""
		if r.IsTLS || r.Header.Get("X-Forwarded-Proto") == "https" {
			secure = "; Secure"
		}
		out.Header.Add("Set-Cookie", ts.cookie+"="+text+cookieAttributes+"; SameSite=Lax"+secure)
	}
	if t.kind != ticket && !isEmbeddedElsewhere(r) {
		out.Header.Add("Set-Cookie", ts.returnCookie+"="+text+cookieAttributes+"; SameSite=None; Secure")
	}
	if !reply.AcceptsHTML(r) {
		out.Header.Set(TicketHeader, text)
	}
}

// mayBeWithheld reports whether the browser may have a cookie that it did not send. It
// would still store the reply's cookie in its place.
func (ts *tokens) mayBeWithheld(r *stage.Request) bool {
	if !isBrowserSubmission(r) || r.Unsealed || !isFromAnotherOrigin(r.HTTP) {
		return false
	}
	return len(r.CookiesNamed(ts.cookie)) == 0
}

// isEmbeddedElsewhere reports whether another site's page asked for an image or the like.
// Such a request must not spend or replace its reader's pass.
func isEmbeddedElsewhere(r *stage.Request) bool {
	return r.Header.Get("Sec-Fetch-Site") == "cross-site" && r.Header.Get("Sec-Fetch-Mode") != "navigate"
}
