package protect

import (
	"math"
	"time"
)

const (
	// A probe holds the upstream at this share of its useful concurrency, but at first at no less than
	// deepestProbe of its present one.
	probeDepth   = 0.75
	deepestProbe = 0.55
	// While latency keeps falling, each further round of a probe has this share of the last one's limit.
	deeperProbe = 0.62
	// Probes are at least probePeriod apart, and take at most one part in probeRarity of the time.
	probePeriod = 8 * time.Second
	probeRarity = 10
	// overloadMemory is how long after it was last full a node goes on probing with the others.
	overloadMemory = time.Minute
)

// A probe lowers the limit to measure the baseline. It is under way if rounds is above zero.
type probe struct {
	rounds int
	// cuts counts those that the probe interrupted.
	cuts int
	// limit and before are from the last ordinary round. before follows the baseline as it changes.
	limit  int
	before reading
	// previous is the round before the present one, by the present baseline.
	previous reading
}

// probeIsDue also books the next probe. There is none unless the upstream is overloaded.
func (c *controller) probeIsDue(now time.Duration) bool {
	period := probePeriod
	for period < probeRarity*c.probeTook {
		period *= 2
	}
	isOnTime := now-c.nextProbe < period/8
	c.nextProbe = now + period - c.wallClock(now)%period
	isFull := c.last.isBacklogged() && (!c.isSearching() || c.last.inflation >= tolerated)
	isStrained := c.sinceFull < overloadMemory && c.last.inflation > relieved+3*c.last.noise
	isFresh := c.probedAt > 0 && now-c.probedAt < period/2 && c.last.inflation < tolerated
	return isOnTime && !isFresh && c.probe.rounds == 0 && (isFull || isStrained)
}

func (c *controller) startProbe(before reading) {
	c.probe = probe{rounds: 1, limit: c.limit, before: before, previous: before}
	if before.inflation > tolerated {
		c.probe.cuts = c.cuts
	}
	c.cuts = 0
	share := max(probeDepth/max(before.inflation, 1), deepestProbe)
	if c.doubtful && !before.isOver() {
		share = deepestProbe // readings just after a change are rough, and only a large step shows through them
	}
	// Going down to one would cost a small upstream half its work, so only a further round does that.
	c.setLimit(min(max(min(share*before.concurrency, float64(c.limit-1)), 2), float64(c.limit)))
}

// judgeProbe goes deeper for as long as latency falls with the limit.
func (c *controller) judgeProbe(r reading) {
	p := &c.probe
	if p.cuts > 0 && p.rounds == 1 && r.inflation > tolerated {
		c.cuts = p.cuts + 1 // it was one more cut, and not enough
		c.excused = 1
		c.probe = probe{}
		c.judge(r)
		return
	}
	share, _ := gain(p.previous, r)
	isFlat := share > flatGain
	// A doubtful baseline may match this round only because it was measured under the same load.
	wasTooHigh := r.inflation < min(0.87, 1-2*r.noise) || c.doubtful
	isStillFalling := share < 0.35+r.noise || c.doubtful && r.inflation < 0.8 && share < 0.55
	factor := p.correction(r, isFlat)
	c.rescale(factor)
	if r.inflation != 1 { // under the noise floor, the baseline makes no difference
		p.before.ratio /= factor
		p.before.inflation /= factor
		p.previous.inflation /= factor
		r.inflation /= factor
	}
	if wasTooHigh && isStillFalling && c.limit > c.least {
		p.rounds++
		p.previous = r
		c.setLimit(min(deeperProbe*float64(c.limit), float64(c.limit-1)))
		return
	}
	c.endProbe(r, isFlat && p.rounds == 1)
}

// correction returns the factor for the baseline. Latency that followed the limit down cannot raise it.
func (p *probe) correction(r reading, isFlat bool) float64 {
	switch {
	case r.isCollapsed():
		return 1
	case r.ratio > 1 && isFlat && p.rounds > 1:
		return r.ratio // the round before was lucky
	case r.ratio > 1 && isFlat:
		return math.Pow(r.ratio, 0.75)
	case r.ratio > 1-2*r.noise:
		return math.Sqrt(min(r.ratio, 1+r.noise))
	}
	return r.ratio * (1 + r.noise)
}

// endProbe restores the limit, or as much of it as the new baseline allows.
func (c *controller) endProbe(r reading, hadRoom bool) {
	p := &c.probe
	most := max(p.before.useful(), p.previous.useful(), r.useful()) * relieved
	if !p.before.isOver() && p.rounds == 1 {
		most = max(most, p.before.concurrency)
	}
	c.setLimit(float64(p.limit))
	if !hadRoom {
		c.setLimit(min(float64(p.limit), most))
	}
	if !hadRoom && !p.before.isAtEase() {
		c.step = smallStep
	}
	c.last = p.before
	c.probeTook = r.duration
	c.doubtful = false
	c.excused = 1
	c.probe = probe{}
}
