package gateway_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"

	"github.com/weir/weir/internal/clientaddr"
	"github.com/weir/weir/internal/gateway"
)

func TestEachProxysQuestionAndRefusal(t *testing.T) {
	// A client could send any of these. Each proxy replaces only its own.
	headers := http.Header{
		"X-Original-Method": {"PUT"}, "X-Original-Uri": {"/nginx"}, "X-Original-Url": {"https://a.example:?/ingress?q=1"},
		"X-Forwarded-Method": {"PATCH"}, "X-Forwarded-Uri": {"/traefik"}, "X-Forwarded-Host": {"b.example"},
	}
	for proxy, want := range map[gateway.AskingProxy]string{
		gateway.Nginx:        "403 PUT b.example /nginx",
		gateway.IngressNginx: "403 PUT a.example:? /ingress?q=1",
		gateway.Traefik:      "503 PATCH b.example /traefik",
		gateway.Envoy:        "429 DELETE c.example /envoy?q=2",
	} {
		clients := clientaddr.Finder{TrustedProxies: []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}}
		unavailable := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(http.StatusServiceUnavailable)
			fmt.Fprint(w, r.Method, " ", r.Host, " ", r.URL)
		})
		r := httptest.NewRequest(http.MethodDelete, "/envoy?q=2", nil)
		r.Host = "c.example"
		r.Header = headers
		recorder := httptest.NewRecorder()
		gateway.ForwardAuth(gateway.ForwardAuthOptions{Proxy: proxy, Clients: clients}, unavailable).ServeHTTP(recorder, r)
		equal(t, string(proxy), fmt.Sprint(recorder.Code, " ", recorder.Body), want)
	}
}
