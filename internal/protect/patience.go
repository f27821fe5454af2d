package protect

import "time"

const (
	// impatientShare of the clients that wait must leave before the rest are expected to.
	impatientShare = 0.1
	patienceMemory = 30 * time.Second
)

// patience learns how long clients wait for a reply, from those that give up.
type patience struct {
	// leaving is the recent share that left, and lasted how long those had waited.
	leaving float64
	lasted  time.Duration
	until   time.Duration
}

// note takes the end of a request that had to wait.
func (p *patience) note(now time.Duration, r *request, left bool) {
	if !r.isOnly {
		return // a flood that hangs up says nothing of anyone else
	}
	p.leaving -= p.leaving / 32
	if !left {
		return
	}
	p.leaving += 1.0 / 32
	if p.lasted == 0 {
		p.lasted = now - r.arrived
	}
	p.lasted += (now - r.arrived - p.lasted) / 8
	if p.leaving > impatientShare {
		p.until = now + patienceMemory
	}
}

// shorten returns a wait that leaves most clients the time to get their reply.
func (p *patience) shorten(now, wait, latency time.Duration) time.Duration {
	if now >= p.until {
		return wait
	}
	return min(max((p.lasted-latency)*2/3, wait/20), wait)
}
