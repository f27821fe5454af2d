// Package background paces the work that nobody is waiting for: it looks for work less often
// while there is none, and tells when people should come first.
package background

import "time"

// A Backoff spaces out the looks for work. Work that comes after a quiet spell waits
// for at most a quarter as long again. The zero Backoff counts from its first use.
type Backoff struct{ busyAt time.Time }

// Reset notes that there was work.
func (b *Backoff) Reset(now time.Time) { b.busyAt = now }

// Wait returns the time until the next look.
func (b *Backoff) Wait(now time.Time, shortest, longest time.Duration) time.Duration {
	if b.busyAt.IsZero() {
		b.busyAt = now
	}
	return min(max(now.Sub(b.busyAt)/4, shortest), longest)
}
