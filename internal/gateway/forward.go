package gateway

import (
	"bytes"
	"cmp"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/net/http/httpguts"
)

// wholeBody is the largest body that is read before the upstream hears of its
// request, so that a slow client holds nothing there.
const wholeBody = 128 << 10

// A forward is a request on its way to an upstream. Forwards are pooled.
type forward struct {
	options *ProxyOptions
	w       http.ResponseWriter
	r       *http.Request
	// streamed means that the body is still with the client.
	streamed bool
	body     bytes.Buffer
	upgrade  string
	wire     []byte
	// returned is set once the handler has, if a transport may still be reading the body.
	returned *atomic.Bool
}

var forwards = sync.Pool{New: func() any { return new(forward) }}

// isForwardable keeps out what has no path for the rules to have matched, and what
// HTTP/2 can carry but a request line cannot. net/http has checked the other fields.
func isForwardable(r *http.Request) bool {
	return r.Method != http.MethodConnect && r.URL.Opaque == "" && (r.URL.Path == "" || r.URL.Path[0] == '/') &&
		httpguts.ValidHeaderFieldName(r.Method) && httpguts.ValidHostHeader(r.Host) && !strings.Contains(r.URL.RawQuery, " ")
}

func newForward(options *ProxyOptions, w http.ResponseWriter, r *http.Request) *forward {
	f := forwards.Get().(*forward)
	f.options, f.w, f.r = options, w, r
	f.streamed = r.ContentLength < 0 || r.ContentLength > wholeBody || (r.ContentLength > 0 && r.Header["Expect"] != nil)
	// A tunnel to HTTP/2 would carry any number of requests past the limits.
	if upgrade := r.Header["Upgrade"]; upgrade != nil && !httpguts.HeaderValuesContainsToken(upgrade, "h2c") &&
		httpguts.HeaderValuesContainsToken(r.Header["Connection"], "Upgrade") {
		f.upgrade = upgrade[0]
	}
	return f
}

func (f *forward) readBody() (err error) {
	if !f.streamed && f.r.ContentLength > 0 {
		_, err = f.body.ReadFrom(f.r.Body)
	}
	return err
}

func (f *forward) release() {
	if f.returned != nil {
		f.returned.Store(true)
	}
	f.body.Reset()
	*f = forward{body: f.body, wire: f.wire}
	forwards.Put(f)
}

// isHopField reports whether a field concerns one connection only.
func isHopField(name string, connection []string) bool {
	switch name {
	case "Connection", "Proxy-Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Te", "Trailer", "Transfer-Encoding", "Upgrade":
		return true
	}
	return connection != nil && httpguts.HeaderValuesContainsToken(connection, name)
}

// namesTheClient reports whether only a trusted proxy may send a field. CGI and its
// heirs read an underscore as a hyphen.
func (f *forward) namesTheClient(name string) bool {
	if strings.IndexByte(name, '_') >= 0 {
		name = http.CanonicalHeaderKey(strings.ReplaceAll(name, "_", "-"))
	}
	switch name {
	case "Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip":
		return true
	}
	return strings.EqualFold(name, f.options.Clients.Header)
}

// fields gives each field for the upstream but Host and the body's framing.
func (f *forward) fields(add func(name, value string)) {
	r, trusted := f.r, f.options.Clients.FromTrustedProxy(f.r)
	connection := r.Header["Connection"]
	for name, values := range r.Header {
		switch {
		case name == "Te" && httpguts.HeaderValuesContainsToken(values, "trailers"):
			add(name, "trailers")
		case name == "Host" || name == "Content-Length" || name == "X-Forwarded-For" || isHopField(name, connection):
		case trusted || !f.namesTheClient(name):
			for _, value := range values {
				add(name, value)
			}
		}
	}
	if f.upgrade != "" {
		add("Connection", "Upgrade")
		add("Upgrade", f.upgrade)
	}
	peer, _, _ := net.SplitHostPort(r.RemoteAddr)
	if trusted && r.Header["X-Forwarded-For"] != nil {
		peer = strings.Join(r.Header["X-Forwarded-For"], ", ") + ", " + peer
	}
	add("X-Forwarded-For", peer)
	if !trusted || r.Header["X-Forwarded-Host"] == nil {
		add("X-Forwarded-Host", r.Host)
	}
	if scheme := "http"; !trusted || r.Header["X-Forwarded-Proto"] == nil {
		if r.TLS != nil {
			scheme = "https"
		}
		add("X-Forwarded-Proto", scheme)
	}
}

func (f *forward) host(to *upstream) string {
	if f.options.Settings.PreserveHost && f.r.Host != "" {
		return f.r.Host
	}
	return to.url.Host
}

func (f *forward) path(to *upstream) string { return to.base + cmp.Or(f.r.URL.EscapedPath(), "/") }

// encode returns the whole request in HTTP/1.1.
func (f *forward) encode(to *upstream) []byte {
	r, wire := f.r, f.wire[:0]
	put := func(a, b, c string) { wire = append(append(append(wire, a...), b...), c...) }
	if put(r.Method, " ", f.path(to)); r.URL.RawQuery != "" || r.URL.ForceQuery {
		put("?", r.URL.RawQuery, "")
	}
	put(" HTTP/1.1\r\nHost: ", f.host(to), "")
	f.fields(func(name, value string) {
		put("\r\n", name, ": ")
		wire = append(wire, value...)
	})
	if f.body.Len() > 0 || slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodPatch}, r.Method) {
		wire = strconv.AppendInt(append(wire, "\r\nContent-Length: "...), int64(f.body.Len()), 10)
	}
	f.wire = append(append(wire, "\r\n\r\n"...), f.body.Bytes()...)
	return f.wire
}

// request returns it for an http.Transport, which may keep it after the handler returns.
func (f *forward) request(to *upstream) *http.Request {
	r := f.r
	target := &url.URL{Scheme: to.url.Scheme, Host: to.url.Host, RawPath: f.path(to), RawQuery: r.URL.RawQuery, ForceQuery: r.URL.ForceQuery}
	target.Path, _ = url.PathUnescape(target.RawPath) // it was escaped by package url
	out := &http.Request{Method: r.Method, URL: target, Host: f.host(to), Header: make(http.Header, len(r.Header)+4), ContentLength: r.ContentLength}
	out.Header["User-Agent"] = nil // or the transport would name itself
	f.fields(func(name, value string) { out.Header[name] = append(out.Header[name], value) })
	if f.streamed {
		f.returned = cmp.Or(f.returned, new(atomic.Bool))
		out.Body = io.NopCloser(lentBody{r.Body, f.returned})
	} else if f.body.Len() > 0 {
		out.Body = io.NopCloser(bytes.NewReader(bytes.Clone(f.body.Bytes())))
	}
	return out
}

// A lentBody may not be read once its handler has returned.
type lentBody struct {
	body     io.Reader
	returned *atomic.Bool
}

func (b lentBody) Read(p []byte) (int, error) {
	if b.returned.Load() {
		return 0, http.ErrBodyReadAfterClose
	}
	return b.body.Read(p)
}
