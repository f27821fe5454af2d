package gateway

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/weir/weir/httplimit"
)

// Metrics are the gateway's counts. They outlast reloads, and no label holds
// anything that a client sent.
type Metrics struct {
	upstreamUp       *prometheus.GaugeVec
	upstreamDuration prometheus.Histogram
	upstreamReplies  [6]prometheus.Counter // by status class; 0 is no reply

	mu    sync.Mutex
	rules map[string]*ruleCounts
}

type ruleCounts struct {
	total  [httplimit.Failed + 1]atomic.Uint64
	logged [httplimit.Failed + 1]uint64
}

var decisionsDesc = prometheus.NewDesc("weir_limit_decisions_total", "Requests and messages, by rule and by what the rule did.", []string{"rule", "verdict"}, nil)

// NewMetrics registers the metrics.
func NewMetrics(registry prometheus.Registerer) *Metrics {
	auto := promauto.With(registry)
	m := &Metrics{
		rules:      map[string]*ruleCounts{},
		upstreamUp: auto.NewGaugeVec(prometheus.GaugeOpts{Name: "weir_upstream_up", Help: "0 if the last attempt to connect failed."}, []string{"upstream"}),
		upstreamDuration: auto.NewHistogram(prometheus.HistogramOpts{
			Name: "weir_upstream_duration_seconds", Help: "Time until the upstream's reply began.",
			Buckets: []float64{.001, .005, .025, .1, .25, .5, 1, 2.5, 5, 10, 30},
		}),
	}
	replies := auto.NewCounterVec(prometheus.CounterOpts{Name: "weir_upstream_replies_total", Help: "The upstream's replies by status class, or error."}, []string{"status"})
	m.upstreamReplies[0] = replies.WithLabelValues("error")
	for class := 1; class < len(m.upstreamReplies); class++ {
		m.upstreamReplies[class] = replies.WithLabelValues(strconv.Itoa(class) + "xx")
	}
	registry.MustRegister(m)
	return m
}

func (m *Metrics) observeUpstream(status int, took time.Duration) {
	m.upstreamReplies[min(status/100, 5)].Inc()
	m.upstreamDuration.Observe(took.Seconds())
}

// RuleObserver returns the function that counts a rule's verdicts.
func (m *Metrics) RuleObserver(rule string) func(httplimit.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	counts := m.rules[rule]
	if counts == nil {
		counts = &ruleCounts{}
		m.rules[rule] = counts
	}
	return func(event httplimit.Event) { counts.total[event.Verdict].Add(1) }
}

// Describe implements prometheus.Collector.
func (m *Metrics) Describe(out chan<- *prometheus.Desc) { out <- decisionsDesc }

// Collect implements prometheus.Collector.
func (m *Metrics) Collect(out chan<- prometheus.Metric) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for rule, counts := range m.rules {
		for verdict := range counts.total {
			out <- prometheus.MustNewConstMetric(decisionsDesc, prometheus.CounterValue, float64(counts.total[verdict].Load()), rule, httplimit.Verdict(verdict).String())
		}
	}
}

// LogSummary writes one line for each rule that has held anything back since the last summary.
func (m *Metrics) LogSummary(log *slog.Logger) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, rule := range slices.Sorted(maps.Keys(m.rules)) {
		counts, active := m.rules[rule], false
		attrs := []slog.Attr{slog.String("rule", rule)}
		for verdict := range counts.total {
			total := counts.total[verdict].Load()
			if fresh := total - counts.logged[verdict]; fresh > 0 {
				attrs = append(attrs, slog.Uint64(httplimit.Verdict(verdict).String(), fresh))
				active = active || httplimit.Verdict(verdict) != httplimit.Passed
			}
			counts.logged[verdict] = total
		}
		if active {
			log.LogAttrs(context.Background(), slog.LevelInfo, "a limit is holding clients back", attrs...)
		}
	}
}
