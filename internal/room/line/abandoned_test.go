package line_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/weir/weir/internal/room/line"
	"github.com/weir/weir/internal/testenv/norace"
)

const (
	floodPace = 200
	// The people are enough to keep the room busy for 45 s, and hold one ticket in a hundred.
	floodPeople    = 45 * floodPace
	floodAbandoned = 99 * floodPeople
	floodTicks     = int(12 * time.Second / line.TickEvery)
)

// flood takes tickets for 12 s, evenly mixed, and returns the people among them.
func (c *crowd) flood(abandoned, people int) (honest []*person) {
	random := rand.New(rand.NewPCG(1, 2))
	for tick := range floodTicks {
		for range (abandoned + people) / (floodTicks - tick) {
			if random.IntN(abandoned+people) < people {
				honest = append(honest, c.arrive(1)...)
				people--
			} else {
				c.Join()
				abandoned--
			}
		}
		c.run(line.TickEvery)
	}
	return honest
}

// recovery is how long after from it took for the room to stay at 90% of its pace, over
// every five seconds, until nine in ten of the people were in.
func recovery(admitted []*person, from time.Time) time.Duration {
	const span = 5 * time.Second
	const enough = floodPace * 5 * 9 / 10
	back := from
	for i, p := range admitted[:len(admitted)*9/10-enough] {
		if admitted[i+enough].admitted.Sub(p.admitted) > span && admitted[i+1].admitted.After(back) {
			back = admitted[i+1].admitted
		}
	}
	if admitted[0].admitted.After(back) {
		back = admitted[0].admitted
	}
	return back.Sub(from)
}

// furthestOvertaking is the longest that anyone went in before someone ahead of them.
func furthestOvertaking(admitted []*person) (worst time.Duration) {
	for i, p := range admitted {
		for _, earlier := range admitted[:i] {
			// Someone who goes in at the poll that follows their draw never learns their place.
			if p.place != 0 && earlier.place > p.place {
				worst = max(worst, p.admitted.Sub(earlier.admitted))
				break
			}
		}
	}
	return worst
}

func TestAbandonedTicketsDoNotStallTheRoom(t *testing.T) {
	norace.Only(t)
	for _, shape := range []struct {
		name   string
		opens  time.Duration
		random bool
		arrive func(*crowd) []*person
	}{
		{name: "a block ahead", arrive: func(c *crowd) []*person {
			c.flood(floodAbandoned, 0)
			return c.arrive(floodPeople)
		}},
		{name: "mixed in", arrive: func(c *crowd) []*person { return c.flood(floodAbandoned, floodPeople) }},
		{name: "a block in a moving line", arrive: func(c *crowd) []*person {
			ahead := c.arrive(floodPeople / 2)
			c.flood(floodAbandoned, 0)
			return append(ahead, c.arrive(floodPeople/2)...)
		}},
		{name: "shuffled, long before the opening", opens: 5 * time.Minute, arrive: func(c *crowd) []*person {
			return c.flood(floodAbandoned, floodPeople)
		}},
		{name: "shuffled, just before the opening", opens: 72 * time.Second, arrive: func(c *crowd) []*person {
			people := c.arrive(floodPeople)
			c.run(time.Minute - line.TickEvery)
			c.flood(floodAbandoned, 0)
			return people
		}},
		{name: "in random order", random: true, arrive: func(c *crowd) []*person {
			return c.flood(floodAbandoned, floodPeople)
		}},
	} {
		t.Run(shape.name, func(t *testing.T) {
			r := rules(floodPace, 0)
			r.Admit.Burst = 10
			r.Opens = start.Add(shape.opens).UnixMilli()
			r.Random = shape.random
			c := newCrowd(r)
			people := shape.arrive(c)
			c.run(max(start.Add(shape.opens).Sub(c.now()), 0))
			from := c.now()
			sleeper := people[len(people)*2/3]
			sleeper.gone = true
			c.run(3 * time.Minute)
			if len(c.admitted) != floodPeople-1 {
				t.Fatalf("%d went in", len(c.admitted))
			}

			back, overtaking := recovery(c.admitted, from), furthestOvertaking(c.admitted)
			t.Logf("back at 90%% of the rate after %v; the longest overtaking is %v", back, overtaking)
			if back > 30*time.Second || overtaking > 10*time.Second {
				t.Fail()
			}
			// Entries are seen at the next tick.
			const most = 10*floodPace + floodPace/4 + 10
			for i, p := range c.admitted[most:] {
				if took := p.admitted.Sub(c.admitted[i].admitted); took < 10*time.Second {
					t.Fatalf("%d went in within %v", most, took)
				}
			}

			c.arrive(floodPeople)
			if woken := c.poll(sleeper); woken.Position > 1 || woken.Ticket != sleeper.first.Ticket {
				t.Errorf("a phone that slept: %+v", woken)
			}
		})
	}
}

func TestAbandonedTicketsAreLeftOutOfTheEstimate(t *testing.T) {
	c := newCrowd(rules(10, 0))
	c.arrive(1000)
	before := c.arrive(1)[0]
	c.flood(100_000, 0)
	behind := c.arrive(1)[0]
	c.run(20 * time.Second)
	if status := c.Status(); status.Waiting < 100_000 || status.Present > 700 {
		t.Errorf("%+v", status)
	}
	for _, p := range []*person{before, behind} {
		// 1,000 people take 100 s, of which 32 have passed.
		if wait := c.poll(p).Wait; (wait - 68*time.Second).Abs() > 5*time.Second {
			t.Errorf("place %d is told %v", p.last.Place, wait)
		}
	}
}

// Whoever is called polls the journal, and not the shared Status.
func TestFewAreCalledThoughMostHaveLeft(t *testing.T) {
	c := newCrowd(rules(2, 0))
	people := c.arrive(20_000)
	c.run(time.Minute)
	for i, p := range people {
		p.gone = i%5 != 0
	}
	c.run(5 * time.Minute)
	before, most := len(c.admitted), uint64(0)
	for range 600 {
		c.run(time.Second)
		status := c.Status()
		most = max(most, status.Called-status.Serving)
	}
	if admitted := len(c.admitted) - before; most > 1000 || admitted < 1150 {
		t.Errorf("%d were called at once, and %d went in over ten minutes", most, admitted)
	}
}

func TestAbandonedTicketsDoNotFillTheLine(t *testing.T) {
	r := rules(0, 0)
	r.MaxWaiting = 100
	c := newCrowd(r)
	c.arrive(30)
	leave(c.arrive(70))
	if standing := c.Join(); standing.Phase != line.Full {
		t.Fatalf("before the first polls are due: %+v", standing)
	}
	c.run(15 * time.Second)
	people := c.arrive(71)
	if last, over := people[69].first, people[70].first; last.Ticket.Number != 170 || over.Phase != line.Full {
		t.Errorf("with 30 people in line, the 70th newcomer is told %+v, and the 71st %+v", last, over)
	}
}
