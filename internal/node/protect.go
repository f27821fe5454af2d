package node

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir/internal/clientaddr"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/protect"
	"github.com/weir/weir/internal/stage"
)

// guards protect the upstreams and outlast reloads. They are also the collector of their metrics.
type guards struct{ protect.Set }

// stageFor returns the guard of an upstream, or nil if it is not protected.
func (g *guards) stageFor(upstream string, settings *config.Protect, clients clientaddr.Finder) stage.Stage {
	if !settings.IsOn() {
		return nil
	}
	options := settings.Options()
	options.Clients = clients
	return g.Guard(upstream, options)
}

func guardMetric(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

var (
	guardLimit = guardMetric("weir_protect_limit",
		"Requests that the upstream may work on at once, as learnt.", "upstream")
	guardInFlight = guardMetric("weir_protect_in_flight",
		"Requests that count against the limit.", "upstream")
	guardWaiting = guardMetric("weir_protect_waiting",
		"Requests in the queue.", "upstream")
	guardLatency = guardMetric("weir_protect_latency_seconds",
		"The upstream's mean time to a reply's header, lately.", "upstream")
	guardBaseline = guardMetric("weir_protect_baseline_seconds",
		"What the same requests take while the upstream is at ease.", "upstream")
	guardCapacity = guardMetric("weir_protect_capacity_per_second",
		"The upstream's throughput when it was last full, or 0.", "upstream")
	guardRequests = guardMetric("weir_protect_requests_total",
		"Requests by result: passed, delayed, refused or left.", "upstream", "result")
)

func (g *guards) Describe(descriptions chan<- *prometheus.Desc) {
	all := []*prometheus.Desc{
		guardLimit, guardInFlight, guardWaiting, guardLatency, guardBaseline, guardCapacity, guardRequests,
	}
	for _, description := range all {
		descriptions <- description
	}
}

func (g *guards) Collect(metrics chan<- prometheus.Metric) {
	for _, s := range g.Statuses() {
		gauges := map[*prometheus.Desc]float64{
			guardLimit: float64(s.Limit), guardInFlight: float64(s.InFlight), guardWaiting: float64(s.Waiting),
			guardLatency: s.Latency.Seconds(), guardBaseline: s.Baseline.Seconds(), guardCapacity: s.PerSecond,
		}
		for description, value := range gauges {
			metrics <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, s.Name)
		}
		results := map[string]int64{"passed": s.Passed, "delayed": s.Delayed, "refused": s.Refused, "left": s.Left}
		for result, count := range results {
			metrics <- prometheus.MustNewConstMetric(guardRequests, prometheus.CounterValue, float64(count), s.Name, result)
		}
	}
}
