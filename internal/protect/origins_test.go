package protect

import (
	"math"
	"math/rand/v2"
	"time"
)

// A clock runs events in virtual time.
type clock struct {
	now    time.Duration
	events events
	random *rand.Rand
}

type event struct {
	at time.Duration
	do func()
}

// events is a binary heap, earliest first. With container/heap, it took a third of the models' time.
type events []event

func (e *events) add(at time.Duration, do func()) {
	*e = append(*e, event{})
	heap, hole := *e, len(*e)-1
	for hole > 0 && at < heap[(hole-1)/2].at {
		heap[hole] = heap[(hole-1)/2]
		hole = (hole - 1) / 2
	}
	heap[hole] = event{at, do}
}

func (e *events) take() event {
	heap, end := *e, len(*e)-1
	first, last, hole := heap[0], heap[end], 0
	for child := 1; child < end; child = 2*hole + 1 {
		if child+1 < end && heap[child+1].at < heap[child].at {
			child++
		}
		if heap[child].at >= last.at {
			break
		}
		heap[hole] = heap[child]
		hole = child
	}
	heap[hole] = last
	*e = heap[:end]
	return first
}

func (c *clock) after(delay time.Duration, do func()) { c.events.add(c.now+delay, do) }

func (c *clock) runUntil(end time.Duration) {
	for len(c.events) > 0 && c.events[0].at <= end {
		next := c.events.take()
		c.now = next.at
		next.do()
	}
	c.now = end
}

func scaled(d time.Duration, factor float64) time.Duration { return time.Duration(float64(d) * factor) }

// A workload draws a request's path, and how long it takes an idle origin.
type workload func(*rand.Rand) (path string, work time.Duration)

func steady(work time.Duration) workload {
	return func(r *rand.Rand) (string, time.Duration) { return "/", scaled(work, 0.98+0.04*r.Float64()) }
}

// noisy has a log-normal tail: with a sigma of 1, its p99 is ten times its median.
func noisy(mean time.Duration, sigma float64) workload {
	return func(r *rand.Rand) (string, time.Duration) {
		return "/", scaled(mean, math.Exp(sigma*r.NormFloat64()-sigma*sigma/2))
	}
}

// mixed sends a share of its requests to a route of 500 ms, and the rest to one of 5 ms.
func mixed(dearShare float64, dearPath string) workload {
	return func(r *rand.Rand) (string, time.Duration) {
		if r.Float64() < dearShare {
			return dearPath, 500 * time.Millisecond
		}
		return "/", 5 * time.Millisecond
	}
}

// An origin calls done when it has answered. Like a real one, it goes on working for a client that has left.
type origin interface {
	serve(c *clock, work time.Duration, done func(ok bool))
}

// A pool has a few workers, and a backlog that is served in order.
type pool struct {
	workers int
	// Each request in the backlog makes work this much slower.
	drag float64
	// rejects makes it answer with an error when every worker is busy.
	rejects bool
	// Work under bypass needs no worker.
	bypass time.Duration

	busy    int
	backlog []func()
}

func (p *pool) serve(c *clock, work time.Duration, done func(ok bool)) {
	switch {
	case work < p.bypass:
		c.after(work, func() { done(true) })
		return
	case p.rejects && p.busy >= p.workers:
		c.after(time.Millisecond, func() { done(false) })
		return
	}
	p.backlog = append(p.backlog, func() {
		c.after(scaled(work, 1+p.drag*float64(len(p.backlog))), func() {
			p.busy--
			p.work()
			done(true)
		})
	})
	p.work()
}

func (p *pool) work() {
	for p.busy < p.workers && len(p.backlog) > 0 {
		start := p.backlog[0]
		p.backlog = p.backlog[1:]
		p.busy++
		start()
	}
}

// A processor shares its cores among all the requests that it has, and loses some time to each extra one.
type processor struct {
	cores     int
	switching float64

	// progress is the work that a request present from the start would have had by updatedAt.
	progress, updatedAt time.Duration
	speed               float64
	jobs                events
	plan                int
}

func (p *processor) serve(c *clock, work time.Duration, done func(ok bool)) {
	p.advance(c)
	p.jobs.add(p.progress+work, func() { done(true) })
	p.replan(c)
}

func (p *processor) advance(c *clock) {
	p.progress += scaled(c.now-p.updatedAt, p.speed)
	p.updatedAt = c.now
}

func (p *processor) replan(c *clock) {
	p.plan++
	if len(p.jobs) == 0 {
		return
	}
	load := max(float64(len(p.jobs))/float64(p.cores), 1)
	p.speed = 1 / load / (1 + p.switching*(load-1))
	plan := p.plan
	c.after(scaled(max(p.jobs[0].at-p.progress, 0), 1/p.speed), func() {
		if plan != p.plan {
			return
		}
		p.advance(c)
		finished := p.jobs.take()
		p.replan(c)
		finished.do()
	})
}
