package stats

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/admin/store"
)

// isShared reports a counter that every node reads from one place, and so must not be added up.
func isShared(series string) bool { return strings.HasPrefix(series, "room_") }

// share is also a heartbeat: on a quiet node, nothing else would find that Redis has gone.
func (m *Monitor) share(ctx context.Context, now time.Time) {
	err := m.exchange(ctx, now)
	if err != nil && ctx.Err() == nil {
		m.OnCutOff(ctx)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.cutOff = err != nil
}

func (m *Monitor) exchange(ctx context.Context, now time.Time) error {
	m.mu.Lock()
	own := m.own
	before := m.others
	m.mu.Unlock()
	if err := store.Write(ctx, m.Shared, nodeSection, m.Name, own); err != nil {
		return err
	}
	reports, err := store.Read[report](ctx, m.Shared, nodeSection)
	if err != nil {
		return err
	}
	others := map[string]receivedReport{}
	for name, latest := range reports {
		other, known := before[name]
		if !known || other.At != latest.At {
			other = receivedReport{latest, now}
		}
		others[name] = other
		if now.Sub(other.changed) > forgetAfter {
			_ = m.Shared.Put(ctx, nodeSection, name, nil)
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.others = others
	return nil
}

// join adds rates up, and takes the highest of each gauge.
func join(reports map[string]receivedReport, now time.Time) View {
	point := newPoint(now)
	view := View{Points: []Point{point}, Distinct: map[string]Distinct{}}
	for _, name := range slices.Sorted(maps.Keys(reports)) {
		r := reports[name]
		node := Node{Name: name, Version: r.Version, Silent: now.Sub(r.changed) > silentAfter, Gauges: r.Gauges}
		view.Nodes = append(view.Nodes, node)
		if node.Silent {
			continue
		}
		for series, rate := range r.Rates {
			if isShared(series) {
				rate = max(rate-point.Rates[series], 0)
			}
			point.Rates[series] += rate
		}
		for series, value := range r.Gauges {
			point.Gauges[series] = max(point.Gauges[series], value)
		}
		for rule, distinct := range r.Distinct {
			view.Distinct[rule] = view.Distinct[rule].Union(distinct)
		}
		for _, heavy := range r.Heavy {
			isSame := func(h Heavy) bool { return h.Rule == heavy.Rule && slices.Equal(h.Key, heavy.Key) }
			i := slices.IndexFunc(view.Heavy, isSame)
			if i < 0 {
				view.Heavy = append(view.Heavy, heavy)
				continue
			}
			view.Heavy[i].PerSecond += heavy.PerSecond
			view.Heavy[i].RefusedPerSecond += heavy.RefusedPerSecond
		}
	}
	view.Heavy = heaviest(view.Heavy)
	return view
}
