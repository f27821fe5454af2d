package proxy

import (
	"net"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/weir/weir/internal/gateway/http1"
	"github.com/weir/weir/internal/stage"
)

// prefixHeader tells the upstream what was stripped, for the links that it writes.
const prefixHeader = "X-Forwarded-Prefix"

// eachHeader gives each header for the upstream but Host and the body's framing.
func (f *forward) eachHeader(add func(name, value string)) {
	r := f.r
	trusted := f.options.Clients.TrustsPeer(r.RemoteAddr)
	connection := r.Header.Values("Connection")
	if len(connection) == 1 && !namesHeaders(connection[0]) {
		connection = nil
	}
	takesTrailers := false
	for name, value := range r.Header.All() {
		switch {
		case name == "Te":
			takesTrailers = takesTrailers || httpguts.HeaderValuesContainsToken([]string{value}, "trailers")
		case name == "Host" || name == "Content-Length" || name == "X-Forwarded-For" || isHopHeader(name, connection):
		case stage.IsIdentityHeader(name) || (name == prefixHeader && f.strip != ""):
		case trusted || !isProxyHeader(name, f.options.Clients.Header):
			add(name, value)
		}
	}
	if takesTrailers {
		add("Te", "trailers")
	}
	if f.upgrade != "" {
		add("Connection", "Upgrade")
		add("Upgrade", f.upgrade)
	}
	r.EachIdentityHeader(func(name, value string) {
		if value != "" {
			add(name, value)
		}
	})
	if f.strip != "" {
		add(prefixHeader, f.strip)
	}
	hops, _, _ := net.SplitHostPort(r.RemoteAddr)
	if trusted && r.Header.Has("X-Forwarded-For") {
		hops = strings.Join(r.Header.Values("X-Forwarded-For"), ", ") + ", " + hops
	}
	add("X-Forwarded-For", hops)
	if !trusted || !r.Header.Has("X-Forwarded-Host") {
		add("X-Forwarded-Host", r.Host)
	}
	if !trusted || !r.Header.Has("X-Forwarded-Proto") {
		add("X-Forwarded-Proto", schemeOf(r))
	}
}

func schemeOf(r *stage.Request) string {
	if r.IsTLS {
		return "https"
	}
	return "http"
}

// withoutHopHeaders filters a reply's headers in place.
func withoutHopHeaders(headers []http1.Header) []http1.Header {
	var connection []string
	for _, header := range headers {
		if header.Name == "Connection" && namesHeaders(header.Value) {
			connection = append(connection, header.Value)
		}
	}
	return slices.DeleteFunc(headers, func(header http1.Header) bool { return isHopHeader(header.Name, connection) })
}

// namesHeaders is false for the usual values of Connection, which need not be searched for each header's name.
func namesHeaders(connection string) bool { return connection != "keep-alive" && connection != "close" }

// isHopHeader reports whether a header concerns one connection only. connection holds the values of Connection.
func isHopHeader(name string, connection []string) bool {
	switch name {
	case "Connection", "Proxy-Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization",
		"Te", "Trailer", "Transfer-Encoding", "Upgrade":
		return true
	}
	return connection != nil && httpguts.HeaderValuesContainsToken(connection, name)
}

// CGI and its heirs read an underscore in a header's name as a hyphen, and PHP a dot too.
var asHyphens = strings.NewReplacer("_", "-", ".", "-")

// isProxyHeader reports whether only a trusted proxy may send a header, whose name is canonical. Some
// framework takes each of these for a proxy's word on who the client is, or what it asked for.
func isProxyHeader(name, clientHeader string) bool {
	if strings.EqualFold(name, clientHeader) {
		return true
	}
	if strings.IndexByte(name, '_') >= 0 || strings.IndexByte(name, '.') >= 0 {
		return isProxyHeader(http.CanonicalHeaderKey(asHyphens.Replace(name)), asHyphens.Replace(clientHeader))
	}
	switch name {
	// The client.
	case "Forwarded", "X-Forwarded", "Forwarded-For", "Client-Ip", "X-Originating-Ip", "X-Remote-Ip", "X-Remote-Addr",
		"Remote-Addr", "X-Proxyuser-Ip", "Cf-Connecting-Ipv6", "Cf-Pseudo-Ipv4", "Cloudfront-Viewer-Address",
		"X-Appengine-User-Ip", "X-Appengine-Remote-Addr", "X-Azure-Clientip", "X-Azure-Socketip",
		"X-Envoy-External-Address", "X-Envoy-Internal", "X-Original-For", "X-Original-Remote-Addr":
		return true
	// The scheme and the host.
	case "X-Scheme", "X-Url-Scheme", "Front-End-Https", "X-Arr-Ssl", "Cf-Visitor", "Fastly-Ssl", "X-Original-Proto",
		"X-Host", "X-Original-Host", "X-Http-Host-Override":
		return true
	// The path and the method.
	case "X-Original-Url", "X-Original-Uri", "X-Rewrite-Url", "X-Envoy-Original-Path", "X-Replaced-Path",
		"X-Script-Name", "X-Original-Prefix", "X-Original-Method":
		return true
	// CGI turns this one into HTTP_PROXY, which redirects the upstream's own requests.
	case "Proxy":
		return true
	}
	return strings.Contains(name, "-Forwarded-") || strings.HasSuffix(name, "-Client-Ip") ||
		strings.HasSuffix(name, "-Connecting-Ip") || strings.HasSuffix(name, "-Real-Ip")
}
