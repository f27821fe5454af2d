package protect

import (
	"math"
	"time"
)

const (
	// failureCost is how many ordinary replies a failure costs. It makes errors read as latency does.
	failureCost = 3
	// noiseFloor is the latency, in seconds, below which a rise says more about schedulers than about load.
	noiseFloor = 0.002
	// reshaping is how far one round moves the kinds' baselines towards their present proportions.
	reshaping = 0.1

	// A kind's baseline moves freely until it rests on this many replies, or more if they vary widely.
	settledSamples = 100
	// variationMemory is how many earlier replies weigh against a round's own in the estimate of noise.
	variationMemory = 300

	enoughSamples = 8
	fewestSamples = 2
	shortestRound = 100 * time.Millisecond
	// A round that is still noisy ends after patientRound, or three spans if that is longer.
	patientRound = 1500 * time.Millisecond
	// firstRound is the longest that the first round waits for its slow replies.
	firstRound = time.Second
	// fineError is the relative standard error that an ordinary round aims for. Others settle for less.
	fineError  = 0.04
	probeError = 0.06
	roughError = 0.15
)

// A sample is one request that the upstream has finished with.
type sample struct {
	kind    kindID
	latency time.Duration
	// abandoned means that the client left first, so the true latency is longer.
	failed, abandoned bool
	// concurrency counts the requests in flight when this one began, itself included.
	concurrency int
	waited      bool
}

// A meter measures, round by round, how much slower than at ease the upstream is. It compares means and
// never a minimum, so a lucky reply changes nothing. Only its owner moves the baseline as a whole.
type meter struct {
	kinds [math.MaxUint8 + 1]kind
	// seen lists the kinds that have samples in this round.
	seen []kindID
	// span is the latency of the request that a slot is most likely to hold. A change takes as long to show.
	span time.Duration
	// variation is the relative variance of one sample. A short round may have missed the rare slow ones.
	variation, samples float64

	// A round ignores what ends before from, and is first looked at when it is due.
	began, from, due time.Duration
	mode             mode
	sums             roundSums
}

type roundSums struct{ count, failures, abandoned, waited, concurrency, latency, squares, variation, excess float64 }

func (s *roundSums) span() time.Duration { return fromSeconds(s.squares / s.latency) }

// A mode says what a round is for.
type mode uint8

const (
	ordinary mode = iota
	// hasty is for a change so large that a rough reading will show it.
	hasty
	// probing means that the upstream should be at ease, although requests wait.
	probing
	// cutting follows a cut, which costs throughput for as long as the round lasts if it was futile.
	cutting
)

func (m *meter) begin(now time.Duration, mode mode) {
	for _, id := range m.seen {
		k := &m.kinds[id]
		*k = kind{baseline: k.baseline, samples: k.samples, usual: k.usual}
	}
	m.seen = m.seen[:0]
	m.sums = roundSums{}
	m.began = now
	m.mode = mode
	m.from = now + m.span
	m.due = m.from + max(m.span, shortestRound)/4
}

func (m *meter) add(now time.Duration, s sample) {
	k := &m.kinds[s.kind]
	cost := s.latency
	switch {
	case s.failed:
		cost = max(cost, failureCost*k.usual)
	case s.abandoned:
	case k.usual == 0:
		k.usual = s.latency
	default:
		k.usual += (s.latency - k.usual) / 16
	}
	if now < m.from {
		return
	}
	if k.count == 0 {
		m.seen = append(m.seen, s.kind)
	}
	seconds := inSeconds(max(cost, time.Microsecond))
	k.count++
	if s.failed {
		k.failures++
		k.failureCost += seconds
		m.sums.failures++
	}
	if s.abandoned {
		m.sums.abandoned++
	}
	k.cost += seconds
	k.squares += seconds * seconds

	latency := inSeconds(max(s.latency, time.Microsecond))
	m.sums.count++
	m.sums.concurrency += float64(s.concurrency)
	m.sums.latency += latency
	m.sums.squares += latency * latency
	if s.waited {
		m.sums.waited++
	}
}

// isOverdue reports whether a client that left after this long was failed by the upstream. If not, a
// client could make the upstream look broken just by hanging up.
func (m *meter) isOverdue(id kindID, latency time.Duration) bool {
	baseline := m.kinds[id].baseline
	return baseline > 0 && inSeconds(latency) > 2*baseline
}

// read ends the round if it has heard enough, and the caller must then begin another. oldest is when
// the oldest request in flight began.
func (m *meter) read(now, oldest time.Duration) (r reading, done bool) {
	if now < m.due || m.sums.count < fewestSamples {
		return r, false
	}
	r = m.sumUp(now)
	// The first replies to come back are the quick ones, and would make too low a baseline.
	awaitsSlowOnes := m.span == 0 && oldest < (m.began+now)/2 && r.duration < firstRound
	isOverdue := now-m.from >= max(patientRound, 3*m.span)
	if awaitsSlowOnes || !isOverdue && !m.isPrecise(now, r) {
		m.due = now + shortestRound/4
		return r, false
	}
	m.span = max(m.sums.span(), m.span*6/10)
	if m.sums.failures == 0 { // they come and go with the limit, and are no part of the upstream's usual spread
		share := m.sums.count / (m.sums.count + min(m.samples, variationMemory))
		m.variation += share * (m.sums.variation - m.variation)
		m.samples += m.sums.count
	}
	if !r.isCollapsed() {
		m.learnKinds(r)
		r = m.sumUp(now)
	}
	return r, true
}

// isPrecise reports whether the round has heard enough for its purpose.
func (m *meter) isPrecise(now time.Duration, r reading) bool {
	isLong := now-m.from >= max(m.span, shortestRound)
	missesSlowOnes := m.sums.span() < m.span/3
	switch {
	case m.sums.count < enoughSamples || missesSlowOnes && !isLong:
		return false
	case m.mode == hasty || r.inflation > ceiling*(1+3*r.noise):
		return r.noise <= roughError
	case m.mode == cutting:
		return r.noise <= probeError && isLong
	case m.mode == probing:
		return r.noise <= probeError && (isLong || r.inflation < 0.7) && !missesSlowOnes
	}
	return r.noise <= fineError && isLong
}

func (m *meter) sumUp(now time.Duration) reading {
	var count, cost, atEase, total, variance float64
	for _, id := range m.seen {
		k := &m.kinds[id]
		total += k.cost
		variance += max(k.squares-k.cost*k.cost/k.count, 0)
		if k.baseline > 0 {
			count += k.served()
			cost += k.cost
			atEase += k.served() * k.baseline
		}
	}
	noise := math.Sqrt(variance) / max(total, m.sums.count*noiseFloor)
	m.sums.variation = noise * noise * m.sums.count
	if m.sums.count < 20+20*m.variation {
		noise = max(noise, math.Sqrt(m.variation/m.sums.count))
	}
	r := reading{
		ratio:       1,
		inflation:   1,
		noise:       noise,
		concurrency: m.sums.concurrency / m.sums.count,
		waited:      m.sums.waited / m.sums.count,
		failed:      m.sums.failures / m.sums.count,
		abandoned:   m.sums.abandoned / m.sums.count,
		latency:     fromSeconds(m.sums.latency / m.sums.count),
		duration:    now - m.began,
	}
	if count > 0 {
		m.sums.excess = (cost - atEase) / count
		r.ratio = cost / atEase
		r.inflation = max(cost/count, noiseFloor) / max(atEase/count, noiseFloor)
	}
	return r
}

// learnKinds keeps the kinds' baselines in proportion. Load distorts that, as waiting adds as much to a cheap
// request as to a dear one. So a round in which requests waited teaches only of new kinds, unless it is a probe.
func (m *meter) learnKinds(r reading) {
	for _, id := range m.seen {
		k := &m.kinds[id]
		// Moving every kind by the same share keeps their sum, so a rising load cannot creep into it.
		atEase, share := k.cost/k.served()/r.ratio, reshaping
		switch {
		case k.baseline == 0:
			atEase, share = max(k.goodCost()/r.ratio, k.goodCost()-m.sums.excess), 1
			k.samples = k.count
		case m.mode == probing:
			share = k.count / (k.count + 1)
		case r.waited > 0:
			continue
		case k.samples < settledSamples*(1+3*m.variation):
			k.samples += k.count
			atEase, share = k.goodCost(), k.count/k.samples
		}
		k.baseline += share * (atEase - k.baseline)
	}
}

// rescale multiplies every baseline.
func (m *meter) rescale(factor float64) {
	for id := range m.kinds {
		m.kinds[id].baseline *= factor
	}
}

// follow moves the baseline slowly towards a reading that is clearly lower, or that was taken under a light load.
func (m *meter) follow(r reading, isLight bool) {
	const lag = 10 * time.Second
	if (isLight || r.ratio < 1-2*r.noise) && !r.isCollapsed() {
		m.rescale(math.Pow(r.ratio, min(float64(r.duration)/float64(lag), 0.3)))
	}
}

// inSeconds is Duration.Seconds without its division, as it runs for every request.
func inSeconds(d time.Duration) float64 { return float64(d) * 1e-9 }

func fromSeconds(seconds float64) time.Duration { return time.Duration(seconds * 1e9) }
