package protect

import (
	"math/rand/v2"
	"time"
)

const (
	// The wait is waitLatencies times the upstream's latency, from DefaultWait up to longestWait.
	longestWait   = 10 * time.Second
	waitLatencies = 4
	// A queue that does not drain absorbs no burst and only adds delay, so it is cut to one part in this many.
	standingPart  = 4
	shortestQueue = 4
	// A request that has had no reply for this long, and for far longer than others, is taken for a long poll.
	longPoll = 10 * time.Second
	// latestReturn is the longest Retry-After.
	latestReturn = 30 * time.Second
)

// An ending is how a request's time with the upstream ended.
type ending uint8

const (
	succeeded ending = iota
	failed
	// abandoned means that the client left first.
	abandoned
	// unmeasured means that its latency says nothing of the upstream.
	unmeasured
)

// A gate lets through as many requests as its controller allows, and queues or refuses the rest.
// It is not safe for concurrent use.
type gate struct {
	controller
	options  Options
	queue    queue
	flight   flight
	patience patience
	// lingering counts the slots that are kept for requests that have ended. See finish.
	lingering  int
	lastSample time.Duration
	// fewRequests and fewClients are when few of each were last seen waiting.
	fewRequests, fewClients time.Duration
	// bookedUntil is when those who have been refused will all have been served, if they return when told.
	bookedUntil time.Duration
	counts      Counts
}

// Counts are the requests so far.
type Counts struct {
	// Passed went to the upstream at once, and Delayed after a wait.
	Passed, Delayed int64
	Refused         int64
	// Left were never started, because their client left while they waited.
	Left int64
}

func newGate(options Options, wallClock func(time.Duration) time.Duration) *gate {
	g := &gate{controller: newController(wallClock), queue: newQueue()}
	g.configure(0, options)
	return g
}

func (g *gate) configure(now time.Duration, options Options) {
	g.options = options.withDefaults()
	g.setBounds(g.options.Min, g.options.Max)
	g.dispatch(now)
}

func (g *gate) inFlight() int { return g.flight.count + g.lingering }

// tryStart starts a request if it need not wait.
func (g *gate) tryStart(now time.Duration, r *request) bool {
	if g.inFlight() >= g.limit {
		return false
	}
	if g.counts.Passed == 0 {
		g.begin(now, hasty)
	}
	g.counts.Passed++
	g.occupy(now, r)
	return true
}

func (g *gate) occupy(now time.Duration, r *request) {
	r.state = working
	r.began = now
	g.flight.add(r)
	r.concurrency = g.inFlight()
}

// enqueue takes a request that tryStart did not. It may be started or refused at once.
func (g *gate) enqueue(now time.Duration, r *request) {
	r.state = waiting
	r.arrived = now
	r.waited = true
	burst, standing := g.room(now)
	if g.queue.len() <= standing/2 {
		g.fewRequests = now
	}
	if len(g.queue.clients) <= standing/2 {
		g.fewClients = now
	}
	g.queue.add(r)
	g.dispatch(now)
	// A flood's standing queue must not take away the room for a burst of other clients.
	drainTime := 2 * g.longestWait()
	isFlood, isCrowd := now-g.fewRequests > drainTime, now-g.fewClients > drainTime
	for g.queue.len() > standing {
		hindmost := g.queue.hindmost()
		isStanding := isCrowd || isFlood && g.queue.clients[hindmost.sender()].waiting > 1
		// Those inside a room keep the whole wait: they have queued once, and the room will slow down for them.
		isInside := hindmost.rank > passRank/2
		if g.queue.len() <= burst && (!isStanding || isInside) {
			break
		}
		g.queue.remove(hindmost)
		g.refuse(now, hindmost)
	}
}

// longestWait is how long a request may stay in the queue.
func (g *gate) longestWait() time.Duration {
	if g.options.Wait > 0 {
		return g.options.Wait
	}
	return min(max(waitLatencies*g.last.latency, DefaultWait), longestWait)
}

// perSecond is the rate at which the queue is expected to move.
func (g *gate) perSecond() float64 {
	latency := g.last.latency
	if latency == 0 {
		latency = DefaultWait
	}
	return float64(g.steadyLimit()) / inSeconds(latency)
}

// room returns how many may wait in a burst, and how many in a queue that never drains.
func (g *gate) room(now time.Duration) (burst, standing int) {
	if g.isSearching() {
		return g.options.Queue, g.options.Queue
	}
	servedIn := func(wait time.Duration) int {
		return min(max(int(g.perSecond()*inSeconds(wait)), shortestQueue), g.options.Queue)
	}
	wait := g.patience.shorten(now, g.longestWait(), g.last.latency)
	return servedIn(wait), servedIn(min(wait, g.longestWait()/standingPart))
}

// dispatch gives the free slots to those whose turn it is.
func (g *gate) dispatch(now time.Duration) {
	if g.queue.len() == 0 {
		return
	}
	g.overlookLongPolls(now)
	for g.queue.len() > 0 && g.inFlight() < g.limit {
		r := g.queue.next()
		if g.wouldLeave(now, r) {
			g.refuse(now, r)
			continue
		}
		g.occupy(now, r)
		r.wake()
	}
}

// wouldLeave reports whether the client is likely to be gone before its reply.
func (g *gate) wouldLeave(now time.Duration, r *request) bool {
	if r.deadline != 0 {
		return now+g.kinds[r.kind].usual > r.deadline
	}
	return now < g.patience.until && now-r.arrived > g.patience.shorten(now, g.longestWait(), g.last.latency)*5/4
}

func (g *gate) longPollAge() time.Duration { return max(longPoll, waitLatencies*g.span) }

func (g *gate) overlookLongPolls(now time.Duration) {
	for now-g.flight.oldestBegan(now) > g.longPollAge() {
		g.uncount(g.flight.oldest)
	}
}

func (g *gate) uncount(r *request) {
	g.flight.remove(r)
	r.state = uncounted
}

// refuse books the client a time to return, so that those who obey come back no faster than they can be served.
func (g *gate) refuse(now time.Duration, r *request) {
	each := fromSeconds(1 / g.perSecond())
	g.bookedUntil = min(max(g.bookedUntil, now+time.Duration(g.queue.len())*each)+each, now+latestReturn)
	r.retryAfter = g.bookedUntil - now
	if r.retryAfter == latestReturn {
		r.retryAfter -= rand.N(latestReturn / 2)
	}
	r.state = refused
	g.counts.Refused++
	r.wake()
}

// expire refuses a request that has waited too long, if it still waits.
func (g *gate) expire(now time.Duration, r *request) {
	g.dispatch(now)
	if r.state == waiting {
		g.queue.remove(r)
		g.refuse(now, r)
	}
}

// withdraw takes back a request whose client left before it was sent.
func (g *gate) withdraw(now time.Duration, r *request) {
	switch r.state {
	case waiting:
		g.queue.remove(r)
	case working:
		g.flight.remove(r)
	default:
		return
	}
	r.state = idle
	g.counts.Left++
	g.patience.note(now, r, true)
	g.dispatch(now)
}

// finish ends a request that was started. If it returns a time, the slot is kept until the caller
// calls release after that long: an upstream goes on working for a client that has left, and a slot
// that only fetched instant errors would empty the queue into them.
func (g *gate) finish(now time.Duration, r *request, how ending) (linger time.Duration) {
	if r.state == working {
		g.flight.remove(r)
	}
	r.state = idle
	r.latency = now - r.began
	r.abandoned = how == abandoned
	r.failed = how == failed || r.abandoned && g.isOverdue(r.kind, r.latency)
	if r.waited {
		g.patience.note(now, r, how == abandoned)
	}
	if r.failed || r.abandoned {
		linger = max(g.kinds[r.kind].usual-r.latency, 0)
	}
	if linger > 0 {
		g.lingering++
	}
	// Long polls are left out, unless they are all that this upstream does.
	isLongPoll := r.latency > g.longPollAge() && now-g.lastSample < g.longPollAge()
	leftEarly := r.abandoned && linger > 0 && !r.failed
	if how != unmeasured && !isLongPoll && !leftEarly {
		if r.latency <= g.longPollAge() {
			g.lastSample = now
		}
		g.observe(now, r.sample, &g.flight)
	}
	g.dispatch(now)
	return linger
}

func (g *gate) release(now time.Duration) {
	g.lingering--
	g.dispatch(now)
}

// pause frees the slot of a request whose body is slow to arrive.
func (g *gate) pause(now time.Duration, r *request) {
	if r.state == working {
		g.uncount(r)
		g.dispatch(now)
	}
}

// restart times a request from now, when its body has arrived. It takes a slot even if none is free.
func (g *gate) restart(now time.Duration, r *request) {
	if r.state == working {
		g.uncount(r)
	}
	if r.state == uncounted {
		g.occupy(now, r)
	}
}
