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
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/loadtest/origin"
	"github.com/weir/weir/internal/loadtest/rehearse"
	"github.com/weir/weir/internal/loadtest/report"
	"github.com/weir/weir/internal/testenv"
)

const (
	surgeSeconds = 5
	surgeTimes   = 10
	// runTime ends while more people are still trying than the origin can take.
	runTime     = 35 * time.Second
	leastUseful = 0.9
)

var weakSite = origin.Options{Capacity: 100, Workers: 10, Backlog: 400, Slowdown: 3}

// A front is what stands before an origin. start returns its URL.
type front struct {
	name   string
	isWeir bool
	start  func(r *rig.Run, origin *httptest.Server) string
}

// compare sends the same crowd at each set-up. The origins wait instead of computing, so
// a few can run at once. More would stall this process, and a stall tips every origin over.
func compare(r *rig.Run) {
	best := bestThroughput(r)
	scenario := rehearse.Usual(surgeSeconds * time.Second)
	scenario.Mode = rehearse.Light
	scenario.People, scenario.Curve.Name = surgeTimes*surgeSeconds*int(weakSite.Capacity), "even"
	scenario.Patience, scenario.Retry, scenario.GiveUp, scenario.Bots = 2*time.Second, 2*time.Second, time.Minute, 0
	scenario.Clients, scenario.Connections, scenario.TimeLimit = rehearse.ByHeader, 2048, runTime
	fmt.Printf("%s people in %d s, followed for %v, at an origin that serves %.1f a second at its best.\n",
		report.Count(scenario.People), surgeSeconds, runTime, best)
	rig.Header("in front of the origin", "people served", "requests per success", "order fairness",
		"useful throughput", "work for nobody", "generator behind")

	// nginx's queues are of no time, half a second, the least patience, and far more.
	tunedAt := func(rate int) []front {
		return []front{
			nginx(rate, "burst=10 nodelay"), nginx(rate, "burst=50"), nginx(rate, "burst=90 delay=10"), room(rate),
		}
	}
	weirsBest := 0.0
	for _, fronts := range [][]front{tunedAt(95), tunedAt(98), {nginx(95, "burst=1000"), nothing}} {
		r.Scope(func() {
			origins, results := sendCrowds(r, scenario, fronts)
			for i, result := range results {
				useful := float64(result.Served) / result.Seconds / best
				rig.Row(fronts[i].name, report.Count(result.Served), report.Number(result.RequestsPerSuccess),
					fmt.Sprintf("%.2f", result.Fairness),
					report.Percent(useful), report.Count(int(origins[i].Counts().Wasted)),
					fmt.Sprint(result.Generator.Behind))
				if fronts[i].isWeir {
					weirsBest = max(weirsBest, useful)
				}
			}
		})
	}
	if weirsBest < leastUseful {
		r.Fatalf("Weir kept the origin under %s of its best", report.Percent(leastUseful))
	}
}

func sendCrowds(r *rig.Run, scenario rehearse.Scenario, fronts []front) ([]*origin.Origin, []*rehearse.Result) {
	origins, urls, results := make([]*origin.Origin, len(fronts)), make([]string, len(fronts)),
		make([]*rehearse.Result, len(fronts))
	for i, f := range fronts {
		var server *httptest.Server
		origins[i], server = startOrigin(r)
		urls[i] = f.start(r, server)
	}
	var crowds errgroup.Group
	for i, url := range urls {
		crowds.Go(func() (err error) {
			results[i], err = rehearse.Run(context.Background(), rehearse.Options{Scenario: scenario, URL: url})
			return err
		})
	}
	r.Check(crowds.Wait())
	return origins, results
}

func startOrigin(r *rig.Run) (*origin.Origin, *httptest.Server) {
	origin := origin.New(weakSite)
	server := httptest.NewServer(origin)
	r.Cleanup(func() { _ = server.Config.Close() }) // without waiting for the backlog
	return origin, server
}

var nothing = front{name: "nothing", start: func(_ *rig.Run, origin *httptest.Server) string { return origin.URL }}

func nginx(rate int, queue string) front {
	return front{name: fmt.Sprintf("nginx, `rate=%dr/s %s`", rate, queue),
		start: func(r *rig.Run, origin *httptest.Server) string {
			return testenv.StartNginx(r, fmt.Sprintf(`
limit_req_zone $server_port zone=site:1m rate=%dr/s;
upstream origin { server %s; keepalive 64; }
server { listen LISTEN; location / { limit_req zone=site %s; limit_req_log_level info;
	proxy_pass http://origin; proxy_http_version 1.1; proxy_set_header Connection ""; } }`,
				rate, origin.Listener.Addr(), queue)).URL
		}}
}

func room(rate int) front {
	return front{name: fmt.Sprintf("Weir, `admit: %d/1s`", rate), isWeir: true,
		start: func(r *rig.Run, origin *httptest.Server) string {
			const config = "upstream: %s\ntrusted_proxies: [127.0.0.1]\nrooms: [{name: launch, admit: %d/1s}]"
			return e2e.StartWeir(r, fmt.Sprintf(config, origin.URL, rate)).URL
		}}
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
