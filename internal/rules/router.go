package rules

import (
	"net/url"
	"strings"

	"github.com/weir/weir/internal/stage"
)

// A Router finds the first of many matches that chooses a request. A path is read as written, segment
// by segment, so that the prefix that chose a route is the one that can be stripped.
type Router struct{ set matchSet }

// NewRouter compiles the matches. A zero one chooses every request.
func NewRouter(matches []Match) (*Router, error) {
	var matchers []*Matcher
	for _, match := range matches {
		matcher, err := match.Strict()
		if err != nil {
			return nil, err
		}
		matchers = append(matchers, matcher)
	}
	return &Router{newMatchSet(matchers)}, nil
}

// First returns the index of the first match, or -1.
func (router *Router) First(r *stage.Request) int {
	if len(router.set.matchers) == 0 {
		return -1
	}
	target := r.URL
	if target.RawPath != "" || !isPlainPath(target.Path) {
		masked := *r
		masked.URL = &url.URL{Path: maskAmbiguity(target)}
		r = &masked
	}
	var path requestPath
	var buffer [minIndexed]int
	found := router.set.matching(r, &path, buffer[:])
	if len(found) == 0 {
		return -1
	}
	return found[0]
}

// A pattern cannot name a star, so only a wildcard matches what is masked.
var masks = strings.NewReplacer("/", "*", `\`, "*", ";", "*", "%", "*")

// maskAmbiguity returns a plain path with as many segments as were written.
func maskAmbiguity(target *url.URL) string {
	written := target.RawPath
	if written == "" {
		written = target.EscapedPath()
	}
	segments := strings.Split(strings.TrimPrefix(written, "/"), "/")
	for i, segment := range segments {
		decoded, _ := url.PathUnescape(segment) // the whole path has been decoded once already
		isLast := i == len(segments)-1
		if (decoded == "" && !isLast) || decoded == "." || strings.HasPrefix(decoded, "..") {
			decoded = "*"
		}
		segments[i] = masks.Replace(decoded)
	}
	return "/" + strings.Join(segments, "/")
}
