package main

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/internal/testenv"
)

// Each peer limits by client address, keeps its upstream connections alive, and
// writes no access log.

func limitOf(t traffic) string { return fmt.Sprintf("limits: [{name: api, rate: %d/s}]", t.perSecond) }

func (b bench) newWeir(config string) *testenv.Weir {
	w := testenv.NewWeir(b, fmt.Sprintf("upstream: http://%s\n%s", b.origin, config))
	w.Wrapper = rig.OnMeasuredCore
	return w
}

func (b bench) startWeir(config string) *testenv.Weir {
	w := b.newWeir(config)
	w.Restart(b)
	return w
}

func (b bench) startPinned(addr string, command ...string) string {
	command = slices.Concat(rig.OnMeasuredCore, command)
	testenv.Start(b, command[0], command[1:]...).AwaitPort(b, addr)
	url := "http://" + addr
	testenv.Eventually(b, "the peer proxies", func() bool {
		response, err := http.Get(url)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	return url
}

// startTraefik gives it as lazy a garbage collector as Weir sets for itself.
func (b bench) startTraefik(t traffic, redisAddr string) string {
	redis := ""
	if redisAddr != "" {
		redis = fmt.Sprintf(", redis: {endpoints: [%q], poolSize: 64}", redisAddr)
	}
	addr := testenv.FreeAddr(b)
	routes := testenv.WriteFile(b, b.TempDir(), "routes.yaml", fmt.Sprintf(`http:
  routers: {all: {rule: "PathPrefix(`+"`/`"+`)", service: origin, middlewares: [limit]}}
  middlewares: {limit: {rateLimit: {average: %d, burst: %[1]d%s}}}
  services: {origin: {loadBalancer: {servers: [{url: "http://%s"}]}}}
`, t.perSecond, redis, b.origin))
	command := []string{
		"env", "GOGC=400", "traefik", "--entrypoints.web.address=" + addr, "--providers.file.filename=" + routes,
		"--serverstransport.maxidleconnsperhost=1024", "--global.checknewversion=false", "--global.sendanonymoususage=false",
	}
	if *traefikFastProxy {
		command = append(command, "--experimental.fastproxy")
	}
	return b.startPinned(addr, command...)
}

func (b bench) startNginx(t traffic) string {
	return testenv.StartNginx(b, fmt.Sprintf(`
  limit_req_zone $binary_remote_addr zone=api:10m rate=%dr/s;
  limit_req_status 429; error_log stderr crit;
  upstream origin { server %s; keepalive 128; keepalive_requests 100000000; }
  server { listen LISTEN; location / {
    limit_req zone=api burst=%[1]d nodelay;
    proxy_pass http://origin; proxy_http_version 1.1; proxy_set_header Connection "";
  } }`, t.perSecond, b.origin), rig.OnMeasuredCore...).URL
}

func (b bench) startHAProxy(t traffic) string {
	addr := testenv.FreeAddr(b)
	return b.startPinned(addr, "haproxy", "-db", "-f", testenv.WriteFile(b, b.TempDir(), "haproxy.cfg", fmt.Sprintf(`global
  nbthread 1
  maxconn 1000
defaults
  mode http
  timeout connect 5s
  timeout client 30s
  timeout server 30s
listen api
  bind %s
  stick-table type ip size 100k expire 10s store http_req_rate(1s)
  http-request track-sc0 src
  http-request deny deny_status 429 if { sc_http_req_rate(0) gt %d }
  http-reuse always
  server origin %s
`, addr, t.perSecond, b.origin)))
}
