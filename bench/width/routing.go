package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/httplimit"
	"github.com/weir/weir/internal/testenv"
)

func routes(b *bench, n int) {
	const route = "  - {match: {host: site%d.example, path: /v%[1]d/*}, upstream: \"ORIGIN\", strip: /v%[1]d}\n"
	s := b.newSite("routes:\n" + numbered(n, route) + numbered(n, "  - {match: /r%d/*, upstream: \"ORIGIN\"}\n"))
	last := fmt.Sprintf("/r%d/item", n-1)
	s.command(linear, "explain", "GET "+last)
	s.start(linear)
	s.get(flat, "a GET on the last route", http.StatusOK, last)
	s.get(flat, "a GET on no route", http.StatusOK, "/elsewhere")
	s.once(linear, "a reload", func() { s.Reload(b, s.config) })
	s.admin(linear, "GET /api/overview", "")
}

// Only the default upstream is ever asked, so the others' sockets need not exist.
func protectedUpstreams(b *bench, n int) {
	route := "  - {match: /r%d/*, upstream: \"unix://" + b.TempDir() + "/%[1]d.sock\"}\n"
	s := b.newSite("protect: true\nroutes:\n" + numbered(n, route))
	s.start(linear)
	s.get(flat, "a proxied GET", http.StatusOK, "/")
	s.once(linear, "a reload", func() { s.Reload(b, s.config) })
	s.time(linear, "GET /metrics", func() { s.send(http.StatusOK, http.MethodGet, s.AdminURL+"/metrics", "") })
	s.admin(linear, "GET /api/overview", "")
}

func certificates(b *bench, n int) {
	key := weir.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	config := "tls:\n"
	var last testenv.Certificate
	for i := range n {
		last = testenv.WriteCertificateFor(b, b.TempDir(), "site", key, fmt.Sprintf("*.site%d.example", i))
		config += fmt.Sprintf("  - {cert: %q, key: %q}\n", last.CertFile, last.KeyFile)
	}
	s := b.newSite(config)
	s.start(linear)
	client := &tls.Config{RootCAs: last.Config.RootCAs, ServerName: fmt.Sprintf("www.site%d.example", n-1)}
	s.time(flat, "a handshake with the last", func() { _ = weir.Must(tls.Dial("tcp", s.Addr, client)).Close() })
	s.once(linear, "a reload", func() { s.Reload(b, s.config) })
}

// protector has one place, for which n clients wait.
func protector(b *bench, n int) {
	p := weir.Must(httplimit.NewProtector(httplimit.ProtectConfig{
		Max: 1, Wait: time.Minute, Client: func(r *http.Request) string { return r.URL.Path },
	}))
	open := make(chan struct{})
	handler := p.Wrap(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-open }))
	var waiters sync.WaitGroup
	b.once(linear, "all of them arriving", func() {
		for i := range n {
			request := httptest.NewRequest(http.MethodGet, fmt.Sprint("/", i), nil)
			waiters.Go(func() { handler.ServeHTTP(httptest.NewRecorder(), request) })
		}
		testenv.Eventually(b, "all have arrived", func() bool {
			status := p.Status()
			return status.InFlight+status.Waiting+int(status.Refused) == n
		})
	})
	b.time(flat, "Status", func() { p.Status() })
	close(open)
	b.once(linear, "serving them all", waiters.Wait)
	request := httptest.NewRequest(http.MethodGet, "/", nil)
	b.time(flat, "Wrap, afterwards", func() { handler.ServeHTTP(httptest.NewRecorder(), request) })
	b.time(flat, "Protect", func() { httplimit.Protect() })
}
