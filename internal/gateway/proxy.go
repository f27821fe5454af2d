package gateway

import (
	"context"
	"crypto/x509"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"

	"golang.org/x/net/http/httpguts"

	"github.com/weir/weir/httplimit"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/problem"
)

var (
	badGateway     = problem.Problem{Status: http.StatusBadGateway, Detail: "The site cannot be reached just now. Try again shortly."}.Render()
	gatewayTimeout = problem.Problem{Status: http.StatusGatewayTimeout, Detail: "The site took too long to answer. Try again shortly."}.Render()
	notAPath       = problem.Problem{Status: http.StatusBadRequest, Detail: "The request must name a path."}.Render()
)

// ProxyOptions configure a Proxy.
type ProxyOptions struct {
	Upstreams []config.Upstream
	Settings  config.Proxy
	// Roots verify https upstreams. Nil means the system's.
	Roots   *x509.CertPool
	Clients httplimit.Clients
	Log     *slog.Logger
	Metrics *Metrics
}

// A Proxy passes requests to upstreams in turn, passing over those that are down.
type Proxy struct {
	options   ProxyOptions
	upstreams *upstreams
	reverse   *httputil.ReverseProxy
}

// NewProxy returns a proxy, which connects when first used.
func NewProxy(options ProxyOptions) *Proxy {
	p := &Proxy{options: options, upstreams: newUpstreams(options)}
	p.reverse = &httputil.ReverseProxy{
		Rewrite:      p.rewrite,
		Transport:    p.upstreams,
		BufferPool:   copyBuffers{},
		ErrorHandler: p.fail,
		ErrorLog:     slog.NewLogLogger(serverLog{options.Log.Handler()}, slog.LevelWarn),
	}
	return p
}

// Close drops idle connections. Requests under way go on.
func (p *Proxy) Close() { p.upstreams.close() }

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// CONNECT and "GET scheme:opaque" have no path for the rules to have matched.
	if r.Method == http.MethodConnect || r.URL.Opaque != "" {
		notAPath.ServeHTTP(w, r)
		return
	}
	w.Header()["Content-Type"] = nil // or net/http would guess one that the upstream did not send
	p.reverse.ServeHTTP(w, r)
}

func (p *Proxy) rewrite(request *httputil.ProxyRequest) {
	in, out := request.In, request.Out
	out.URL.RawQuery, out.URL.User = in.URL.RawQuery, nil
	if !p.options.Settings.PreserveHost {
		out.Host = ""
	}
	// A tunnel to HTTP/2 would carry any number of requests past the limits.
	if upgrade := out.Header["Upgrade"]; upgrade != nil && httpguts.HeaderValuesContainsToken(upgrade, "h2c") {
		delete(out.Header, "Upgrade")
		delete(out.Header, "Connection")
	}

	peer, _, _ := net.SplitHostPort(in.RemoteAddr)
	values := []string{peer, in.Host, "http"}
	if in.TLS != nil {
		values[2] = "https"
	}
	out.Header["X-Forwarded-For"], out.Header["X-Forwarded-Host"], out.Header["X-Forwarded-Proto"] = values[0:1:1], values[1:2:2], values[2:3:3]
	if !p.options.Clients.FromTrustedProxy(in) {
		delete(out.Header, "X-Real-Ip")
		if name := p.options.Clients.Header; name != "" && !strings.EqualFold(name, "X-Forwarded-For") {
			out.Header.Del(name)
		}
		return
	}
	if earlier := in.Header["X-Forwarded-For"]; earlier != nil {
		values[0] = strings.Join(earlier, ", ") + ", " + peer
	}
	for _, name := range []string{"Forwarded", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if given := in.Header[name]; given != nil {
			out.Header[name] = given
		}
	}
}

func (p *Proxy) fail(w http.ResponseWriter, r *http.Request, err error) {
	if body, ok := errors.AsType[bodyError](err); ok {
		status, detail := body.reply()
		problem.Write(w, r, status, detail)
		return
	}
	if r.Context().Err() != nil {
		// A failed read of the body ends the context too, and that client may still be listening.
		problem.Write(w, r, http.StatusRequestTimeout, "The request was not completed.")
		return
	}
	p.options.Log.Warn("the upstream failed", "cause", err.Error())
	if isTimeout(err) {
		gatewayTimeout.ServeHTTP(w, r)
		return
	}
	badGateway.ServeHTTP(w, r)
}

func isTimeout(err error) bool {
	timeout, ok := errors.AsType[net.Error](err)
	return (ok && timeout.Timeout()) || errors.Is(err, context.DeadlineExceeded)
}

type copyBuffer [32 << 10]byte

var copyBufferPool = sync.Pool{New: func() any { return new(copyBuffer) }}

type copyBuffers struct{}

func (copyBuffers) Get() []byte  { return copyBufferPool.Get().(*copyBuffer)[:] }
func (copyBuffers) Put(b []byte) { copyBufferPool.Put((*copyBuffer)(b)) }
