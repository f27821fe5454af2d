package protect

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Status is what a guard has learnt, and what it is doing.
type Status struct {
	Name string
	// Limit is how many requests the upstream may work on at once.
	Limit, InFlight, Waiting int
	// Latency is the mean time to a reply's header, lately, and Baseline what the same requests take at ease.
	Latency, Baseline time.Duration
	// PerSecond is the most that the upstream is thought to serve. It is zero until it has once been full.
	PerSecond float64
	Counts
}

// Status returns the figures of this moment.
func (g *Guard) Status() Status {
	g.mu.Lock()
	defer g.mu.Unlock()
	gate := g.gate
	return Status{
		Name: g.name, Limit: gate.limit, InFlight: gate.inFlight(), Waiting: gate.queue.len(),
		Latency: gate.last.latency, Baseline: gate.last.baseline(), PerSecond: gate.capacity, Counts: gate.counts,
	}
}

// A Set keeps a guard for each upstream from one configuration to the next. The zero value is empty.
type Set struct {
	mu     sync.Mutex
	guards map[string]*Guard
	wanted map[string]bool
}

// Guard returns the guard of this name, new or not, with these options.
func (s *Set) Guard(name string, options Options) *Guard {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.guards == nil {
		s.guards = map[string]*Guard{}
		s.wanted = map[string]bool{}
	}
	if s.guards[name] == nil {
		s.guards[name] = New(name, options)
	}
	s.wanted[name] = true
	s.guards[name].Configure(options)
	return s.guards[name]
}

// Prune forgets the guards that have not been asked for since it was last called.
func (s *Set) Prune() {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.guards, func(name string, _ *Guard) bool { return !s.wanted[name] })
	clear(s.wanted)
}

// Statuses returns the status of each guard, by name.
func (s *Set) Statuses() []Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	var statuses []Status
	for _, guard := range s.guards {
		statuses = append(statuses, guard.Status())
	}
	slices.SortFunc(statuses, func(a, b Status) int { return strings.Compare(a.Name, b.Name) })
	return statuses
}
