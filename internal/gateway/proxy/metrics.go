package proxy

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Metrics describe the upstreams. They outlast reloads, and no label holds anything that a client sent.
type Metrics struct {
	up       *prometheus.GaugeVec
	duration prometheus.Histogram
	crowded  prometheus.Counter
	replies  [6]prometheus.Counter // by status class; 0 is no reply
}

// NewMetrics registers the metrics.
func NewMetrics(registry prometheus.Registerer) *Metrics {
	auto := promauto.With(registry)
	m := &Metrics{}
	m.up = auto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "weir_upstream_up",
		Help: "0 if the last attempt to connect failed, or if it answers nothing while another does.",
	}, []string{"upstream"})
	m.duration = auto.NewHistogram(prometheus.HistogramOpts{
		Name:    "weir_upstream_duration_seconds",
		Help:    "Time until the upstream's reply began.",
		Buckets: []float64{.001, .005, .025, .1, .25, .5, 1, 2.5, 5, 10, 30},
	})
	m.crowded = auto.NewCounter(prometheus.CounterOpts{
		Name: "weir_upstream_crowded_total",
		Help: "Requests refused because their upstream held its whole share of the connections.",
	})
	replies := auto.NewCounterVec(prometheus.CounterOpts{
		Name: "weir_upstream_replies_total",
		Help: "The upstream's replies by status class, or error.",
	}, []string{"status"})
	m.replies[0] = replies.WithLabelValues("error")
	for class := 1; class < len(m.replies); class++ {
		m.replies[class] = replies.WithLabelValues(strconv.Itoa(class) + "xx")
	}
	return m
}

// ForgetUpstreams comes before new proxies replace the old.
func (m *Metrics) ForgetUpstreams() { m.up.Reset() }

func (m *Metrics) observe(status int, took time.Duration) {
	m.replies[min(status/100, 5)].Inc()
	m.duration.Observe(took.Seconds())
}
