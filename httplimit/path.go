package httplimit

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"
)

var errEmptyExemption = errors.New("an empty exemption would excuse every request; give it a path, method, host or header")

// requestPath holds the readings that servers give one path, in lower case.
type requestPath struct {
	spellings [4]string
	count     int
	// unambiguous means that all servers agree on the path, apart from its case.
	unambiguous bool
}

var pathParameters = regexp.MustCompile(`;[^/]*`)

func (p *requestPath) read(u *url.URL) {
	if p.unambiguous = isPlainPath(u.Path) && u.RawPath == ""; p.unambiguous {
		p.spellings[0], p.count = trimSlash(strings.ToLower(u.Path)), 1
		return
	}
	// Servers differ on whether "..", ";" and "%2F" mean anything, so a path must
	// not leave a rule under any of the readings.
	decoded := u.Path
	if twice, err := url.PathUnescape(decoded); err == nil {
		decoded = twice
	}
	literal := fold(decoded)
	slashesKept, _ := url.PathUnescape(strings.ReplaceAll(strings.ToLower(u.EscapedPath()), "%2f", "%252f"))
	p.spellings, p.count = [4]string{path.Clean(literal), literal, fold(slashesKept), fold(path.Clean(u.Path))}, 4
}

// fold removes every difference but dot segments.
func fold(text string) string {
	text = pathParameters.ReplaceAllString(strings.ToLower(text), "")
	return "/" + strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == '/' || r == '\\' }), "/")
}

func isPlainPath(text string) bool {
	if text == "" || text[0] != '/' {
		return false
	}
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '%', ';', '\\':
			return false
		case '/':
			if text[i-1] == '/' {
				return false
			}
		case '.':
			if text[i-1] == '/' && (i+1 == len(text) || text[i+1] == '/' || text[i+1] == '.') {
				return false
			}
		}
	}
	return true
}

func trimSlash(text string) string {
	if len(text) > 1 {
		return strings.TrimSuffix(text, "/")
	}
	return text
}

type pathPattern struct {
	// literal is the pattern up to its first wildcard.
	literal string
	kind    patternKind
	rest    *regexp.Regexp
}

type patternKind uint8

const (
	exactPath patternKind = iota
	subtree
	wildcards
)

var namedSegment = regexp.MustCompile(`\{[^/{}]*\}`)

func compilePath(text string, strict bool) (pathPattern, error) {
	if text == "*" {
		text = "/*"
	}
	decoded, err := url.PathUnescape(text)
	switch {
	case !strings.HasPrefix(text, "/"):
		return pathPattern{}, fmt.Errorf(`the path %q must start with "/"`, text)
	case strings.ContainsAny(text, "?#^") || strings.Contains(text, ".*") || strings.Contains(text, "/:"):
		return pathPattern{}, fmt.Errorf(`the path %q can use "*" and "{name}", but not a query, ":name" or a regular expression`, text)
	case err != nil || !isPlainPath(decoded):
		return pathPattern{}, fmt.Errorf(`the path %q must be plain: no "//", "..", ";", "\" or stray "%%"`, text)
	}
	if text = strings.ReplaceAll(decoded, "**", "*"); strings.Contains(strings.TrimSuffix(decoded, "**"), "**") {
		return pathPattern{}, fmt.Errorf(`the path %q can span several segments only at its end`, decoded)
	}
	if !strict {
		text = trimSlash(strings.ToLower(text))
	}
	first := strings.IndexAny(text, "*{")
	if first < 0 {
		return pathPattern{literal: text}, nil
	}
	body, isSubtree := strings.CutSuffix(text, "/*")
	if isSubtree && first > len(body) {
		return pathPattern{literal: body, kind: subtree}, nil
	}
	tail := ""
	if isSubtree {
		tail = "(/.*)?"
	} else if prefix, open := strings.CutSuffix(body, "*"); open {
		body, tail = prefix, ".*"
	}
	expression := strings.ReplaceAll(regexp.QuoteMeta(namedSegment.ReplaceAllString(body[first:], "*")), `\*`, "[^/]*")
	rest, err := regexp.Compile("(?s)^" + expression + tail + "$")
	return pathPattern{literal: text[:first], kind: wildcards, rest: rest}, err
}

func (p *pathPattern) matches(text string) bool {
	rest, ok := strings.CutPrefix(text, p.literal)
	switch {
	case !ok:
		return false
	case p.kind == wildcards:
		return p.rest.MatchString(rest)
	default:
		return rest == "" || (p.kind == subtree && rest[0] == '/')
	}
}
