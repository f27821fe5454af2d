package gateway

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/clientaddr"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/reply"
)

// An AskingProxy stands before the site, and asks Weir about each request.
type AskingProxy string

// The proxies that can ask.
const (
	Nginx        AskingProxy = "nginx"
	IngressNginx AskingProxy = "ingress-nginx"
	Traefik      AskingProxy = "traefik"
	Caddy        AskingProxy = "caddy"
	Envoy        AskingProxy = "envoy"
)

// UnmarshalText reads a proxy's name.
func (p *AskingProxy) UnmarshalText(text []byte) error {
	*p = AskingProxy(strings.ToLower(string(text)))
	if !slices.Contains([]AskingProxy{Nginx, IngressNginx, Traefik, Caddy, Envoy}, *p) {
		return fmt.Errorf("%q is not nginx, ingress-nginx, traefik, caddy or envoy", text)
	}
	return nil
}

// Admitted is the upstream when another proxy does the proxying. It sends the headers that say who is
// asking even if they are empty, so that a proxy that copies them always replaces the client's.
type Admitted struct{}

// Serve says yes.
func (Admitted) Serve(w http.ResponseWriter, r *stage.Request) {
	r.EachIdentityHeader(w.Header().Set)
	w.WriteHeader(http.StatusOK)
}

// ForwardAuthOptions describe the proxy that asks.
type ForwardAuthOptions struct {
	Proxy AskingProxy
	// Clients must trust that proxy.
	Clients clientaddr.Finder
}

// ForwardAuth answers another proxy's question about a request by putting that request to next.
func ForwardAuth(options ForwardAuthOptions, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !options.Clients.TrustsPeer(r.RemoteAddr) {
			reply.Write(w, r, http.StatusBadRequest, "Only an address in trusted_proxies may ask for a decision.")
			return
		}
		asked := options.Proxy.read(r)
		target, err := url.ParseRequestURI(asked.target)
		if err != nil || asked.method == "" || asked.host == "" {
			reply.Write(w, r, http.StatusBadRequest, "Describe the request in "+asked.sources+".")
			return
		}
		for name := range r.Header {
			// The proxy replaces only the usual spelling, and would pass any other on to the site.
			if stage.IsIdentityHeader(name) && !strings.HasPrefix(name, "Weir-") {
				reply.Write(answerWriter{w, options.Proxy}, r, http.StatusBadRequest, "Remove the header "+name+".")
				return
			}
		}
		original := *r
		original.URL = target
		original.Method = asked.method
		original.Host = asked.host
		next.ServeHTTP(answerWriter{w, options.Proxy}, &original)
	})
}

// A question is the request that a proxy asks about.
type question struct {
	method, host, target string
	// sources says where those were looked for.
	sources string
}

// read looks only at the headers that this proxy sets, since a client could send the others.
func (p AskingProxy) read(r *http.Request) question {
	header := r.Header.Get
	switch p {
	case Envoy:
		return question{r.Method, r.Host, r.RequestURI, "the request line and Host"}
	case Nginx:
		return question{
			header("X-Original-Method"), header("X-Forwarded-Host"), header("X-Original-Uri"),
			"X-Original-Method, X-Original-Uri and X-Forwarded-Host",
		}
	case IngressNginx:
		// The host is as the client wrote it. A URL's parser would let a "?" in it hide the path.
		_, address, _ := strings.Cut(header("X-Original-Url"), "://")
		host, path, _ := strings.Cut(address, "/")
		return question{header("X-Original-Method"), host, "/" + path, "X-Original-Method and X-Original-Url"}
	default:
		return question{
			header("X-Forwarded-Method"), header("X-Forwarded-Host"), header("X-Forwarded-Uri"),
			"X-Forwarded-Method, X-Forwarded-Uri and X-Forwarded-Host",
		}
	}
}

// An answerWriter refuses with a status that the proxy takes for a refusal. The real one travels in a header.
type answerWriter struct {
	http.ResponseWriter
	proxy AskingProxy
}

func (w answerWriter) WriteHeader(status int) {
	usesAuthRequest := w.proxy == Nginx || w.proxy == IngressNginx
	switch {
	case usesAuthRequest && status >= http.StatusMultipleChoices:
		// auth_request turns any other refusal into 500.
		w.Header().Set("Weir-Status", strconv.Itoa(status))
		status = http.StatusForbidden
	case w.proxy == Envoy && status >= http.StatusInternalServerError:
		// Envoy takes a 5xx for Weir's own failure, and may then let the request through.
		w.Header().Set("Weir-Status", strconv.Itoa(status))
		status = http.StatusTooManyRequests
	}
	w.ResponseWriter.WriteHeader(status)
}
