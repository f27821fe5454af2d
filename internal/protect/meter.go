package protect

import (
	"math"
	"time"
)

const (
	// failureCost is how many ordinary replies a failure costs. It makes errors read as latency does.
	failureCost = 5
	// noiseFloor is the latency, in seconds, below which a rise says more about schedulers than about load.
	noiseFloor = 0.002
	// reshaping is how far one round moves the kinds' baselines towards their present proportions.
	reshaping = 0.1

	enoughSamples = 8
	fewestSamples = 2
	shortestRound = 100 * time.Millisecond
	// A round that is still noisy ends after patientRound, or three spans if that is longer.
	patientRound = 1500 * time.Millisecond
	// firstRound is the longest that the first round waits for its slow replies.
	firstRound = time.Second
	// fineError is the relative standard error that an ordinary round aims for, and roughError a hasty one.
	fineError  = 0.04
	roughError = 0.15
)

// A sample is one request that the upstream has finished with.
type sample struct {
	kind    kindID
	latency time.Duration
	failed  bool
	// concurrency counts the requests in flight when this one began, itself included.
	concurrency int
	waited      bool
}

// A reading sums up one round of samples.
type reading struct {
	// ratio is the round's cost over what the same requests cost at ease. inflation is the same, but
	// for differences under the noise floor.
	ratio, inflation float64
	// noise is their relative standard error.
	noise       float64
	concurrency float64
	// waited is the share of the requests that had to wait.
	waited   float64
	latency  time.Duration
	duration time.Duration
}

// useful is the concurrency that would give the same throughput with no waiting inside the upstream.
func (r reading) useful() float64 { return r.concurrency / r.inflation }

func (r reading) baseline() time.Duration {
	if r.ratio == 0 {
		return 0
	}
	return time.Duration(float64(r.latency) / r.ratio)
}

// A meter measures, round by round, how much slower than at ease the upstream is. It compares means and
// never a minimum, so a lucky reply changes nothing. Only its owner moves the baseline as a whole.
type meter struct {
	kinds [math.MaxUint8 + 1]kind
	// seen lists the kinds that have samples in this round.
	seen []kindID
	// span is the latency of the request that a slot is most likely to hold. A change takes as long to show.
	span time.Duration

	// A round ignores what ends before from, and is first looked at when it is due.
	began, from, due time.Duration
	wantedError      float64
	sums             roundSums
}

type roundSums struct{ count, waited, concurrency, latency, squares float64 }

// begin starts a round. A hasty one is for a change so large that a rough reading will show it.
func (m *meter) begin(now time.Duration, hasty bool) {
	for _, id := range m.seen {
		k := &m.kinds[id]
		k.count, k.cost, k.squares = 0, 0, 0
	}
	m.seen = m.seen[:0]
	m.sums = roundSums{}
	m.began = now
	m.from = now + m.span
	length := max(m.span, shortestRound)
	m.wantedError = fineError
	if hasty {
		length /= 4
		m.wantedError = roughError
	}
	m.due = m.from + length
}

func (m *meter) add(now time.Duration, s sample) {
	k := &m.kinds[s.kind]
	cost := s.latency
	switch {
	case s.failed:
		cost = max(cost, failureCost*k.usual)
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

// read ends the round if it has heard enough, and the caller must then begin another. oldest is when
// the oldest request in flight began.
func (m *meter) read(now, oldest time.Duration) (r reading, done bool) {
	if now < m.due || m.sums.count < fewestSamples {
		return r, false
	}
	r = m.sumUp(now)
	// The first replies to come back are the quick ones, and would make too low a baseline.
	awaitsSlowOnes := m.span == 0 && oldest < (m.began+now)/2 && r.duration < firstRound
	isPrecise := m.sums.count >= enoughSamples && r.noise <= m.wantedError
	isOverdue := now-m.from >= max(patientRound, 3*m.span)
	if awaitsSlowOnes || !isPrecise && !isOverdue {
		m.due = now + shortestRound/4
		return r, false
	}
	m.span = max(fromSeconds(m.sums.squares/m.sums.latency), m.span*6/10)
	m.learnKinds(r)
	return r, true
}

func (m *meter) sumUp(now time.Duration) reading {
	var count, cost, atEase, total, variance float64
	for _, id := range m.seen {
		k := &m.kinds[id]
		total += k.cost
		variance += max(k.squares-k.cost*k.cost/k.count, 0)
		if k.baseline > 0 {
			count += k.count
			cost += k.cost
			atEase += k.count * k.baseline
		}
	}
	r := reading{
		ratio:       1,
		inflation:   1,
		noise:       math.Sqrt(variance) / max(total, m.sums.count*noiseFloor),
		concurrency: m.sums.concurrency / m.sums.count,
		waited:      m.sums.waited / m.sums.count,
		latency:     fromSeconds(m.sums.latency / m.sums.count),
		duration:    now - m.began,
	}
	if count > 0 {
		r.ratio = cost / atEase
		r.inflation = max(cost/count, noiseFloor) / max(atEase/count, noiseFloor)
	}
	return r
}

// learnKinds moves every settled baseline by the same share, which keeps their sum. So the kinds can
// trade places, but a long overload cannot creep into the baseline.
func (m *meter) learnKinds(r reading) {
	for _, id := range m.seen {
		k := &m.kinds[id]
		atEase, share := k.cost/k.count/r.ratio, reshaping
		if k.samples < youngSamples {
			share = k.count / (k.count + k.samples)
			k.samples += k.count
			if r.waited == 0 && r.inflation < ceiling {
				atEase = k.cost / k.count
			}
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

// followDown lets the baseline sink slowly after an upstream that has clearly become quicker.
func (m *meter) followDown(r reading) {
	const lag = 10 * time.Second
	if r.ratio < 1-2*r.noise {
		m.rescale(math.Pow(r.ratio, min(float64(r.duration)/float64(lag), 0.3)))
	}
}

// inSeconds is Duration.Seconds without its division, as it runs for every request.
func inSeconds(d time.Duration) float64 { return float64(d) * 1e-9 }

func fromSeconds(seconds float64) time.Duration { return time.Duration(seconds * 1e9) }
