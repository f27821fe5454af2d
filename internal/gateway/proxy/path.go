package proxy

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// sentPath returns the path as the client wrote it. URL.EscapedPath would encode it afresh if it held a
// raw "|" or the like, and so turn "%2F" into a slash.
//
// Spaces, "#" and bytes beyond ASCII are still escaped. Some servers end a path at one of those,
// and would serve a shorter path than the rules have matched.
func sentPath(u *url.URL) string {
	if u.RawPath == "" {
		return cmp.Or(u.EscapedPath(), "/")
	}
	var path strings.Builder
	path.Grow(len(u.RawPath))
	for i := range len(u.RawPath) {
		if c := u.RawPath[i]; c <= ' ' || c == '#' || c > '~' {
			path.WriteString(url.PathEscape(u.RawPath[i : i+1]))
		} else {
			path.WriteByte(c)
		}
	}
	return path.String()
}

// withoutPrefix counts segments, since the path may spell the prefix with escapes.
func withoutPrefix(escapedPath, prefix string) string {
	if prefix == "" {
		return escapedPath
	}
	rest := escapedPath[1:]
	for range strings.Count(prefix, "/") {
		_, rest, _ = strings.Cut(rest, "/")
	}
	return "/" + rest
}

// mostDecodings is how often the servers behind Weir might decode a path, between them.
const mostDecodings = 3

var (
	percentEscape = regexp.MustCompile(`%[[:xdigit:]]{2}`)
	// parentSegment matches ".." between any separators. Servlet containers drop what follows a ";",
	// Windows drops trailing dots and spaces, and the rest end a path that has been decoded too early.
	parentSegment = regexp.MustCompile(`^\.\.[.\s]*($|[;?#\x00])`)
	// namedSegment matches what every server takes for a step down.
	namedSegment = regexp.MustCompile(`^[.\s]*[^.\s;?#\x00/\\]`)
)

// climbsAboveRoot reports whether any server might resolve an escaped path to something outside the base path that
// is put before it. Servers differ, so a step up counts if any would take it, and a step down only if all would.
func climbsAboveRoot(escapedPath string) bool {
	if !mayHaveDots(escapedPath) {
		return false
	}
	depth := 0
	for segment := range strings.SplitSeq(escapedPath, "/") {
		depth += stepOf(segment)
		if depth < 0 {
			return true
		}
	}
	return false
}

// StepsUp reports whether any server might find a ".." in the path.
func StepsUp(u *url.URL) bool {
	escapedPath := sentPath(u)
	isStepUp := func(segment string) bool { return stepOf(segment) < 0 }
	return mayHaveDots(escapedPath) && slices.ContainsFunc(strings.Split(escapedPath, "/"), isStepUp)
}

// mayHaveDots looks for %2, as an escaped dot starts with %2e, or with %25 if it is escaped again.
func mayHaveDots(escapedPath string) bool {
	return strings.Contains(escapedPath, "..") || strings.Contains(escapedPath, "%2")
}

// stepOf returns the least that an escaped segment may add to a path's depth.
func stepOf(segment string) int {
	for range mostDecodings {
		segment = percentEscape.ReplaceAllStringFunc(segment, func(escape string) string {
			decoded, _ := url.PathUnescape(escape)
			return decoded
		})
	}
	step := 0
	for part := range strings.FieldsFuncSeq(segment, func(c rune) bool { return c == '/' || c == '\\' }) {
		if parentSegment.MatchString(part) {
			step--
		}
	}
	if step == 0 && namedSegment.MatchString(segment) {
		return 1
	}
	return step
}

// target returns a URL for which http.Transport sends exactly this path.
func (u *upstream) target(host, escapedPath string) *url.URL {
	target := &url.URL{Scheme: u.url.Scheme, Host: u.url.Host, RawPath: escapedPath}
	target.Path, _ = url.PathUnescape(escapedPath) // net/http has parsed it once already
	switch {
	case target.EscapedPath() == escapedPath:
	case strings.HasPrefix(escapedPath, "//"):
		// An opaque path with two slashes is taken for a host, so the real one must go first.
		target.Opaque = "//" + host + escapedPath
	default:
		target.Opaque = escapedPath
	}
	return target
}
