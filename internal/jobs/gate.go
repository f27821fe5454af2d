package jobs

import (
	"slices"
	"sync"
	"time"
)

// catchUp is how much lateness of its timer a gate makes good.
const catchUp = 10 * time.Millisecond

// A gate holds this process to its share of a Pace. The concurrency is shared out
// as slots, and each slot carries an equal part of the rate.
type gate struct {
	name string
	Pace
	isRehearsal bool // it is open only during one

	mu              sync.Mutex
	slots, busy     int
	leasedUntil     time.Time
	closed          bool
	next            time.Time // the earliest that another call may start
	timer           *time.Timer
	urgent, patient []chan bool
}

func (s *Service) newGate(name string, pace Pace) *gate {
	g := &gate{name: name, Pace: pace}
	s.gates = append(s.gates, g)
	return g
}

// ahead returns how many jobs to fetch: those at work, and about a second's more, up to most.
func (g *gate) ahead(most int) int {
	if g.Rate.Count == 0 {
		return g.Concurrency + most
	}
	return g.Concurrency + int(min(1+float64(g.Rate.Count)/g.Rate.Period.Seconds(), float64(most)))
}

// enter waits for a turn, which leave must end. It returns false if the job should
// go back to the queue, for another process.
func (g *gate) enter(urgent bool) bool {
	turn := make(chan bool, 1)
	g.change(func() {
		if urgent {
			g.urgent = append(g.urgent, turn)
		} else {
			g.patient = append(g.patient, turn)
		}
	})
	return <-turn
}

func (g *gate) leave() { g.change(func() { g.busy-- }) }

// pause starts no call for a while.
func (g *gate) pause(wait time.Duration) {
	g.change(func() { g.next = later(g.next, time.Now().Add(wait)) })
}

// close sends back whoever waits, now or later.
func (g *gate) close() { g.change(func() { g.closed = true }) }

// shrink gives up any slots above most, and returns how many are still in use or held.
func (g *gate) shrink(most int) (held int) {
	g.change(func() {
		g.slots = min(g.slots, most)
		held = max(g.slots, g.busy)
	})
	return held
}

// lease sets the slots that the database has granted.
func (g *gate) lease(slots int, until time.Time) {
	g.change(func() {
		g.slots = slots
		g.leasedUntil = until
	})
}

func (g *gate) isOpen() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.openAt(time.Now())
}

func (g *gate) openAt(now time.Time) bool {
	return g.slots > 0 && !g.closed && now.Before(g.leasedUntil)
}

func (g *gate) change(apply func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	apply()
	now := time.Now()
	if !g.openAt(now) {
		for _, turn := range slices.Concat(g.urgent, g.patient) {
			turn <- false
		}
		g.urgent, g.patient = nil, nil
	}
	for g.busy < g.slots && len(g.urgent)+len(g.patient) > 0 {
		if wait := g.next.Sub(now); wait > 0 {
			g.wakeIn(wait)
			return
		}
		line := &g.patient
		if len(g.urgent) > 0 {
			line = &g.urgent
		}
		(*line)[0] <- true
		*line = (*line)[1:]
		g.busy++
		if g.Rate.Count > 0 {
			interval := float64(g.Rate.Period) / float64(g.Rate.Count) * float64(g.Concurrency) / float64(g.slots)
			g.next = later(g.next, now.Add(-catchUp)).Add(time.Duration(interval))
		}
	}
}

func (g *gate) wakeIn(wait time.Duration) {
	if g.timer == nil {
		g.timer = time.AfterFunc(wait, func() { g.change(func() {}) })
	} else {
		g.timer.Reset(wait)
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
