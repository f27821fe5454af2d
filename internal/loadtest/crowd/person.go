package crowd

import (
	"time"

	"github.com/weir/weir/internal/yamlfile"
)

const (
	// pollTimeout is that of the waiting page's script.
	pollTimeout = 20 * time.Second
	// maxRefusedSolutions in a row make a person leave, as the form's page does.
	maxRefusedSolutions = 3
)

type person struct {
	arrived millis
	sent    uint16 // wraps for a person, where it only varies their pauses
	step    Step
	// goal is the Page or Submit to come back to from the line, and unsolved the
	// step that asked for a solution.
	goal, unsolved   Step
	page             uint8
	refusedSolutions uint8
	flags            flags
}

type flags uint8

const (
	present flags = 1 << iota
	slept
	asleep
	clicked // the last request has been sent once, since any wait in the line
)

func (p *person) has(flag flags) bool { return p.flags&flag != 0 }

// A trait is one of the ways in which people differ.
type trait uint64

const (
	patience trait = iota
	stamina
	typing
	doubleClick
	sleeper
	sleepLength
	pause // each attempt adds to it
)

// These traits count down from the top, so that they never meet a pause.
const (
	onCarrier trait = 1<<20 - 1 - iota
	carrier
	mistyper
	hoarder
)

// draw returns a person's own number from 0 to 1, by the SplitMix64 finaliser.
func (c *Crowd) draw(id int32, t trait) float64 {
	x := (uint64(id)<<20 | uint64(t)) + uint64(c.plan.Seed)*0x9E3779B97F4A7C15
	x = (x ^ x>>30) * 0xBF58476D1CE4E5B9
	x = (x ^ x>>27) * 0x94D049BB133111EB
	return float64(int64((x^x>>31)>>11)) / (1 << 53)
}

func (c *Crowd) is(id int32, t trait, share yamlfile.Share) bool {
	return c.draw(id, t) < float64(share)
}

func (c *Crowd) around(id int32, t trait, mean time.Duration) time.Duration {
	return time.Duration(float64(mean) * (0.5 + c.draw(id, t)))
}

func (c *Crowd) lastMoment(id int32, p *person) millis {
	return p.arrived + toMillis(c.around(id, stamina, c.plan.GiveUp))
}

// lastStep is the request that finishes the journey.
func (c *Crowd) lastStep() (Step, uint8) {
	if c.journey.Form {
		return Submit, uint8(c.journey.Pages)
	}
	return Page, uint8(c.journey.Pages - 1)
}

func (c *Crowd) act(id int32, p *person, at millis) {
	p.sent++
	request := Request{Person: id, Step: p.step, Page: p.page, At: at.duration()}
	request.Deadline = request.At + c.around(id, patience, c.plan.Patience)
	lastStep, lastPage := c.lastStep()
	if id >= c.size {
		request.Bot = true
		request.Step = lastStep
		request.Page = lastPage
		request.Address = c.size + (id-c.size)/botsPerAddress
		request.Hoards = c.is(id, hoarder, c.plan.Hoarders)
		c.send(&request)
		return
	}
	request.Address = c.addressOf(id)
	request.Mistypes = p.step == Submit && c.is(id, mistyper, c.plan.Mistype)
	request.Woke = p.has(asleep)
	p.flags &^= asleep
	if p.step == Poll || p.step == Watch {
		request.Deadline = request.At + pollTimeout
	}
	firstClick := p.step == lastStep && p.page == lastPage && !p.has(clicked)
	if firstClick {
		p.flags |= clicked
	}
	c.send(&request)
	if firstClick && c.is(id, doubleClick, c.plan.DoubleSubmit) {
		request.Twin = true
		c.send(&request)
	}
}

// addressOf numbers the carriers' addresses after all those of people and bots.
func (c *Crowd) addressOf(id int32) int32 {
	if c.plan.HasCarriers() && c.is(id, onCarrier, c.plan.CarrierShare) {
		return int32(len(c.people) + int(c.draw(id, carrier)*float64(c.plan.Carriers)))
	}
	return int32(int(id) / c.plan.PerAddress)
}

func (c *Crowd) react(id int32, p *person, reply *Reply) {
	now := toMillis(reply.At)
	// A request that only joined the line is not their last.
	if reply.Verdict == Wait || reply.Verdict == Far || reply.Verdict == Parked {
		p.flags &^= clicked
	}
	switch reply.Verdict {
	case Done:
		c.proceed(id, p, now+toMillis(reply.After))
	case Wait:
		p.step = Poll
		after := reply.After
		if !p.has(slept) && c.is(id, sleeper, c.plan.Sleepers) {
			p.flags |= slept | asleep
			after += c.around(id, sleepLength, c.plan.Sleep)
		}
		c.tryAgain(id, p, now, now+toMillis(after))
	case Far:
		p.step = Watch
		c.tryAgain(id, p, now, now+toMillis(reply.After))
	case Again:
		c.agenda.add(appointment{now + toMillis(reply.After), id})
	case Parked, Held:
	case Unsolved:
		p.refusedSolutions++
		if p.refusedSolutions > maxRefusedSolutions || p.step == Solve {
			c.leave(now)
			return
		}
		p.unsolved = p.step
		p.step = Solve
		c.agenda.add(appointment{now, id})
	case Final:
		c.leave(now)
	default:
		c.tryAgain(id, p, now, now+toMillis(c.pauseAfter(id, p, reply)))
	}
}

// pauseAfter is how long a person rests after a failure. The pages' scripts heed
// Retry-After, but someone looking at an error page does not.
func (c *Crowd) pauseAfter(id int32, p *person, reply *Reply) time.Duration {
	tired := (reply.At - p.arrived.duration()) / 4
	if reply.Verdict == Late && tired < c.plan.Patience {
		return 0
	}
	rest := c.around(id, pause+trait(p.sent), max(c.plan.Retry, tired))
	if p.step == Page {
		return rest
	}
	return max(rest, reply.After)
}

func (c *Crowd) proceed(id int32, p *person, now millis) {
	switch p.step {
	case Watch:
		p.step = Poll
	case Poll:
		p.step = p.goal
		p.refusedSolutions = 0
	case Solve:
		p.step = p.unsolved
	case Submit:
		c.finish(id, p, now, c.around(id, typing, c.plan.Typing))
		return
	case Page:
		p.page++
		p.refusedSolutions = 0
		if int(p.page) < c.journey.Pages {
			break
		}
		if !c.journey.Form {
			c.finish(id, p, now, 0)
			return
		}
		now += toMillis(c.around(id, typing, c.plan.Typing))
		p.step, p.goal, p.unsolved = Submit, Submit, Submit
		if c.journey.Challenge {
			p.step = Solve
		}
	}
	c.agenda.add(appointment{now, id})
}

func (c *Crowd) tryAgain(id int32, p *person, now, at millis) {
	if last := c.lastMoment(id, p); at > last {
		c.leave(max(now, last))
		return
	}
	c.agenda.add(appointment{at, id})
}

func (c *Crowd) leave(at millis) {
	c.active--
	c.tally.giveUp(at)
}

func (c *Crowd) finish(id int32, p *person, now millis, typed time.Duration) {
	c.active--
	c.tally.serve(id, now, now-p.arrived, now-p.arrived-toMillis(typed))
}
