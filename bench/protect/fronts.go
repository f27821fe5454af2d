package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"

	"github.com/platinummonkey/go-concurrency-limits/core"
	"github.com/platinummonkey/go-concurrency-limits/limit"
	"github.com/platinummonkey/go-concurrency-limits/limiter"
	"github.com/platinummonkey/go-concurrency-limits/strategy"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/testenv"
)

// A front stands before an origin. Only nginx is told what the origin can serve in a second.
type front struct {
	name  string
	start func(r *rig.Run, origin string, best float64) (url string)
}

var fronts = []front{
	{"weir", startWeir},
	{"nginx", startNginx},
	{"vegas", netflix(func() core.Limit { return limit.NewDefaultVegasLimit("vegas", nil, nil) })},
	{"gradient2", netflix(func() core.Limit { return limit.NewDefaultGradient2Limit("gradient2", nil, nil) })},
	{"nothing", func(_ *rig.Run, origin string, _ float64) string { return origin }},
}

func startWeir(r *rig.Run, origin string, _ float64) string {
	return e2e.StartWeir(r, "upstream: "+origin+"\nprotect: true\ntrusted_proxies: [127.0.0.1]").URL
}

// startNginx allows 95% of the best with a second's queue, and a fifth of the best to any one client.
func startNginx(r *rig.Run, origin string, best float64) string {
	return testenv.StartNginx(r, fmt.Sprintf(`
limit_req_zone $server_port zone=site:1m rate=%.0fr/s;
limit_req_zone $http_x_forwarded_for zone=client:10m rate=%.0fr/s;
upstream origin { server %s; keepalive 64; }
server { listen LISTEN; location / {
	limit_req zone=client burst=10 nodelay; limit_req zone=site burst=%.0f; limit_req_log_level info;
	proxy_pass http://origin; proxy_http_version 1.1; proxy_set_header Connection ""; } }`,
		0.95*best, max(best/5, 1), strings.TrimPrefix(origin, "http://"), best)).URL
}

// netflix puts one of go-concurrency-limits' algorithms before a reverse proxy, with that library's defaults.
func netflix(algorithm func() core.Limit) func(*rig.Run, string, float64) string {
	const window, leastRTT, windowSize, firstLimit = 1e9, 1e5, 100, 20
	return func(r *rig.Run, origin string, _ float64) string {
		slots, err := limiter.NewDefaultLimiter(algorithm(), window, window, leastRTT, windowSize,
			strategy.NewSimpleStrategy(firstLimit), limit.NoopLimitLogger{}, core.EmptyMetricRegistryInstance)
		r.Check(err)
		target, err := url.Parse(origin)
		r.Check(err)
		proxy := httputil.NewSingleHostReverseProxy(target)
		proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 256}
		proxy.ErrorLog = log.New(io.Discard, "", 0)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			slot, acquired := slots.Acquire(request.Context())
			if !acquired {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			reply := httptest.NewRecorder()
			proxy.ServeHTTP(reply, request)
			if reply.Code >= http.StatusInternalServerError {
				slot.OnDropped()
			} else {
				slot.OnSuccess()
			}
			w.WriteHeader(reply.Code)
		}))
		r.Cleanup(func() { _ = server.Config.Close() })
		return server.URL
	}
}
