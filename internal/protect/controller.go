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
)

const (
	firstLimit = 16
	// A step is the share by which the limit grows in a round. It doubles for as long as growing pays.
	smallStep = 0.05
	hastyStep = 0.4
	fullStep  = 1.0

	// A probe holds the upstream at this share of its useful concurrency.
	probeDepth = 0.75
	// Probes are at least probePeriod apart, and take at most one part in probeRarity of the time.
	probePeriod = 8 * time.Second
	probeRarity = 10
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
	// capacity is the recent throughput, in requests a second, of an upstream that was full.
	capacity float64
	// cuts counts the rounds in a row that were over the ceiling, and uncut is the limit before them.
	cuts, uncut int

	// doubtful means that the baseline may have been measured under load.
	doubtful  bool
	nextProbe time.Duration
	probeTook time.Duration
	probe     probe
}

// A probe lowers the limit to measure the baseline. It is under way if rounds is above zero.
type probe struct {
	rounds int
	// limit and before are from the last ordinary round. before follows the baseline as it changes.
	limit  int
	before reading
}

func newController(wallClock func(time.Duration) time.Duration) controller {
	return controller{limit: firstLimit, step: fullStep, doubtful: true, wallClock: wallClock}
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
	case c.probe.rounds > 0:
		return c.probe.limit
	case c.cuts > 0:
		return c.uncut
	}
	return c.limit
}

// isSearching reports whether the limit may be far below what the upstream can do.
func (c *controller) isSearching() bool { return c.step >= hastyStep && c.limit < c.most }

// observe takes a sample. oldest is when the oldest request in flight began.
func (c *controller) observe(now, oldest time.Duration, s sample) {
	c.add(now, s)
	if now >= c.nextProbe && c.probeIsDue(now) {
		c.startProbe(c.last)
		c.begin(now, false)
		return
	}
	r, done := c.read(now, oldest)
	if !done {
		return
	}
	if c.probe.rounds > 0 {
		c.judgeProbe(r)
	} else {
		c.judge(r)
	}
	c.begin(now, c.isSearching() && r.waited > 0)
}

func (c *controller) judge(r reading) {
	isInUse := r.waited > 0 || r.concurrency > float64(c.limit)/2
	isOver := r.inflation > ceiling+r.noise
	isAtEase := r.inflation < atEase+r.noise
	c.doubtful = c.doubtful || r.inflation < 0.8-r.noise
	c.followDown(r)
	if !isAtEase && r.waited > 0.5 {
		perSecond := r.concurrency / inSeconds(r.latency)
		c.capacity = cmp.Or(c.capacity, perSecond)*0.7 + perSecond*0.3
	}
	if !isOver || !isInUse {
		c.cuts = 0
	}
	switch {
	case isOver && r.concurrency < 1.5 && !isInUse:
		c.rescale(r.ratio) // requests that ran alone did not slow each other
	case isOver && isInUse:
		c.cut(&r)
	case isOver:
	case r.waited == 0:
		c.setLimit(max(float64(c.limit), 2*r.useful()))
	case c.doubtful && r.waited > 0.9 && c.seemsFull(r):
		c.startProbe(r)
	case isAtEase:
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
	return known && share > 0.85 && r.concurrency > c.last.concurrency
}

// climb takes one step towards more throughput, or towards less waiting if throughput stays the same.
func (c *controller) climb(r reading) {
	share, known := gain(c.last, r)
	switch {
	case r.waited < 0.5: // the limit is too seldom reached for a step to show
		c.step = smallStep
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
	step := c.step
	c.step = min(2*c.step, fullStep)
	if !faster {
		step, c.step = smallStep, smallStep
	}
	if r.inflation > atEase+r.noise {
		step = min(step, ceiling/r.inflation-1)
	}
	// A small limit grows by a larger share, which evens out the nodes that share an upstream.
	c.setLimit(limit + max(step*limit, 0.2*math.Pow(limit, 0.75), 1))
}

// cut lowers the limit, unless that has been tried and the upstream is slow for another reason.
func (c *controller) cut(r *reading) {
	c.step = smallStep
	if c.cuts == 0 {
		c.uncut = c.limit
	}
	share, known := gain(c.last, *r)
	// The first slow round may have caught only the start of the trouble, so it proves nothing.
	isFutile := c.cuts >= 2 && (known && share > 0.7 && r.concurrency < c.last.concurrency || c.limit == c.least)
	if !isFutile {
		c.cuts++
		c.setLimit(min(min(r.concurrency, float64(c.limit))*max(relieved/r.inflation, 0.5), float64(c.limit-1)))
		return
	}
	// A reading just over the ceiling may be another node's doing, so it moves the baseline only a little.
	left := min(max(2.6/r.inflation, 1), 1.5)
	c.rescale(r.ratio / left)
	r.ratio, r.inflation = left, left
	c.setLimit(float64(c.uncut))
	c.cuts = 0
}

// probeIsDue also books the next probe. There is none unless nearly every request waits anyway.
func (c *controller) probeIsDue(now time.Duration) bool {
	period := probePeriod
	for period < probeRarity*c.probeTook {
		period *= 2
	}
	isOnTime := now-c.nextProbe < period/8
	c.nextProbe = now + period - c.wallClock(now)%period
	return isOnTime && c.last.waited > 0.9 && c.probe.rounds == 0 && !c.isSearching()
}

func (c *controller) startProbe(before reading) {
	c.probe = probe{rounds: 1, limit: c.limit, before: before}
	c.step = smallStep
	c.cuts = 0
	c.setLimit(math.Floor(probeDepth * min(before.useful(), before.concurrency, float64(c.limit))))
}

// judgeProbe goes deeper for as long as latency falls with the limit.
func (c *controller) judgeProbe(r reading) {
	p := &c.probe
	share, _ := gain(p.before, r)
	factor := r.ratio
	switch {
	case r.ratio > 1 && share > 0.85:
		factor = math.Sqrt(r.ratio)
	case r.ratio > 1-r.noise:
		factor = math.Sqrt(min(r.ratio, 1+r.noise))
	}
	c.rescale(factor)
	if r.inflation != 1 {
		p.before.ratio /= factor
		p.before.inflation /= factor
	}
	if r.inflation < 0.87-r.noise && c.limit > c.least {
		p.rounds++
		c.setLimit(float64(c.limit / 2))
		return
	}
	c.setLimit(min(float64(p.limit), math.Ceil(p.before.useful()*ceiling)))
	if p.rounds > 1 {
		c.setLimit(min(float64(p.limit), math.Ceil(p.before.useful()*atEase)))
	}
	c.last = p.before
	c.probeTook = r.duration
	c.doubtful = false
	c.probe = probe{}
}
