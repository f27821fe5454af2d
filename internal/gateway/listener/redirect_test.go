package listener

import (
	"fmt"
	"net/http/httptest"
	"testing"
)

func TestRedirectKeepsTheURL(t *testing.T) {
	for _, c := range []struct{ method, url, port, want string }{
		{"GET", "http://a.test/x%2Fy?q=1", "443", "301 https://a.test/x%2Fy?q=1"},
		{"POST", "http://a.test:80/", "8443", "308 https://a.test/"},
		{"GET", "http://a.test:8080//b.test", "8443", "301 https://a.test:8443//b.test"},
		{"GET", "http://[::1]:8080/", "443", "301 https://[::1]/"},
		{"OPTIONS", "*", "443", "400 "},
	} {
		w := httptest.NewRecorder()
		RedirectToHTTPS(c.port).ServeHTTP(w, httptest.NewRequest(c.method, c.url, nil))
		if got := fmt.Sprint(w.Code, " ", w.Header().Get("Location")); got != c.want {
			t.Errorf("%s: got %s, want %s", c.url, got, c.want)
		}
	}
}
