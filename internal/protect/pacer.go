package protect

import (
	"math"
	"time"
)

// A room that finds its own pace starts at FirstPace and stays within the others, in people a second.
const (
	FirstPace = 5.0
	MinPace   = 0.1
	MaxPace   = 10_000.0
)

const (
	// Each second a pace rises by a share that starts at gentleRise after trouble, and doubles every
	// riseDoubling up to boldRise.
	gentleRise   = 0.01
	boldRise     = 0.2
	riseDoubling = 10 * time.Second
	// A cut takes effect only as the people inside finish, so the next waits for cutGap.
	cutGap    = 4 * time.Second
	cutFactor = 0.7
	// A reading older than staleAfter no longer speaks for the upstream.
	staleAfter = 10 * time.Second
)

// A pacer is the controller for a waiting room. It has the same meter and the same thresholds, but
// moves a rate of admission, whose effect is slow to show.
type pacer struct {
	meter
	last   reading
	readAt time.Duration
	// known is the pace that it last saw, and changedAt when that changed, here or on another node.
	known     float64
	changedAt time.Duration
	cutAt     time.Duration
	wasCut    bool
	// troubled is the first reading at the present level of trouble.
	troubled reading
}

func (p *pacer) observe(now time.Duration, s sample) {
	p.add(now, s)
	r, done := p.read(now, now)
	if !done {
		return
	}
	p.begin(now, false)
	p.follow(r, r.concurrency < 1.5)
	p.last = r
	p.readAt = now
}

// next returns the pace that should follow the current one. isStuck means that requests get no reply at all.
func (p *pacer) next(now time.Duration, current float64, holding, isStuck bool) float64 {
	if p.known != 0 && math.Abs(current/p.known-1) > 0.001 {
		p.noteChange(now, current)
	}
	p.known = current
	r := p.last
	if now-p.readAt > staleAfter {
		r = reading{ratio: 1, inflation: 1}
	}
	next := current
	switch {
	case isStuck || r.isOver():
		if (!p.wasCut || now-p.cutAt >= cutGap) && (isStuck || !p.cutIsFutile(r)) {
			next = current * cutFactor
		}
	case holding && now-p.changedAt > time.Second*9/10:
		p.troubled = reading{}
		next = current * (1 + p.rise(now, r))
	}
	next = min(max(next, MinPace), MaxPace)
	if next != current {
		p.noteChange(now, next)
	}
	return next
}

func (p *pacer) noteChange(now time.Duration, pace float64) {
	if pace < p.known {
		p.cutAt = now
		p.wasCut = true
	}
	p.known = pace
	p.changedAt = now
}

func (p *pacer) rise(now time.Duration, r reading) float64 {
	switch {
	case r.inflation > relieved+r.noise:
		return gentleRise / 2
	case !p.wasCut:
		return boldRise
	}
	return min(gentleRise*math.Exp2(float64(now-p.cutAt)/float64(riseDoubling)), boldRise)
}

// cutIsFutile accepts the upstream's new latency once half as many requests have left it as it was.
func (p *pacer) cutIsFutile(r reading) bool {
	if p.troubled.concurrency == 0 || r.inflation > 1.2*p.troubled.inflation || r.inflation < p.troubled.inflation/1.2 {
		p.troubled = r
	}
	isFutile := r.concurrency < 1.5 || r.concurrency < p.troubled.concurrency/2
	if isFutile {
		p.rescale(r.ratio)
		p.last.ratio, p.last.inflation = 1, 1
		p.troubled = reading{}
	}
	return isFutile
}
