package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/internal/fragile"
	"github.com/weir/weir/internal/rehearse"
	"github.com/weir/weir/internal/report"
	"github.com/weir/weir/internal/testenv"
)

const (
	surgeSeconds = 6
	surgeTimes   = 10
	// busySeconds is how long every set-up has more people trying than its origin can take.
	busySeconds = 40
	leastUseful = 0.9
)

var weakSite = fragile.Options{Capacity: 100, Workers: 10, Backlog: 400, Slowdown: 3}

// A front is one set-up, with an origin of its own.
type front struct {
	name   string
	isWeir bool
	origin *fragile.Origin
	url    string
	result *rehearse.Result
}

// compare sends the same crowd at every set-up at once. The origins wait instead of
// computing, so they do not compete.
func compare(r *rig.Run) {
	best := bestThroughput(r)
	fronts := startFronts(r)
	scenario := rehearse.Usual(surgeSeconds * time.Second)
	scenario.People, scenario.Curve.Name = surgeTimes*surgeSeconds*int(weakSite.Capacity), "even"
	scenario.Patience, scenario.Retry, scenario.GiveUp, scenario.Bots = 2*time.Second, 2*time.Second, time.Minute, 0
	scenario.Clients, scenario.Connections = rehearse.ByHeader, 4096
	var crowds errgroup.Group
	for _, f := range fronts {
		crowds.Go(func() (err error) {
			f.result, err = rehearse.Run(context.Background(), rehearse.Options{Scenario: scenario, URL: f.url})
			return err
		})
	}
	r.Check(crowds.Wait())

	fmt.Printf("%s people in %d s, at an origin that serves %.1f a second at its best.\n", report.Count(scenario.People), surgeSeconds, best)
	rig.Header("in front of the origin", "people served", "requests per success", "order fairness", "useful throughput", "work for nobody", "generator behind")
	weirsBest := 0.0
	for _, f := range fronts {
		served := f.result.Series.Served
		useful := served[min(busySeconds, len(served))-1] / busySeconds / best
		rig.Row(f.name, report.Count(f.result.Served), report.Number(f.result.RequestsPerSuccess), fmt.Sprintf("%.2f", f.result.Fairness),
			report.Percent(useful), report.Count(int(f.origin.Counts().Wasted)), fmt.Sprint(f.result.Generator.Behind))
		if f.isWeir {
			weirsBest = max(weirsBest, useful)
		}
	}
	if weirsBest < leastUseful {
		r.Fatalf("Weir kept the origin under %s of its best", report.Percent(leastUseful))
	}
}

func startOrigin(r *rig.Run) (*fragile.Origin, *httptest.Server) {
	origin := fragile.New(weakSite)
	server := httptest.NewServer(origin)
	r.Cleanup(server.Close)
	return origin, server
}

func startFronts(r *rig.Run) (fronts []*front) {
	add := func(name string, isWeir bool, start func(origin *httptest.Server) string) {
		origin, server := startOrigin(r)
		fronts = append(fronts, &front{name: name, isWeir: isWeir, origin: origin, url: start(server)})
	}
	add("nothing", false, func(origin *httptest.Server) string { return origin.URL })
	for _, rate := range []int{95, 98} {
		// The queues are of no time, half a second, the least patience, and far more.
		for _, queue := range []string{"burst=10 nodelay", "burst=50", "burst=90 delay=10", "burst=1000"} {
			add(fmt.Sprintf("nginx, `rate=%dr/s %s`", rate, queue), false, func(origin *httptest.Server) string {
				return testenv.StartNginx(r, fmt.Sprintf(`
limit_req_zone $server_port zone=site:1m rate=%dr/s;
upstream origin { server %s; keepalive 64; }
server { listen LISTEN; location / { limit_req zone=site %s; limit_req_log_level info; proxy_pass http://origin; proxy_http_version 1.1; proxy_set_header Connection ""; } }`,
					rate, origin.Listener.Addr(), queue)).URL
			})
		}
		add(fmt.Sprintf("Weir, `admit: %d/1s`", rate), true, func(origin *httptest.Server) string {
			return testenv.StartWeir(r, fmt.Sprintf("upstream: %s\ntrusted_proxies: [127.0.0.1]\nrooms: [{name: launch, admit: %d/1s}]", origin.URL, rate)).URL
		})
	}
	return fronts
}

// bestThroughput keeps every worker busy, with no request waiting.
func bestThroughput(r *rig.Run) float64 {
	const length = 4 * time.Second
	origin, server := startOrigin(r)
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: weakSite.Workers}}
	start := time.Now()
	var clients sync.WaitGroup
	for range weakSite.Workers {
		clients.Go(func() {
			for time.Since(start) < length {
				response, err := client.Get(server.URL)
				r.Check(err)
				_, _ = io.Copy(io.Discard, response.Body)
				r.Check(response.Body.Close())
			}
		})
	}
	clients.Wait()
	return float64(origin.Counts().Served) / time.Since(start).Seconds()
}
