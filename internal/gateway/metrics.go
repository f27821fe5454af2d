package gateway

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir/internal/rules"
)

// Metrics count what the rules decide. They outlast reloads, and no label holds anything that a client sent.
type Metrics struct {
	mu    sync.Mutex
	rules map[string]*ruleCounts
}

type ruleCounts struct {
	total  [rules.Failed + 1]atomic.Uint64
	logged [rules.Failed + 1]uint64
}

var decisionsDesc = prometheus.NewDesc("weir_limit_decisions_total",
	"Requests and messages: passed, delayed, refused, banned, would_refuse, or failed. The rule _weir is Weir's own bound.",
	[]string{"rule", "verdict"}, nil)

// NewMetrics registers the metrics.
func NewMetrics(registry prometheus.Registerer) *Metrics {
	m := &Metrics{rules: map[string]*ruleCounts{}}
	registry.MustRegister(m)
	return m
}

// RuleObserver returns the function that counts a rule's verdicts.
func (m *Metrics) RuleObserver(rule string) func(rules.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	counts := m.rules[rule]
	if counts == nil {
		counts = &ruleCounts{}
		m.rules[rule] = counts
	}
	return func(event rules.Event) { counts.total[event.Verdict].Add(1) }
}

// Describe implements prometheus.Collector.
func (m *Metrics) Describe(out chan<- *prometheus.Desc) { out <- decisionsDesc }

// Collect implements prometheus.Collector.
func (m *Metrics) Collect(out chan<- prometheus.Metric) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for rule, counts := range m.rules {
		for verdict := range counts.total {
			total := float64(counts.total[verdict].Load())
			name := rules.Verdict(verdict).String()
			out <- prometheus.MustNewConstMetric(decisionsDesc, prometheus.CounterValue, total, rule, name)
		}
	}
}

// LogSummary writes one line for each rule that has held anything back since the last summary.
func (m *Metrics) LogSummary(log *slog.Logger) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, rule := range slices.Sorted(maps.Keys(m.rules)) {
		counts := m.rules[rule]
		active := false
		attrs := []slog.Attr{slog.String("rule", rule)}
		for verdict := range counts.total {
			total := counts.total[verdict].Load()
			if fresh := total - counts.logged[verdict]; fresh > 0 {
				attrs = append(attrs, slog.Uint64(rules.Verdict(verdict).String(), fresh))
				active = active || rules.Verdict(verdict) != rules.Passed
			}
			counts.logged[verdict] = total
		}
		if active {
			log.LogAttrs(context.Background(), slog.LevelInfo, "a limit is holding clients back", attrs...)
		}
	}
}
