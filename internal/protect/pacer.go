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
	// Each second a pace rises by a share. That is gentleRise near the pace that last led to trouble,
	// and beyond it doubles every riseDoubling, up to boldRise.
	gentleRise   = 0.005
	boldRise     = 0.2
	riseDoubling = 20 * time.Second
	// People's requests follow their admission by about this long.
	admissionLag = 10 * time.Second
	// A cut takes effect only as the people inside finish, so the next waits for cutGap.
	cutGap    = 4 * time.Second
	gentleCut = 0.88
	deepCut   = 0.7
	// People arrive in clumps, so readings are averaged over smoothing, and a delay under harmlessDelay is no trouble.
	smoothing        = 2 * time.Second
	harmlessDelay    = 100 * time.Millisecond
	harmlessFailures = 0.05
	// Readings within sameLatency of each other, as a logarithm, count as level.
	sameLatency = 0.18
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
	// atCut is the reading at the last cut, and level the first slow one since latency last moved.
	atCut, level      reading
	cutAt, levelSince time.Duration
	wasCut            bool
	// lagging is the pace averaged over admissionLag, and troubling its value when trouble last began.
	// belowAt is when the pace was last under that.
	lagging, troubling float64
	belowAt            time.Duration
}

func (p *pacer) observe(now time.Duration, s sample) {
	p.add(now, s)
	r, done := p.read(now, now)
	if !done {
		return
	}
	p.begin(now, ordinary)
	p.follow(r, r.concurrency < 1.5)
	if p.last.ratio > 0 {
		kept := math.Exp(-float64(r.duration) / float64(smoothing))
		blend := func(old, fresh float64) float64 { return math.Pow(old, kept) * math.Pow(fresh, 1-kept) }
		r.ratio = blend(p.last.ratio, r.ratio)
		r.inflation = blend(p.last.inflation, r.inflation)
		r.concurrency = blend(p.last.concurrency, r.concurrency)
		r.latency = time.Duration(blend(float64(p.last.latency), float64(r.latency)))
	}
	p.last = r
	p.readAt = now
}

// next returns the pace that should follow the current one. isStuck means that requests get no reply at all.
func (p *pacer) next(now time.Duration, current float64, holding, isStuck bool) float64 {
	p.note(now, current)
	p.lagging += (current - p.lagging) / admissionLag.Seconds()
	if current < p.troubling {
		p.belowAt = now
	}
	r := p.last
	if now-p.readAt > staleAfter {
		r = reading{}
	}
	if isStuck {
		r = reading{abandoned: 1}
	}
	isDelayed := r.latency-r.baseline() > harmlessDelay || r.failed > harmlessFailures
	next := current
	switch {
	case p.acceptSlowness(now, r, current):
	case r.isCollapsed() || r.isOver() && isDelayed:
		next = p.cut(now, r, current)
	case holding && now-p.changedAt > time.Second*9/10:
		next *= 1 + p.rise(now, r, current)
	}
	next = min(max(next, MinPace), MaxPace)
	p.note(now, next)
	return next
}

// note takes a change of pace for this node's own, so that several nodes move it no faster than one.
func (p *pacer) note(now time.Duration, pace float64) {
	if p.known != 0 && math.Abs(pace/p.known-1) < gentleRise/10 {
		return
	}
	if p.known == 0 {
		p.lagging = pace
	}
	if pace < p.known {
		if !p.wasCut || now-p.cutAt > 3*cutGap {
			p.troubling = p.lagging
		}
		p.cutAt, p.atCut, p.wasCut = now, p.last, true
	}
	p.known = pace
	p.changedAt = now
}

func (p *pacer) rise(now time.Duration, r reading, current float64) float64 {
	share := boldRise
	if p.wasCut {
		beyond := gentleRise * math.Exp2(float64(now-max(p.belowAt, p.cutAt))/float64(riseDoubling))
		catchingUp := (0.85*p.troubling/current - 1) / admissionLag.Seconds()
		share = min(max(beyond, catchingUp), boldRise)
	}
	if r.inflation > relieved+2*r.noise {
		share = min(share, 2*gentleRise)
	}
	return share
}

// acceptSlowness raises the baseline if latency has stayed level while the load fell, or for a long
// time at a pace far below the one that led to trouble.
func (p *pacer) acceptSlowness(now time.Duration, r reading, current float64) (accepted bool) {
	if r.inflation <= relieved+2*r.noise || r.failed > harmlessFailures || r.isCollapsed() {
		p.level = reading{}
		return false
	}
	if math.Abs(math.Log(r.inflation/p.level.inflation)) > sameLatency {
		p.level, p.levelSince = r, now
	}
	loadFell := r.concurrency < deepCut*p.level.concurrency
	isLowAlready := current < p.troubling/2 && now-p.levelSince > 2*cutGap && r.inflation < 3*ceiling
	if !loadFell && !isLowAlready {
		return false
	}
	p.rescale(r.ratio)
	p.last, p.level = reading{}, reading{}
	return true
}

// cut returns the pace that should follow a slow reading.
func (p *pacer) cut(now time.Duration, r reading, current float64) float64 {
	factor := gentleCut
	switch {
	case p.wasCut && now-p.cutAt < cutGap:
		return current
	case r.isCollapsed():
		factor = deepCut
	case now-p.cutAt < 3*cutGap && r.inflation < 0.8*p.atCut.inflation:
		return current // the last cut is working
	case r.inflation > 3*ceiling:
		factor = deepCut
	}
	return min(factor*current, p.lagging)
}
