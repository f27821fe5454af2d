package rules

import (
	"crypto/subtle"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/reply"
)

// A Matcher is a compiled Match.
type Matcher struct {
	strict    bool
	paths     []pathPattern
	methods   []string
	hosts     []string
	headers   []headerMatch
	preflight bool
}

type headerMatch struct{ name, value string }

// Loose returns a matcher for restricting requests. It accepts every spelling of
// a path that some server would: other case, repeated and trailing slashes, dot
// segments, percent-encoding, backslashes and ";" parameters.
func (m Match) Loose() (*Matcher, error) { return m.compile(false) }

// Strict returns a matcher for excusing requests. It accepts a path only as
// written, and never one that a server could resolve to somewhere else.
func (m Match) Strict() (*Matcher, error) { return m.compile(true) }

// IsZero reports whether the match chooses every request.
func (m Match) IsZero() bool {
	return len(m.Paths)+len(m.Methods)+len(m.Hosts)+len(m.Headers) == 0 && !m.Preflight
}

func (m Match) compile(strict bool) (*Matcher, error) {
	matcher := &Matcher{strict: strict, preflight: m.Preflight}
	for _, text := range m.Paths {
		pattern, err := compilePath(text, strict)
		if err != nil {
			return nil, err
		}
		matcher.paths = append(matcher.paths, pattern)
	}
	for _, method := range m.Methods {
		if method == "" || strings.Trim(strings.ToUpper(method), "ABCDEFGHIJKLMNOPQRSTUVWXYZ-_") != "" {
			return nil, fmt.Errorf("%q is not a method; list several like [GET, POST], or leave it out for all", method)
		}
		matcher.methods = append(matcher.methods, method)
		if strings.EqualFold(method, http.MethodGet) {
			matcher.methods = append(matcher.methods, http.MethodHead)
		}
	}
	for _, host := range m.Hosts {
		hasStrays := strings.ContainsAny(strings.TrimPrefix(host, "*."), "*/ ,")
		if host == "" || hasStrays || !httpguts.ValidHostHeader(host) {
			return nil, fmt.Errorf("%q is not a host; write it like api.example.org or *.example.org, in ASCII", host)
		}
		matcher.hosts = append(matcher.hosts, hostName(host))
	}
	for name, value := range m.Headers {
		if !httpguts.ValidHeaderFieldName(name) || value == "" {
			return nil, fmt.Errorf(`the header %q needs a valid name and a value, or "*" for any`, name)
		}
		matcher.headers = append(matcher.headers, headerMatch{http.CanonicalHeaderKey(name), value})
	}
	return matcher, nil
}

// Match reports whether the request is chosen.
func (m *Matcher) Match(r *stage.Request) bool {
	var path requestPath
	return m.matches(r, &path)
}

// matches lets many matchers share the work of reading the path.
func (m *Matcher) matches(r *stage.Request, path *requestPath) bool {
	return (len(m.paths) == 0 || m.matchesPath(r, path)) &&
		(len(m.hosts) == 0 || m.matchesHost(hostName(r.Host))) &&
		m.matchesRest(r)
}

// matchesRest looks at all but the path and the host.
func (m *Matcher) matchesRest(r *stage.Request) bool {
	isRequested := func(method string) bool { return strings.EqualFold(method, r.Method) }
	if len(m.methods) > 0 && !slices.ContainsFunc(m.methods, isRequested) {
		return false
	}
	for _, header := range m.headers {
		isWanted := func(value string) bool { return m.matchesValue(header.value, value) }
		if !slices.ContainsFunc(r.Header.Values(header.name), isWanted) {
			return false
		}
	}
	if m.preflight && m.strict {
		return reply.IsPreflight(r)
	}
	return !m.preflight || reply.ClaimsPreflight(r)
}

func (m *Matcher) matchesPath(r *stage.Request, path *requestPath) bool {
	for _, spelling := range path.readings(r.URL, m.strict) {
		for i := range m.paths {
			if m.paths[i].matches(spelling) {
				return true
			}
		}
	}
	return false
}

func (m *Matcher) matchesHost(host string) bool {
	return slices.ContainsFunc(m.hosts, func(pattern string) bool {
		return pattern == host || (strings.HasPrefix(pattern, "*") && strings.HasSuffix(host, pattern[1:]))
	})
}

func (m *Matcher) matchesValue(want, got string) bool {
	if want == "*" {
		return true
	}
	if m.strict { // the value may be a password
		return subtle.ConstantTimeCompare([]byte(want), []byte(got)) == 1
	}
	return strings.EqualFold(want, got)
}

func hostName(host string) string {
	if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
		host = host[:colon]
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}

func compileLoosely(matches []Match) (matchSet, error) {
	matchers := make([]*Matcher, len(matches))
	for i, match := range matches {
		matcher, err := match.Loose()
		if err != nil {
			return matchSet{}, err
		}
		matchers[i] = matcher
	}
	return newMatchSet(matchers), nil
}

func compileExemptions(matches []Match) (matchSet, error) {
	var list []*Matcher
	for _, match := range matches {
		if match.IsZero() {
			return matchSet{}, errEmptyExemption
		}
		matcher, err := match.Strict()
		if err != nil {
			return matchSet{}, err
		}
		list = append(list, matcher)
	}
	return newMatchSet(list), nil
}
