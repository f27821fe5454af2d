package protect

import (
	"cmp"
	"math"
	"time"
)

// Inflation is latency over its baseline. Below atEase the limit rises, and above ceiling it is cut
// to where relieved is expected. In between, it follows throughput.
const (
	atEase   = 1.1
	relieved = 1.25
	ceiling  = 1.7
	// A cut that leaves more than tolerated has not done what it should.
	tolerated = 1.45
)

const (
	firstLimit = 16
	// A step is the share by which the limit grows in a round. It doubles for as long as growing pays.
	smallStep = 0.05
	hastyStep = 0.4
	fullStep  = 1.0
)

// A controller finds the least concurrency at which an upstream does the most work.
//
// Its baseline rises only on evidence: the limit was lowered and latency did not follow. Nodes that share
// an upstream probe at the same instants of the wall clock, since one that eased off alone would see
// only the others' load.
type controller struct {
	meter
	least, most int
	limit       int
	wallClock   func(now time.Duration) time.Duration

	last reading
	step float64
	// isDraining means that a lower limit has yet to take effect, and so its round has yet to begin.
	isDraining bool
	// capacity is the recent throughput, in requests a second, of an upstream that was full.
	capacity float64
	// cuts counts the rounds in a row that were over the ceiling, and uncut is the limit before them.
	cuts, uncut int
	// firstCut is the reading that followed the first of those cuts.
	firstCut reading
	// excused is the factor by which futile cuts have raised the baseline since the last probe.
	excused float64

	// doubtful means that the baseline may have been measured under load.
	doubtful            bool
	nextProbe, probedAt time.Duration
	probeTook           time.Duration
	// sinceFull is the time since the last backlogged round.
	sinceFull time.Duration
	probe     probe
}

func newController(wallClock func(time.Duration) time.Duration) controller {
	return controller{
		limit: firstLimit, step: fullStep, doubtful: true, sinceFull: overloadMemory, wallClock: wallClock,
	}
}

func (c *controller) setBounds(least, most int) {
	c.least, c.most = least, most
	c.setLimit(float64(c.limit))
}

func (c *controller) setLimit(limit float64) {
	c.limit = int(min(max(math.Round(limit), float64(c.least)), float64(c.most)))
}

// steadyLimit is the limit, but for a probe or a cut that has yet to prove itself.
func (c *controller) steadyLimit() int {
	switch {
	case c.cuts > 0 || c.probe.cuts > 0:
		return c.uncut
	case c.probe.rounds > 0:
		return c.probe.limit
	}
	return c.limit
}

// isSearching reports whether the limit may be far below what the upstream can do.
func (c *controller) isSearching() bool { return c.step >= hastyStep && c.limit < c.most }

// observe takes the sample of a request that has left the flight.
func (c *controller) observe(now time.Duration, s sample, rest *flight) {
	if c.isDraining {
		c.isDraining = rest.count > c.limit
		c.begin(now, c.mode)
	}
	c.add(now, s)
	if now >= c.nextProbe && c.probeIsDue(now) {
		c.startProbe(c.last)
		c.beginRound(now, rest)
		return
	}
	r, done := c.read(now, rest.oldestBegan(now))
	if !done {
		return
	}
	if c.probe.rounds > 0 {
		c.judgeProbe(r)
		c.probedAt = now
	} else {
		c.judge(r)
	}
	c.beginRound(now, rest)
}

func (c *controller) beginRound(now time.Duration, rest *flight) {
	c.isDraining = rest.count > c.limit
	switch {
	case c.probe.rounds > 0:
		c.begin(now, probing)
	case c.cuts > 0:
		c.begin(now, cutting)
	case c.isSearching() && c.last.waited > 0:
		c.begin(now, hasty)
	default:
		c.begin(now, ordinary)
	}
}

// judge sets the limit after an ordinary round.
func (c *controller) judge(r reading) {
	r = c.retract(r)
	// A limit that is far above the load does not need cutting for every slow moment.
	isSevere := r.concurrency >= 4 && (r.inflation > 2*ceiling || r.isCollapsed())
	isInUse := r.waited > 0 || r.concurrency > float64(c.limit)/2 || isSevere
	c.sinceFull += r.duration
	if r.isBacklogged() {
		c.sinceFull = 0
	}
	if c.sinceFull > overloadMemory {
		c.excused = 1
	}
	// Soon after an overload, a light load here may only mean that other nodes carry the rest.
	isLight := !isInUse && r.concurrency < max(float64(c.limit)/4, 1.5) && c.sinceFull > overloadMemory
	c.follow(r, isLight)
	c.doubtful = c.doubtful || r.inflation < 0.8-2*r.noise || isLight && r.isOver()
	if !r.isAtEase() && r.waited > 0.5 {
		perSecond := r.concurrency * (1 - r.failed) / inSeconds(r.latency)
		c.capacity = cmp.Or(c.capacity, perSecond)*0.7 + perSecond*0.3
	}
	if c.cuts == 1 {
		c.firstCut = r
	}
	switch {
	case c.cutsAreFutile(r):
		r = c.acceptSlowness(r)
	case c.doubtful && r.isBacklogged() && !r.isCollapsed() && c.seemsFull(r) && (c.cuts > 0 || !r.isOver()):
		c.startProbe(r)
	case isInUse && (r.isOver() || c.cuts > 0 && r.inflation > tolerated):
		c.cut(r)
	case c.cuts > 0:
		c.endCuts(r)
	case r.isOver(): // too few requests to blame
	case r.waited == 0:
		c.setLimit(max(float64(c.limit), 2*r.useful()))
	case r.isAtEase(), c.isSearching() && r.inflation < atEase+3*r.noise:
		c.grow(r, true)
	default:
		c.climb(r)
	}
	c.last = r
}

// Above flatGain, latency is taken not to have moved with concurrency.
const flatGain = 0.85

// gain is the share of a change in concurrency that became a change in throughput: 1 while the
// upstream has room, 0 once it is full, and less if it thrashes.
func gain(before, after reading) (share float64, known bool) {
	change := math.Log(after.concurrency / before.concurrency)
	if before.concurrency == 0 || math.Abs(change) < 0.02 {
		return 0, false
	}
	return math.Log(after.useful()/before.useful()) / change, true
}

// seemsFull reports whether throughput has clearly failed to follow the last change.
func (c *controller) seemsFull(r reading) bool {
	share, known := gain(c.last, r)
	change := math.Abs(math.Log(r.concurrency / c.last.concurrency))
	return known && share+2*r.noise/change < 0.6
}

func (c *controller) growthPaid(r reading) bool {
	share, known := gain(c.last, r)
	return known && share > 0.7 && r.concurrency > c.last.concurrency
}

// climb takes one step towards more throughput, or towards less waiting if throughput stays the same.
func (c *controller) climb(r reading) {
	share, known := gain(c.last, r)
	switch {
	case r.waited < 0.5: // the limit is too seldom reached for a step to show
		c.step = smallStep
	case known && share > 0.3 && r.inflation > tolerated+0.1+r.noise: // another step would reach the ceiling
	case known && share > 0.3, !known && r.inflation < relieved:
		c.grow(r, c.growthPaid(r))
	default:
		c.step = smallStep
		c.setLimit(min(float64(c.limit-1), 0.92*float64(c.limit)))
	}
}

func (c *controller) grow(r reading, faster bool) {
	limit := float64(c.limit)
	if limit > 2*r.concurrency+2 && r.waited < 0.5 {
		return
	}
	step := max(c.step, min(r.noise, hastyStep/2))
	c.step = min(2*step, fullStep)
	if !faster {
		step = max(step/4, smallStep)
		c.step = step
	}
	if !r.isAtEase() {
		step = min(step, ceiling*(1+r.noise)/r.inflation-1)
	}
	// A small limit grows by a larger share, which evens out the nodes that share an upstream.
	c.setLimit(limit + max(step*limit, 0.2*math.Pow(limit, 0.75), 1))
}
