package stats

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir/internal/admin/store"
	"github.com/weir/weir/internal/sleep"
)

const (
	interval      = time.Second
	historyPoints = 600
	// A node that has not reported for silentAfter no longer counts, and is forgotten later.
	silentAfter = 5 * time.Second
	forgetAfter = 10 * time.Minute
	nodeSection = "nodes"
)

// A Point is one second's metrics. A series is named by its metric without "weir_",
// then ":" and each label's value, in the order of the labels' names.
type Point struct {
	At     int64              `json:"at"`    // Unix milliseconds
	Rates  map[string]float64 `json:"rates"` // per second; zeros are left out
	Gauges map[string]float64 `json:"gauges"`
}

func newPoint(at time.Time) Point {
	return Point{At: at.UnixMilli(), Rates: map[string]float64{}, Gauges: map[string]float64{}}
}

// report is what a node tells the others.
type report struct {
	Point
	Version  string              `json:"version"`
	Heavy    []Heavy             `json:"heavy"`
	Distinct map[string]Distinct `json:"crowds"`
}

// A Node is one process of the fleet.
type Node struct {
	Name    string             `json:"name"`
	Version string             `json:"version"`
	Silent  bool               `json:"silent"`
	Gauges  map[string]float64 `json:"gauges"`
}

// A View is the whole fleet, now and over the last ten minutes.
type View struct {
	Nodes    []Node
	Points   []Point
	Heavy    []Heavy
	Distinct map[string]Distinct
	// CutOff means that the other nodes cannot be heard, so their silence says nothing of them.
	CutOff bool
}

// A Monitor samples this node once a second, and joins in what the others report.
type Monitor struct {
	Name, Version string
	Metrics       prometheus.Gatherer
	Clients       *Clients
	// Shared is where the nodes leave their reports for each other. It is nil on a single node.
	Shared store.Store
	// OnCutOff is called each time that Shared fails.
	OnCutOff func(context.Context)

	totals   map[string]float64
	totalsAt time.Time

	mu     sync.Mutex
	own    report
	others map[string]receivedReport
	view   View
	cutOff bool
}

// receivedReport is a report and when it last changed, by this node's clock, so that clocks need not agree.
type receivedReport struct {
	report
	changed time.Time
}

// Run works until ctx ends.
func (m *Monitor) Run(ctx context.Context) {
	m.sample(time.Now())
	var sharing sync.WaitGroup
	defer sharing.Wait()
	if m.Shared != nil { // apart, so that a stalled Redis does not stall the charts
		sharing.Go(func() {
			for sleep.For(ctx, interval) == nil {
				m.share(ctx, time.Now())
			}
			_ = m.Shared.Put(context.WithoutCancel(ctx), nodeSection, m.Name, nil)
		})
	}
	for sleep.For(ctx, interval) == nil {
		m.sample(time.Now())
	}
}

// View returns the points after a time, and the present state.
func (m *Monitor) View(after int64) View {
	m.mu.Lock()
	defer m.mu.Unlock()
	view := m.view
	view.CutOff = m.cutOff
	first, _ := slices.BinarySearchFunc(view.Points, after+1, func(p Point, at int64) int { return int(p.At - at) })
	view.Points = append([]Point{}, view.Points[first:]...)
	return view
}

func (m *Monitor) sample(now time.Time) {
	own := report{Point: m.measure(now), Version: m.Version}
	own.Heavy, own.Distinct = m.Clients.Read(now)
	m.mu.Lock()
	defer m.mu.Unlock()
	reports := map[string]receivedReport{}
	maps.Copy(reports, m.others)
	m.own = own
	reports[m.Name] = receivedReport{own, now}
	history := m.view.Points[max(len(m.view.Points)+1-historyPoints, 0):]
	m.view = join(reports, now)
	m.view.Points = append(history, m.view.Points...)
}

func (m *Monitor) measure(now time.Time) Point {
	point := newPoint(now)
	totals := map[string]float64{}
	families, _ := m.Metrics.Gather() // with an error it still returns what it could gather
	for _, family := range families {
		name, ours := strings.CutPrefix(family.GetName(), "weir_")
		if !ours {
			continue
		}
		for _, metric := range family.GetMetric() {
			labels := ""
			for _, label := range metric.GetLabel() {
				labels += ":" + label.GetValue()
			}
			switch {
			case metric.Gauge != nil:
				point.Gauges[name+labels] = metric.Gauge.GetValue()
			case metric.Counter != nil:
				totals[name+labels] = metric.Counter.GetValue()
			case metric.Histogram != nil:
				totals[name+"_sum"+labels] = metric.Histogram.GetSampleSum()
				totals[name+"_count"+labels] = float64(metric.Histogram.GetSampleCount())
			}
		}
	}
	for series, total := range totals {
		// A room's total covers all nodes, so its first reading is history and not a rate.
		if before := m.totals[series]; m.totals != nil && total > before && (before > 0 || !isShared(series)) {
			point.Rates[series] = (total - before) / now.Sub(m.totalsAt).Seconds()
		}
	}
	m.totals = totals
	m.totalsAt = now
	return point
}
