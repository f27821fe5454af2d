package jobs

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// reportAge is how long a Report serves scrapes, as it counts what may be millions.
const reportAge = 5 * time.Second

type counters struct{ attempts, messages *prometheus.CounterVec }

func (c counters) step(at *flowStep, kind endingKind) {
	if !at.flow.IsRehearsal() {
		c.attempts.WithLabelValues(at.flow.Name, at.Name, string(kind)).Inc()
	}
}

func (s *Service) measure() {
	auto := promauto.With(s.Metrics)
	s.counts = counters{
		attempts: auto.NewCounterVec(prometheus.CounterOpts{
			Name: "weir_step_results_total",
			Help: "Attempts at steps in this process: passed, rejected, published, sent, dropped or failed.",
		}, []string{"form", "step", "result"}),
		messages: auto.NewCounterVec(prometheus.CounterOpts{
			Name: "weir_sms_messages_total",
			Help: "Each code, late_code or text from this process: sent, queued by Kannel, failed or expired.",
		}, []string{"kind", "result"}),
	}
	for _, at := range s.steps {
		if at.flow.IsRehearsal() {
			continue
		}
		// Starting at zero makes the first failure an increase, which alerts can see.
		s.counts.attempts.WithLabelValues(at.flow.Name, at.Name, string(failed))
	}
	g := &gauges{service: s}
	g.read()
	s.Metrics.MustRegister(g)
}

var (
	workersGauge = newGauge("weir_workers", "Live worker processes.")
	backlogGauge = newGauge("weir_form_backlog", "Rows that have yet to get their first job.", "form")
	jobsGauge    = newGauge("weir_jobs",
		"Jobs over all nodes: waiting, running, retrying, awaiting_outcome or failed.", "form", "step", "state")
	budgetGauge = newGauge("weir_sms_daily_budget", "The most messages in a UTC day.")
	usedGauge   = newGauge("weir_sms_used_today", "Messages paid for in this UTC day, over all nodes.")

	smsQueueGauge  = newGauge("weir_sms_queue_length", "Codes that wait to be sent, over all nodes.", "kind")
	smsOldestGauge = newGauge("weir_sms_queue_oldest_seconds", "How long the code at the head of the queue has waited.")
	smsUpGauge     = newGauge("weir_sms_gateway_up", "0 while the gateway fails, or its link is down.")
	smsHeldGauge   = newGauge("weir_sms_held_by_gateway",
		"Messages that the gateway has queued while its link is down.")
	smsWaitGauge = newGauge("weir_sms_queue_wait_seconds",
		"The estimated wait of a late code; absent while none can be sent.")
)

func newGauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

// gauges shows the latest Report, and nothing while the database is down. A scrape
// never waits: it has the next one read for those that follow.
type gauges struct {
	service *Service

	report  atomic.Pointer[Report]
	reading atomic.Bool
}

func (g *gauges) read() {
	ctx, cancel := context.WithTimeout(context.Background(), choreTimeout)
	defer cancel()
	if report, err := g.service.Report(ctx); err == nil {
		g.report.Store(&report)
	} else {
		g.report.Store(nil)
	}
}

func (g *gauges) Describe(descriptions chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{
		workersGauge, backlogGauge, jobsGauge, budgetGauge, usedGauge,
		smsQueueGauge, smsHeldGauge, smsWaitGauge, smsOldestGauge, smsUpGauge,
	} {
		descriptions <- description
	}
}

func (g *gauges) Collect(metrics chan<- prometheus.Metric) {
	if g.reading.CompareAndSwap(false, true) {
		go func() {
			g.read()
			time.AfterFunc(reportAge, func() { g.reading.Store(false) })
		}()
	}
	report := g.report.Load()
	if report == nil {
		return
	}
	show := func(description *prometheus.Desc, value int64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, float64(value), labels...)
	}
	show(workersGauge, int64(report.Workers))
	for _, form := range report.Forms {
		show(backlogGauge, form.Backlog, form.Form)
		for _, step := range form.Steps {
			for state, count := range map[string]int64{
				"waiting": step.Waiting, "running": step.Running, "retrying": step.Retrying,
				"awaiting_outcome": step.Awaiting, "failed": step.Failed,
			} {
				show(jobsGauge, count, form.Form, step.Step, state)
			}
		}
	}
	if sms := report.SMS; sms != nil {
		show(budgetGauge, sms.Budget)
		show(usedGauge, sms.Used)
		show(smsQueueGauge, sms.Prompt, "code")
		show(smsQueueGauge, sms.Late, "late_code")
		show(smsHeldGauge, sms.Held)
		show(smsOldestGauge, int64(sms.Oldest))
		if sms.Wait != nil {
			show(smsWaitGauge, int64(*sms.Wait))
		}
		if sms.GatewayUp {
			show(smsUpGauge, 1)
		} else {
			show(smsUpGauge, 0)
		}
	}
}
