package protect

import "math"

// cut lowers the limit to where latency should be relieved, or by half.
func (c *controller) cut(r reading) {
	if c.cuts == 0 {
		c.uncut = c.limit
	}
	c.cuts++
	c.step = smallStep
	from, share := min(float64(c.limit), 2*r.concurrency), max(relieved/r.inflation, 0.5)
	if r.isBacklogged() {
		from = min(from, r.concurrency)
	}
	if r.isCollapsed() {
		share = 0.5
	}
	c.setLimit(min(math.Ceil(share*from), float64(c.limit-1)))
}

// endCuts gives back part of a cut that went too far.
func (c *controller) endCuts(r reading) {
	c.cuts = 0
	if r.isAtEase() {
		limit := float64(c.limit)
		c.setLimit(min(math.Sqrt(limit*float64(c.uncut)), 1.5*limit))
		c.step = 2 * smallStep
	}
}

// cutsAreFutile reports whether the upstream is slow for another reason than its load.
func (c *controller) cutsAreFutile(r reading) bool {
	switch {
	case c.cuts == 0 || r.isCollapsed() || r.abandoned > 0.3 || r.inflation < tolerated:
		return false
	case c.excused > ceiling && r.inflation < 2*ceiling:
		return false // nodes that kept excusing each other's load would raise their baselines without end
	case c.cuts == 1:
		// The first slow round may have caught only the start of the trouble, so it cannot excuse much.
		return !r.isOver() && stayedSlow(c.last, r)
	}
	// Noise can hide the effect of one cut, but less so that of several.
	isNoisy := r.noise > probeError
	return stayedSlow(c.last, r) || isNoisy && stayedSlow(c.firstCut, r) || c.limit == c.least
}

// acceptSlowness raises the baseline and undoes the cuts. It returns the reading by the new baseline.
func (c *controller) acceptSlowness(r reading) reading {
	// A reading near the ceiling may be another node's doing, so it moves the baseline only a little.
	left := min(max(ceiling*tolerated/r.inflation, 1), tolerated)
	if c.isSlownessProven(r) {
		left = min(left, atEase) // any more would be taken for load, and cut again
	}
	c.rescale(r.ratio / left)
	c.excused = max(c.excused, 1) * r.ratio / left
	c.probeTook /= 2
	r.ratio, r.inflation = left, left
	c.setLimit(float64(c.uncut))
	r.concurrency = float64(c.limit)
	c.cuts = 0
	if left == 1 {
		c.step = fullStep // slower requests need more slots for the same traffic
	}
	return r
}

// isSlownessProven reports whether the cuts left no doubt: latency did not move at all, or is still over the
// ceiling when other nodes would have cut too. It holds only once between probes, so that errors cannot add up.
func (c *controller) isSlownessProven(r reading) bool {
	share, _ := gain(c.last, r)
	return c.excused <= 1 && (share > flatGain || c.cuts > 1 && r.inflation > ceiling)
}

// stayedSlow reports whether latency stayed level. If it rose, the trouble is still building, as when
// other nodes have yet to cut.
func stayedSlow(before, after reading) bool {
	share, _ := gain(before, after)
	isRising := after.inflation > before.inflation*(1.1+2*after.noise)
	return share > 0.6 && !isRising && after.concurrency < before.concurrency
}

// retract takes back slowness that was accepted, as soon as it has passed. It returns the reading by the new baseline.
func (c *controller) retract(r reading) reading {
	if c.excused <= 1 || r.inflation > 0.9-2*r.noise || r.isCollapsed() {
		return r
	}
	factor := max(r.ratio*(1+r.noise), 1/c.excused)
	c.rescale(factor)
	c.excused *= factor
	c.doubtful = true
	c.step = smallStep
	c.last.inflation /= factor
	r.ratio /= factor
	r.inflation /= factor
	return r
}
