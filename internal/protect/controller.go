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
	sinceFull           time.Duration
	probe               probe
}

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
	case c.isSearching() && c.last.waited > 0:
		c.begin(now, hasty)
	default:
		c.begin(now, ordinary)
	}
}

func (c *controller) judge(r reading) {
	// A limit that is far above the load does not need cutting for every slow moment.
	isSevere := r.concurrency >= 4 && (r.inflation > 2*ceiling || r.isCollapsed())
	isInUse := r.waited > 0 || r.concurrency > float64(c.limit)/2 || isSevere
	c.sinceFull += r.duration
	if r.waited > 0.9 {
		c.sinceFull = 0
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
	case c.doubtful && r.waited > 0.9 && !r.isCollapsed() && c.seemsFull(r) && (c.cuts > 0 || !r.isOver()):
		c.startProbe(r)
	case isInUse && (r.isOver() || c.cuts > 0 && r.inflation > tolerated):
		c.cut(r)
	case c.cuts > 0:
		c.endCuts(r)
	case r.isOver():
	case r.waited == 0:
		c.setLimit(max(float64(c.limit), 2*r.useful()))
	case r.isAtEase(), c.isSearching() && r.inflation < atEase+3*r.noise:
		c.grow(r, true)
	default:
		c.climb(r)
	}
	c.last = r
}

// gain is the share of a change in concurrency that became a change in throughput: 1 while the
// upstream has room, 0 once it is full, and less if it thrashes.
func gain(before, after reading) (share float64, known bool) {
	change := math.Log(after.concurrency / before.concurrency)
	if before.concurrency == 0 || math.Abs(change) < 0.02 {
		return 0, false
	}
	return math.Log(after.useful()/before.useful()) / change, true
}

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
	case known && share > 0.3 && r.inflation > tolerated+0.1+r.noise:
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

// cut lowers the limit to where latency should be relieved, or by half.
func (c *controller) cut(r reading) {
	if c.cuts == 0 {
		c.uncut = c.limit
	}
	c.cuts++
	c.step = smallStep
	from, share := min(float64(c.limit), 2*r.concurrency), max(relieved/r.inflation, 0.5)
	if r.waited > 0.9 {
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
	case c.cuts == 0 || r.isCollapsed() || r.inflation < tolerated:
		return false
	case c.excused > ceiling && r.inflation < 2*ceiling:
		return false // nodes that kept excusing each other's load would raise their baselines without end
	case c.cuts == 1:
		// The first slow round may have caught only the start of the trouble, so it cannot excuse much.
		return !r.isOver() && stayedSlow(c.last, r)
	}
	return stayedSlow(c.last, r) || stayedSlow(c.firstCut, r) || c.limit == c.least && r.isOver()
}

// acceptSlowness raises the baseline and undoes the cuts. It returns the reading by the new baseline.
func (c *controller) acceptSlowness(r reading) reading {
	// A reading near the ceiling may be another node's doing, so it moves the baseline only a little.
	left := min(max(ceiling*tolerated/r.inflation, 1), tolerated)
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

func stayedSlow(before, after reading) bool {
	share, _ := gain(before, after)
	return share > 0.6 && after.concurrency < before.concurrency
}

// probeIsDue also books the next probe. There is none unless the upstream is overloaded.
func (c *controller) probeIsDue(now time.Duration) bool {
	period := probePeriod
	for period < probeRarity*c.probeTook {
		period *= 2
	}
	isOnTime := now-c.nextProbe < period/8
	c.nextProbe = now + period - c.wallClock(now)%period
	isFull := c.last.waited > 0.9 && !(c.isSearching() && c.last.inflation < tolerated)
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
	// Going down to one would cost a small upstream half its work, so only a further round does that.
	c.setLimit(min(max(min(share*before.concurrency, float64(c.limit-1)), 2), float64(c.limit)))
}

// judgeProbe goes deeper for as long as latency falls with the limit.
func (c *controller) judgeProbe(r reading) {
	p := &c.probe
	if p.cuts > 0 && p.rounds == 1 && r.inflation > tolerated {
		c.cuts = p.cuts + 1 // it was one more cut, and not enough
		c.probe = probe{}
		c.judge(r)
		return
	}
	share, _ := gain(p.previous, r)
	isFlat := share > 0.85
	// A doubtful baseline may match this round only because it was measured under the same load.
	wasTooHigh := r.inflation < min(0.87, 1-2*r.noise) || c.doubtful
	factor := p.correction(r, isFlat)
	c.rescale(factor)
	if r.inflation != 1 { // under the noise floor, the baseline makes no difference
		p.before.ratio /= factor
		p.before.inflation /= factor
		r.inflation /= factor
	}
	if wasTooHigh && share < 0.35+r.noise && c.limit > c.least {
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
