package proxy

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/http/httpguts"

	"github.com/weir/weir/internal/gateway/http1"
	"github.com/weir/weir/internal/stage"
)

// wholeBody is the largest body that is read before the upstream hears of its
// request, so that a slow client holds nothing there.
const wholeBody = 128 << 10

// A forward is a request on its way to an upstream. Forwards are pooled, so nothing
// that runs on another goroutine may keep one.
type forward struct {
	options *Options
	strip   string
	r       *stage.Request
	client  Client
	body    []byte
	// sent means that some of the request may have reached an upstream.
	sent   bool
	answer answer
	wire   []byte

	// ctx ends the exchange with the upstream. It is the request's, unless metered is set.
	ctx     context.Context
	metered *meteredExchange
	// clientFailed means that part of a metered reply could not be sent.
	clientFailed bool

	// The rest is only for a request that net/http serves.
	writer     httpClient
	bodyBuffer bytes.Buffer
	// streamed means that the body is still with the client.
	streamed bool
	// upload carries a streamed body to the upstream that was tried last.
	upload   *upload
	bulkhead *bulkhead
	upgrade  string
}

var forwards = sync.Pool{New: func() any { return new(forward) }}

func newForward(p *Proxy, client Client) *forward {
	f := forwards.Get().(*forward)
	f.options = &p.options
	f.strip = p.strip
	f.client = client
	return f
}

func (f *forward) setHTTP(w http.ResponseWriter, view *stage.Request) {
	r := view.HTTP
	f.r = view
	f.writer.ResponseWriter = w
	f.client = &f.writer
	f.streamed = r.ContentLength < 0 || r.ContentLength > wholeBody || expectsContinue(f.r)
	// A tunnel to HTTP/2 would carry any number of requests past the limits.
	upgrade := r.Header["Upgrade"]
	if upgrade != nil && !f.streamed && !httpguts.HeaderValuesContainsToken(upgrade, "h2c") &&
		httpguts.HeaderValuesContainsToken(r.Header["Connection"], "Upgrade") {
		f.upgrade = upgrade[0]
	}
}

func (f *forward) release() {
	if f.metered != nil {
		f.metered.end()
	}
	if f.upload != nil {
		_ = f.upload.Close()
	}
	f.bodyBuffer.Reset()
	clear(f.answer.headers)
	*f = forward{bodyBuffer: f.bodyBuffer, wire: f.wire, answer: answer{headers: f.answer.headers[:0]}}
	forwards.Put(f)
}

// isForwardable keeps out what has no path for the rules to have matched, and what
// HTTP/2 can carry but a request line cannot. The headers were checked when they were parsed.
func isForwardable(r *stage.Request) bool {
	hasPath := r.Method != http.MethodConnect && r.URL.Opaque == "" && (r.URL.Path == "" || r.URL.Path[0] == '/')
	return hasPath && httpguts.ValidHeaderFieldName(r.Method) && httpguts.ValidHostHeader(r.Host) &&
		!strings.Contains(r.URL.RawQuery, " ")
}

func (f *forward) readBody() error {
	if f.r.HTTP == nil || f.streamed || f.r.ContentLength == 0 {
		return nil
	}
	_, err := f.bodyBuffer.ReadFrom(f.r.HTTP.Body)
	f.body = f.bodyBuffer.Bytes()
	return err
}

// keepBodyIn lets an error page offer to send the visitor's form again. The body is good until release.
func (f *forward) keepBodyIn(r *stage.Request) {
	if r.HTTP == nil || f.streamed {
		return
	}
	kept := *r.HTTP
	kept.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(f.body)), nil }
	r.HTTP = &kept
}

// authenticatesConnection reports a scheme that signs in the whole connection. If that were
// reused, the next client's request would run as this user.
func (f *forward) authenticatesConnection() bool {
	return slices.ContainsFunc(f.r.Header.Values("Authorization"), func(credentials string) bool {
		scheme, _, _ := strings.Cut(credentials, " ")
		return strings.EqualFold(scheme, "NTLM") || strings.EqualFold(scheme, "Negotiate")
	})
}

func (f *forward) host(to *upstream) string {
	if f.options.PreserveHost && f.r.Host != "" {
		return f.r.Host
	}
	return to.url.Host
}

func (f *forward) path(to *upstream) string {
	return to.base + withoutPrefix(sentPath(f.r.URL), f.strip)
}

// encode returns the whole request in HTTP/1.1.
func (f *forward) encode(to *upstream) []byte {
	r := f.r
	wire := append(f.wire[:0], r.Method...)
	wire = append(wire, ' ')
	wire = append(wire, f.path(to)...)
	if r.URL.RawQuery != "" || r.URL.ForceQuery {
		wire = append(wire, '?')
		wire = append(wire, r.URL.RawQuery...)
	}
	wire = append(wire, " HTTP/1.1\r\n"...)
	wire = http1.AppendHeader(wire, "Host", f.host(to))
	f.eachHeader(func(name, value string) { wire = http1.AppendHeader(wire, name, value) })
	if len(f.body) > 0 || r.Method == http.MethodPost || r.Method == http.MethodPut || r.Method == http.MethodPatch {
		wire = http1.AppendContentLength(wire, int64(len(f.body)))
	}
	wire = append(wire, "\r\n"...)
	f.wire = append(wire, f.body...)
	return f.wire
}

// request returns the request for an http.Transport, which may keep it after the reply has ended.
func (f *forward) request(to *upstream) *http.Request {
	r := f.r
	out := &http.Request{
		Method:        r.Method,
		URL:           to.target(f.host(to), f.path(to)),
		Host:          f.host(to),
		Header:        make(http.Header, 16),
		ContentLength: r.ContentLength,
		Close:         f.upgrade == "" && f.authenticatesConnection(),
	}
	out.URL.RawQuery = r.URL.RawQuery
	out.URL.ForceQuery = r.URL.ForceQuery
	out.Header["User-Agent"] = nil // or the transport would name itself
	f.eachHeader(func(name, value string) { out.Header[name] = append(out.Header[name], value) })
	if f.streamed {
		f.upload = newUpload(r, f.bulkhead)
		out.Body = f.upload
	} else if len(f.body) > 0 {
		out.Body = io.NopCloser(bytes.NewReader(bytes.Clone(f.body)))
	}
	return out
}
