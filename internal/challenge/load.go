package challenge

import (
	"math"
	"sync"
	"time"
)

const (
	maxRise    = 8
	loadMemory = 10 * time.Second
)

// load follows the rate at which challenges are issued.
type load struct {
	busyRate float64

	mu        sync.Mutex
	perSecond float64
	last      time.Time
}

// factor counts one challenge, and returns how much harder it should be.
func (l *load) factor(now time.Time) float64 {
	if l.busyRate == 0 {
		return 1
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if now.After(l.last) {
		l.perSecond *= math.Exp(-now.Sub(l.last).Seconds() / loadMemory.Seconds())
		l.last = now
	}
	l.perSecond += 1 / loadMemory.Seconds()
	return min(max(l.perSecond/l.busyRate, 1), maxRise)
}
