package node

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir/internal/room/line"
)

// A lineSet runs the rooms' lines, which reloads add and remove.
type lineSet struct {
	metrics prometheus.Registerer

	mu sync.Mutex
	// stops are by room, and nil once the node is shutting down. Each returns when its line is closed.
	stops map[string]func()
}

func (n *node) openLineSet() *lineSet {
	lines := &lineSet{metrics: n.metrics, stops: map[string]func(){}}
	if n.redis == nil {
		n.runExclusive(lines.stopAllAtEnd)
	} else {
		n.run(lines.stopAllAtEnd)
	}
	return lines
}

func (lines *lineSet) stopAllAtEnd(ctx context.Context) {
	<-ctx.Done()
	lines.mu.Lock()
	defer lines.mu.Unlock()
	var stopping sync.WaitGroup
	for _, stop := range lines.stops {
		stopping.Go(stop)
	}
	stopping.Wait()
	lines.stops = nil
}

func (lines *lineSet) start(name string, l *line.Line) {
	lines.mu.Lock()
	defer lines.mu.Unlock()
	if lines.stops == nil {
		_ = l.Close() // nothing has been written to it
		return
	}
	metrics := measureLine(name, l)
	lines.metrics.MustRegister(metrics)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { l.Run(ctx) })
	lines.stops[name] = func() {
		lines.metrics.Unregister(metrics)
		cancel()
		running.Wait()
	}
}

// stop leaves the line stored, so a room that is put back has it again.
func (lines *lineSet) stop(name string) {
	lines.mu.Lock()
	defer lines.mu.Unlock()
	if stop := lines.stops[name]; stop != nil {
		stop()
		delete(lines.stops, name)
	}
}

func (n *node) openLine(name string, rules line.Rules) (*line.Line, error) {
	log := n.log.With("room", name)
	if n.redis != nil {
		shared, err := line.Open(line.InRedis(n.redis, n.redisPrefix, name), rules, log)
		if err != nil {
			log.Warn("the line is on hold until it can be read from Redis", "cause", err.Error())
		}
		return shared, nil
	}
	path := n.linePath(name)
	journal, err := line.InFile(path)
	if err != nil {
		return nil, err
	}
	own, err := line.Open(journal, rules, log)
	if err != nil {
		_ = own.Close()
		return nil, fmt.Errorf("%w; restore %s from a backup, or remove it to start an empty line", err, path)
	}
	return own, nil
}

func (n *node) linePath(name string) string {
	return n.config.DataPath(filepath.Join("rooms", name+".line"))
}

// measureLine reports the whole line, so with Redis every node shows the same.
func measureLine(name string, l *line.Line) prometheus.Collector {
	metrics := prometheus.NewRegistry()
	m := meter{prometheus.WrapRegistererWith(prometheus.Labels{"room": name}, metrics)}
	status := l.Status
	m.gauge("weir_room_waiting", "Tickets in line, with those of people who have left.",
		func() float64 { return float64(status().Waiting) })
	m.gauge("weir_room_inside", "People inside.", func() float64 { return float64(status().Inside) })
	m.gauge("weir_room_admit_per_second", "The rate of admission in force.",
		func() float64 { return status().PerSecond })
	m.gauge("weir_room_wait_seconds", "The estimate for a newcomer.", func() float64 { return status().Wait.Seconds() })
	m.up("weir_room_up", "0 while the line's file or Redis fails.", func() bool { return status().Phase != line.Delayed })
	m.counter("weir_room_admitted_total", "People admitted.", func() uint64 { return status().Admitted })
	return metrics
}
