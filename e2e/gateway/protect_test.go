package gateway_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/testenv"
)

func TestAProtectedUpstreamServesClientsInTurnAndSkipsThoseWhoLeft(t *testing.T) {
	t.Parallel()
	for _, fastPath := range []bool{true, false} {
		t.Run(fmt.Sprint("fast path ", fastPath), func(t *testing.T) {
			t.Parallel()
			started, release := make(chan string, 10), make(chan struct{})
			origin := e2e.StartOrigin(t, func(_ http.ResponseWriter, r *http.Request) {
				started <- r.URL.Path
				select {
				case <-release:
				case <-r.Context().Done():
				}
			})
			config := fmt.Sprintf(`upstream: %s
server: {fast_path: %t}
trusted_proxies: [127.0.0.1]
protect: {max: 1, queue: 3, wait: 1m}
limits: [{name: daily, rate: 100/24h}]`, origin, fastPath)
			w := e2e.StartWeir(t, config)
			awaitWaiting := func(count float64) {
				testenv.Eventually(t, fmt.Sprint(count, " wait"), func() bool {
					return w.Metric(t, `weir_protect_waiting{upstream="`+origin+`"}`) == count
				})
			}
			post := func(path, client string) rawConn {
				const format = "POST %s HTTP/1.1\r\nHost: a\r\nX-Forwarded-For: %s\r\nContent-Length: 1\r\n\r\nx"
				return dialRaw(t, w.Addr, fmt.Sprintf(format, path, client))
			}
			const flooder = "192.0.2.1"
			post("/first", flooder)
			e2e.Equal(t, "the first", e2e.Await(t, "a request", started), "/first")

			gone := post("/gone", "192.0.2.2")
			awaitWaiting(1)
			_ = gone.Close()
			awaitWaiting(0)

			var pushedOut rawConn
			for i := range 3 {
				pushedOut = post(fmt.Sprint("/flood", i), flooder)
				awaitWaiting(float64(i + 1))
			}
			refusal := e2e.Get(w.URL, "X-Forwarded-For", flooder, "Accept", "text/html", "Accept-Language", "fr")
			refusal.Want(t, http.StatusServiceUnavailable, `lang="fr"`)
			if refusal.Header.Get("Retry-After") == "" {
				t.Errorf("no Retry-After: %v", refusal.Header)
			}
			e2e.Equal(t, "what is left after the refund", refusal.Header.Get("Ratelimit-Remaining"), "96")

			e2e.Equal(t, "a reload keeps the queue", w.Reload(t, config), true)
			light := post("/light", "192.0.2.3")
			e2e.Equal(t, "the flooder's last", pushedOut.status(), http.StatusServiceUnavailable)
			close(release)
			for _, want := range []string{"/flood0", "/light", "/flood1"} {
				e2e.Equal(t, "the next", e2e.Await(t, "a request", started), want)
			}
			e2e.Equal(t, "the light client's", light.status(), http.StatusOK)
		})
	}
}

func TestARefusalForACrowdedUpstreamReportsWhatIsLeftAfterItsRefund(t *testing.T) {
	t.Parallel()
	for _, fastPath := range []bool{true, false} {
		t.Run(fmt.Sprint("fast path ", fastPath), func(t *testing.T) {
			t.Parallel()
			started := make(chan string, 10)
			origin := e2e.StartOrigin(t, func(_ http.ResponseWriter, r *http.Request) {
				started <- r.URL.Path
				<-r.Context().Done()
			})
			w := e2e.StartWeir(t, fmt.Sprintf(`upstream: %s
server: {fast_path: %t, max_connections: 6}
limits: [{name: daily, rate: 100/24h}]`, origin, fastPath))
			for range 4 {
				dialRaw(t, w.Addr, "GET /held HTTP/1.1\r\nHost: a\r\n\r\n")
				e2e.Await(t, "a request", started)
			}
			for range 2 {
				refusal := e2e.Get(w.URL)
				e2e.Equal(t, "the status", refusal.StatusCode, http.StatusServiceUnavailable)
				e2e.Equal(t, "what is left", refusal.Header.Get("Ratelimit-Remaining"), "96")
			}
		})
	}
}
