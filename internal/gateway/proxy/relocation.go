package proxy

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/weir/weir/internal/gateway/http1"
)

// A relocation turns the upstream's names for its pages into the public ones. It is needed when the
// upstream has a base path, a prefix is stripped, or it is sent its own name as the Host.
type relocation struct {
	upstream *upstream
	strip    string
	// scheme and host are those that the client used.
	scheme, host string
}

func newRelocation(f *forward, to *upstream) relocation {
	l := relocation{upstream: to, strip: f.strip, scheme: schemeOf(f.r), host: f.r.Host}
	if f.options.Clients.TrustsPeer(f.r.RemoteAddr) {
		l.scheme = firstListed(f.r.Header.Get("X-Forwarded-Proto"), l.scheme)
		l.host = firstListed(f.r.Header.Get("X-Forwarded-Host"), l.host)
	}
	return l
}

func firstListed(list, otherwise string) string {
	if list == "" {
		return otherwise
	}
	first, _, _ := strings.Cut(list, ",")
	return strings.TrimSpace(first)
}

var (
	// Each of these has three groups: the value, and what stands before and after it.
	refreshTarget = regexp.MustCompile(`(?i)^([\d.\s]+[;,]\s*(?:url\s*=\s*)?['"]?)([^'"]*)(.*)`)
	linkTarget    = regexp.MustCompile(`((?:^|,)\s*<)([^>]*)(>)`)
	cookiePath    = regexp.MustCompile(`(?i)(;\s*path\s*=\s*)([^;\s]*)()`)
	cookieDomain  = regexp.MustCompile(`(?i)(;\s*domain\s*=\s*\.?)([^;\s]*)()`)

	urlParts = regexp.MustCompile(`(?i)^(?:(https?):)?//([^/?#]*)(.*)`)
)

func (l relocation) apply(headers []http1.Header) {
	for i := range headers {
		header := &headers[i]
		switch header.Name {
		case "Location", "Content-Location":
			header.Value = l.publicURL(header.Value)
		case "Refresh":
			header.Value = replaceGroups(header.Value, refreshTarget, l.publicURL)
		case "Link":
			header.Value = replaceGroups(header.Value, linkTarget, l.publicURL)
		case "Set-Cookie":
			header.Value = replaceGroups(header.Value, cookiePath, l.publicCookiePath)
			header.Value = replaceGroups(header.Value, cookieDomain, l.publicDomain)
		}
	}
}

func replaceGroups(value string, pattern *regexp.Regexp, replace func(string) string) string {
	return pattern.ReplaceAllStringFunc(value, func(match string) string {
		groups := pattern.FindStringSubmatch(match)
		return groups[1] + replace(groups[2]) + groups[3]
	})
}

// publicURL works on the text, so that the path and the query keep their bytes.
func (l relocation) publicURL(reference string) string {
	parts := urlParts.FindStringSubmatch(reference)
	if parts == nil {
		return l.localReference(reference)
	}
	scheme, host, rest := strings.ToLower(parts[1]), parts[2], parts[3]
	switch {
	case sameHost(host, l.host):
		return strings.TrimSuffix(reference, rest) + l.publicPath(rest)
	case !sameHost(host, l.upstream.url.Host):
		return reference
	case l.host == "":
		return l.localReference("/" + strings.TrimPrefix(rest, "/"))
	case scheme == "https" && l.upstream.url.Scheme == "http":
		// The upstream is not naming itself, but sending the client to HTTPS.
		return "https://" + l.host + l.publicPath(rest)
	default:
		return l.scheme + "://" + l.host + l.publicPath(rest)
	}
}

// localReference keeps "/base//elsewhere" from becoming a redirect to another host.
func (l relocation) localReference(reference string) string {
	path := l.publicPath(reference)
	if strings.HasPrefix(path, "//") || strings.HasPrefix(path, `/\`) {
		return "/." + path
	}
	return path
}

// publicPath takes a path, which may have a query and a fragment.
func (l relocation) publicPath(path string) string {
	rest, isUnderBase := cutPathPrefix(path, l.upstream.base)
	if !isUnderBase {
		return path
	}
	// An upstream that reads X-Forwarded-Prefix has put it back itself.
	if _, hasPrefix := cutPathPrefix(rest, l.strip); hasPrefix {
		return rest
	}
	return l.strip + rest
}

// publicCookiePath leaves a cookie that is for the whole site so.
func (l relocation) publicCookiePath(path string) string {
	if path == "/" {
		return path
	}
	return l.publicPath(path)
}

// cutPathPrefix cuts only between segments, and only from a path that starts at the root.
func cutPathPrefix(path, prefix string) (rest string, found bool) {
	rest, found = strings.CutPrefix(path, prefix)
	switch {
	case !found || !strings.HasPrefix(path, "/"):
		return path, false
	case rest == "" || rest[0] == '?' || rest[0] == '#':
		return "/" + rest, true
	default:
		return rest, rest[0] == '/'
	}
}

func (l relocation) publicDomain(domain string) string {
	if strings.EqualFold(domain, l.upstream.url.Hostname()) {
		return (&url.URL{Host: l.host}).Hostname()
	}
	return domain
}

// sameHost ignores a default port, which servers write or leave out as they please.
func sameHost(a, b string) bool {
	bare := func(host string) string { return strings.TrimSuffix(strings.TrimSuffix(host, ":80"), ":443") }
	return strings.EqualFold(bare(a), bare(b))
}
