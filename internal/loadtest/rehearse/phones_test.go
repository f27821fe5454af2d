package rehearse

import (
	"compress/gzip"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/internal/loadtest/crowd"
)

// A shop redirects to its page, which needs a cookie from that redirect, and has assets.
type shop struct {
	mu        sync.Mutex
	seen      map[string]int
	addresses map[string]bool
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	s.mu.Lock()
	s.seen[r.Proto+" "+r.URL.Path]++
	s.addresses[host] = true
	s.mu.Unlock()
	switch r.URL.Path {
	case "/":
		http.SetCookie(w, &http.Cookie{Name: "session", Value: "a"})
		http.Redirect(w, r, "/shop/", http.StatusFound)
	case "/shop/":
		if _, err := r.Cookie("session"); err != nil {
			http.Error(w, "no cookie", http.StatusForbidden)
			return
		}
		w.Header().Set("Content-Type", "text/html")
		w.Header().Set("Content-Encoding", "gzip")
		page := gzip.NewWriter(w)
		fmt.Fprint(page, `<link rel=stylesheet href=a.css><script src="/b.js"></script><img src="//other.invalid/c.png">`)
		_ = page.Close()
	}
}

func TestPhonesBrowse(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{"HTTP/2.0", "HTTP/1.1"} {
		site := &shop{seen: map[string]int{}, addresses: map[string]bool{}}
		server := httptest.NewUnstartedServer(site)
		server.EnableHTTP2 = protocol == "HTTP/2.0"
		server.StartTLS()
		defer server.Close()
		o := patient(40, server.URL)
		o.Mode = AsPhones
		o.Requests = []Request{{Path: "/"}, {Path: "/shop/"}}
		o.Roots = x509.NewCertPool()
		o.Roots.AddCert(server.Certificate())
		o.Over, o.DoubleSubmit, o.Carriers, o.CarrierShare = 0, 0, 3, 1
		// Only one connection outlasts its first page, so the rest must resume for the second.
		o.IdleConnections = 1
		o.Link = 20 * time.Millisecond
		r := run(t, o)

		want := fmt.Sprintf("map[%[1]s /:40 %[1]s /b.js:40 %[1]s /shop/:80 %[1]s /shop/a.css:40]", protocol)
		if got := fmt.Sprint(site.seen); r.Served != 40 || got != want || len(site.addresses) != 3 {
			t.Errorf("%d served from %d addresses: %s", r.Served, len(site.addresses), got)
		}
		if p := r.Phones; p.Handshakes-p.Resumed != 40 || p.Resumed == 0 || r.Wait.Median < 7*o.Link.Seconds() {
			t.Errorf("%+v, and a median of %v s", p, r.Wait.Median)
		}
		missed := strings.Join(r.NotExercised, "\n")
		if !strings.Contains(missed, "other hosts") || strings.Contains(missed, "HTTP/2") == server.EnableHTTP2 {
			t.Errorf("not exercised: %s", missed)
		}
	}
}

func TestARefusedAssetIsADeadEndThatTheReportNames(t *testing.T) {
	t.Parallel()
	o := patient(5, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/app.js" {
			w.WriteHeader(http.StatusTooManyRequests)
		}
		fmt.Fprint(w, `<html><script src="/app.js"></script>`)
	}))
	o.Mode = AsPhones
	o.GiveUp = 0
	r := run(t, o)
	names := func(cause crowd.Cause) bool { return cause.Cause == "HTTP 429 for a script, style or image" }
	if r.Served != 0 || !slices.ContainsFunc(r.Causes, names) {
		t.Errorf("%d served: %+v", r.Served, r.Causes)
	}
}

func TestTheCodeIsFoundInEachKindOfMessage(t *testing.T) {
	for text, want := range map[string]string{
		"123456 is your code.": "123456",
		"رمزك 654321":          "654321",
		"https://a.example/_weir/forms/202707/7K3M-111111-B42T Code: 000123.": "000123",
		"Call 0550123456": "",
	} {
		in := newInbox()
		in.expect("+213550123456", 7)
		in.deliver("+213550123456", text)
		if got := in.codeOf(7); got != want {
			t.Errorf("%q has the code %q, not %q", text, want, got)
		}
	}
}
