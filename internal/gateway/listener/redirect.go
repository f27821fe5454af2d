package listener

import (
	"net"
	"net/http"
	"net/url"
	"strings"
)

// RedirectToHTTPS sends each request to the same URL over HTTPS, which is served on port.
func RedirectToHTTPS(port string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked := url.URL{Host: r.Host}
		if asked.Hostname() == "" || !strings.HasPrefix(r.URL.RequestURI(), "/") {
			http.Error(w, "This site is served over HTTPS.", http.StatusBadRequest)
			return
		}
		// A client that came to the usual port may have been forwarded from it, and will be from 443 too.
		host := net.JoinHostPort(asked.Hostname(), port)
		if asked.Port() == "" || asked.Port() == "80" || port == "443" {
			host = strings.TrimSuffix(host, ":"+port)
		}
		w.Header().Set("Location", "https://"+host+r.URL.RequestURI())
		if r.Method == http.MethodGet || r.Method == http.MethodHead {
			w.WriteHeader(http.StatusMovedPermanently)
		} else {
			w.WriteHeader(http.StatusPermanentRedirect) // which keeps the method and the body
		}
	})
}
