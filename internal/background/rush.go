package background

import (
	"sync"
	"time"
)

const (
	// rushMemory is how long a rush lasts after the last sign of it.
	rushMemory = time.Second
	// The signs are waits of these lengths.
	longDatabaseWait = 250 * time.Millisecond
	longCPUWait      = 20 * time.Millisecond
)

// A Rush is on while people are being served, and either they wait for the database or the process
// is short of CPU. Background work alone, however heavy, makes none. The zero Rush is off.
type Rush struct {
	mu               sync.Mutex
	servedAt, signAt time.Time
}

// Served notes that a person has had the database's answer, and how long it took.
func (r *Rush) Served(now time.Time, waited time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.servedAt = now
	if waited >= longDatabaseWait {
		r.signAt = now
	}
}

// Crowded notes that many people were waiting at once.
func (r *Rush) Crowded(now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.signAt = now
}

// IsOn reports whether background work should do no more than keep moving, given the CPUWait.
func (r *Rush) IsOn(now time.Time, cpuWait time.Duration) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	isStarved := cpuWait >= longCPUWait && now.Sub(r.servedAt) < rushMemory
	return isStarved || now.Sub(r.signAt) < rushMemory
}
