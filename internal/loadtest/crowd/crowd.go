package crowd

import "time"

// A Crowd is a Plan under way. It is not safe for concurrent use.
type Crowd struct {
	plan    Plan
	journey Journey
	site    Site

	people  []person // then the bots
	size    int32    // without the bots
	streams [2]stream
	agenda  agenda
	// active have arrived or will, and have not left. unheard counts requests.
	active, unheard int
	tally           tally
	// fetched is written so that the compiler keeps the reads in prefetch.
	fetched flags
}

// A stream is the arrivals of the people, or of the bots.
type stream struct {
	times *Arrivals
	next  int32
}

// New returns a crowd that has yet to arrive. The plan must be valid.
func New(plan Plan, journey Journey, site Site) *Crowd {
	size, bots := plan.Size(), plan.BotCount()
	c := &Crowd{
		plan: plan, journey: journey, site: site,
		people: make([]person, size+bots), size: int32(size), active: size + bots, tally: newTally(size),
		streams: [2]stream{
			{times: plan.Curve.Arrivals(size, plan.Over, plan.Seed)},
			{times: plan.Curve.Arrivals(bots, plan.Over, ^plan.Seed), next: int32(size)},
		},
	}
	c.agenda.preview = c.prefetch
	c.invite(&c.streams[0])
	c.invite(&c.streams[1])
	return c
}

// prefetch reads people in a tight loop, where the cache misses overlap. One at a
// time they would be a third of a simulation.
func (c *Crowd) prefetch(soon []appointment) {
	for _, due := range soon {
		c.fetched |= c.people[due.person].flags
	}
}

// invite puts a stream's next arrival on the agenda.
func (c *Crowd) invite(s *stream) {
	if at, more := s.times.Next(); more {
		c.people[s.next].arrived = toMillis(at)
		c.agenda.add(appointment{toMillis(at), s.next})
		s.next++
	}
}

// Advance lets everyone do what is due by now. Nobody waits for anyone else's reply.
func (c *Crowd) Advance(now time.Duration) {
	for {
		due, found := c.agenda.next(toMillis(now))
		if !found {
			return
		}
		p := &c.people[due.person]
		if !p.has(present) {
			p.flags |= present
			if due.person < c.size {
				c.tally.arrive(due.at)
				c.invite(&c.streams[0])
			} else {
				c.invite(&c.streams[1])
			}
		}
		c.act(due.person, p, due.at)
	}
}

// Over reports whether everyone has left and every request has been heard.
func (c *Crowd) Over() bool { return c.active == 0 && c.unheard == 0 }

// Wake resumes a Parked person at a time, unless they will have given up by then.
// It returns when they stopped waiting.
func (c *Crowd) Wake(id int32, at time.Duration) time.Duration {
	p := &c.people[id]
	p.step = Poll
	c.tryAgain(id, p, p.arrived, toMillis(at))
	return min(at, c.lastMoment(id, p).duration())
}

// Resume has a Held person repeat their step at a time.
func (c *Crowd) Resume(id int32, at time.Duration) { c.agenda.add(appointment{toMillis(at), id}) }

func (c *Crowd) send(request *Request) {
	c.unheard++
	c.tally.send(request)
	c.site.Send(*request)
}

// Hear takes the reply to a request.
func (c *Crowd) Hear(request *Request, reply *Reply) {
	c.unheard--
	c.tally.hear(request, reply)
	p := &c.people[request.Person]
	switch {
	case request.Twin:
	case !request.Bot:
		c.react(request.Person, p, reply)
	case int(p.sent) < c.plan.BotRequests:
		c.agenda.add(appointment{toMillis(reply.At + c.plan.BotPause), request.Person})
	default:
		c.active--
	}
}
