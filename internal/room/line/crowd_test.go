package line_test

import (
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/weir/weir/internal/room/line"
	"github.com/weir/weir/internal/testenv/norace"
)

var start = time.Unix(1_800_000_000, 0)

func rules(perSecond float64, capacity int) line.Rules {
	return line.Rules{
		Admit: line.Pace{PerSecond: perSecond, Burst: max(perSecond, 1)}, Capacity: capacity,
		Session: time.Minute, MaxSession: time.Hour, Grace: 10 * time.Minute, Hold: 30 * time.Minute,
		MaxWaiting: 1e7, MinShare: 0.1,
	}
}

// A crowd polls a line as it is told to, in virtual time.
type crowd struct {
	*line.Line
	tick       int
	skew       time.Duration // of the line's clock
	due        map[int][]*person
	admitted   []*person
	mostInside int
}

type person struct {
	first, last      line.Standing
	joined, admitted time.Time
	place            uint64
	gone             bool
}

func newCrowd(rules line.Rules) *crowd {
	c := &crowd{due: map[int][]*person{}}
	clock := func() time.Time { return c.now().Add(c.skew) }
	c.Line, _ = line.New(line.InMemory(clock), rules, slog.New(slog.DiscardHandler))
	return c
}

func (c *crowd) now() time.Time { return start.Add(time.Duration(c.tick) * line.TickEvery) }

func (c *crowd) arrive(count int) (people []*person) {
	for range count {
		p := &person{first: c.Join(), joined: c.now()}
		c.hear(p, p.first)
		people = append(people, p)
	}
	return people
}

func (c *crowd) poll(p *person) line.Standing {
	c.hear(p, c.Visit(p.first.Ticket, time.Time{}, time.Time{}))
	return p.last
}

func (c *crowd) hear(p *person, standing line.Standing) {
	p.last = standing
	p.place = max(p.place, standing.Place)
	c.mostInside = max(c.mostInside, c.Status().Inside)
	if standing.Phase == line.Inside && p.admitted.IsZero() {
		p.admitted = c.now()
		c.admitted = append(c.admitted, p)
	} else if standing.Poll > 0 {
		at := c.tick + ticksIn(standing.Poll)
		c.due[at] = append(c.due[at], p)
	}
}

func ticksIn(poll time.Duration) int { return int((poll + line.TickEvery - 1) / line.TickEvery) }

func (c *crowd) run(duration time.Duration) {
	for range duration / line.TickEvery {
		c.tick++
		c.Tick()
		for _, p := range c.due[c.tick] {
			if !p.gone {
				c.poll(p)
			}
		}
		delete(c.due, c.tick)
	}
}

func leave(people []*person) {
	for _, p := range people {
		p.gone = true
	}
}

func numbers(people []*person) (list []uint64) {
	for _, p := range people {
		list = append(list, p.first.Ticket.Number)
	}
	return list
}

func TestASteadyLineWithLeavers(t *testing.T) {
	norace.Only(t)
	for _, c := range []struct {
		name            string
		pace            float64
		capacity        int
		wantedPerSecond float64
	}{
		{"slow", 1, 0, 1},
		{"fast", 25, 5000, 25},
		{"bound by capacity", 25, 315, 5}, // a stay is a session and a twentieth
	} {
		t.Run(c.name, func(t *testing.T) {
			crowd, random := newCrowd(rules(c.pace, c.capacity)), rand.New(rand.NewPCG(1, 2))
			arrive := func(seconds float64) {
				for _, p := range crowd.arrive(int(seconds*c.wantedPerSecond/0.7 + random.Float64())) {
					p.gone = random.Float64() < 0.3
				}
			}
			run := func(seconds int) {
				for range seconds {
					arrive(1)
					crowd.run(time.Second)
				}
			}
			arrive(240)
			run(126)
			before, warm := len(crowd.admitted), crowd.now()
			run(630)

			rate := float64(len(crowd.admitted)-before) / 630
			var misses []float64
			for _, p := range crowd.admitted {
				if p.joined.After(warm) {
					misses = append(misses, math.Abs(p.first.Wait.Seconds()/p.admitted.Sub(p.joined).Seconds()-1))
				}
			}
			slices.Sort(misses)
			median := misses[len(misses)/2]
			t.Logf("%.2f/s, median miss %.1f%%, most inside %d", rate, 100*median, crowd.mostInside)
			overfull := c.capacity > 0 && crowd.mostInside > c.capacity
			if math.Abs(rate/c.wantedPerSecond-1) > 0.05 || median > 0.15 || overfull {
				t.Fail()
			}
		})
	}
}

// Everyone comes at one instant and polls on whole seconds, which is the worst case.
func TestPeopleWhoPollTogetherGoInOneByOne(t *testing.T) {
	const perSecond, burst = 200, 10
	r := rules(perSecond, 0)
	r.Admit.Burst = burst
	v, due := line.NewVirtual(r, 1, start), map[int][]uint64{}
	var entries []time.Duration
	polls := 0
	hear := func(tick int, standing line.Standing) {
		if standing.Phase == line.Inside || standing.Booked {
			entries = append(entries, time.Duration(tick)*line.TickEvery+standing.Poll)
		} else if standing.Ticket.Number%4 != 0 {
			at := tick + (ticksIn(standing.Poll)+3)/4*4
			due[at] = append(due[at], standing.Ticket.Number)
		}
	}
	for range 16_000 {
		hear(0, v.Join())
	}
	for tick := 1; len(due) > 0; tick++ {
		v.Advance(start.Add(time.Duration(tick) * line.TickEvery))
		v.Tick()
		for _, number := range due[tick] {
			polls++
			hear(tick, v.Visit(line.Ticket{Number: number}, start, start))
		}
		delete(due, tick)
	}
	slices.Sort(entries)
	for i, at := range entries[burst+1:] {
		if gap := at - entries[burst+i]; gap < time.Second/perSecond-time.Millisecond {
			t.Fatalf("at %v, two went in %v apart", at, gap)
		}
	}
	rate := float64(len(entries)) / entries[len(entries)-1].Seconds()
	if each := float64(polls) / float64(len(entries)); len(entries) < 12_000 || rate < 0.93*perSecond || each > 4 {
		t.Errorf("%d went in, at %.1f a second and %.1f polls each", len(entries), rate, each)
	}
}

func TestOnceALineHasGoneNewcomersWalkInAgain(t *testing.T) {
	const perSecond, arrivalsPerSecond = 1000, 850
	r := rules(perSecond, 0)
	r.Admit.Burst = perSecond / 20
	v, due, random := line.NewVirtual(r, 1, start), map[int][]uint64{}, rand.New(rand.NewPCG(1, 2))
	hear := func(now int, standing line.Standing) {
		at := now + int(standing.Poll.Milliseconds())
		if standing.Phase == line.Waiting && !standing.Booked {
			due[at] = append(due[at], standing.Ticket.Number)
		}
	}
	for range 3000 {
		hear(0, v.Join())
	}
	for now := 1; now < 60_000; now++ {
		v.Advance(start.Add(time.Duration(now) * time.Millisecond))
		if now%int(line.TickEvery.Milliseconds()) == 0 {
			v.Tick()
		}
		for _, number := range due[now] {
			hear(now, v.Visit(line.Ticket{Number: number}, start, start))
		}
		for range 10 {
			if random.Float64() < arrivalsPerSecond/10_000.0 {
				standing := v.Join()
				hear(now, standing)
				if now > 50_000 && standing.Phase != line.Inside {
					t.Fatalf("after %d ms: %+v", now, standing)
				}
			}
		}
	}
}

func TestLeaversHoldUpNobodyAndSleepersKeepTheirPlace(t *testing.T) {
	r := rules(100, 10)
	c := newCrowd(r)
	people := c.arrive(60)
	leave(people[10:20])
	c.run(65 * time.Second)
	if got := slices.Sorted(slices.Values(numbers(c.admitted[10:]))); !slices.Equal(got, numbers(people[20:30])) {
		t.Fatalf("the second ten were %v", got)
	}

	c.run(115 * time.Second)
	sleeper := people[14]
	sleeper.gone = false
	before := len(c.admitted)
	if standing := c.poll(sleeper); standing.Position != 1 {
		t.Fatalf("after three minutes: %+v", standing)
	}
	c.run(30 * time.Second)
	if !slices.Contains(c.admitted[before:], sleeper) {
		t.Errorf("%v went in instead", numbers(c.admitted[before:]))
	}

	c.run(r.Hold - 4*time.Minute)
	if phase := c.poll(people[15]).Phase; phase != line.Inside {
		t.Errorf("just within the hold: %s", phase)
	}
	c.run(r.Hold + 2*time.Minute)
	if phase := c.poll(people[16]).Phase; phase != line.Void {
		t.Errorf("after two holds: %s", phase)
	}
}

func TestHoardedTicketsAreSweptAside(t *testing.T) {
	c := newCrowd(rules(5, 0))
	leave(c.arrive(10_000))
	honest := c.arrive(1)[0]
	c.run(2 * time.Minute)
	if honest.admitted.IsZero() {
		t.Errorf("still %+v; at the pace alone it would take 33 minutes", honest.last)
	}
}

func TestEarlyArrivalsAreShuffledAheadOfLaterOnes(t *testing.T) {
	r := rules(20, 0)
	r.Opens = start.Add(5 * time.Minute).UnixMilli()
	c := newCrowd(r)
	early := c.arrive(1000)
	if first := early[0].first; first.Phase != line.Early || first.Wait != 5*time.Minute || first.Place != 0 {
		t.Fatalf("%+v", first)
	}
	c.run(5*time.Minute - line.TickEvery)
	if len(c.admitted) > 0 {
		t.Fatal("someone went in before the opening")
	}
	c.run(line.TickEvery)
	if late := c.arrive(1)[0].first; late.Place != 1001 {
		t.Errorf("the first after the opening: %+v", late)
	}
	c.run(55 * time.Second)
	if len(c.admitted) != 1001 {
		t.Fatalf("%d went in", len(c.admitted))
	}
	expectShuffled(t, c.admitted[:1000])
}

// expectShuffled allows over six standard deviations.
func expectShuffled(t *testing.T, admitted []*person) {
	t.Helper()
	earlyAndFirst, middle := 0, slices.Min(numbers(admitted))+500
	for _, number := range numbers(admitted[:500]) {
		if number < middle {
			earlyAndFirst++
		}
	}
	if earlyAndFirst < 200 || earlyAndFirst > 300 {
		t.Errorf("%d of the first 500 to arrive were among the first 500 in", earlyAndFirst)
	}
}

func TestRandomOrder(t *testing.T) {
	r := rules(20, 0)
	r.Random = true
	c := newCrowd(r)
	people := c.arrive(1020)
	if people[19].first.Phase != line.Inside || people[20].first.Phase != line.Drawing {
		t.Fatalf("%+v, then %+v", people[19].first, people[20].first)
	}
	c.run(time.Minute)
	if len(c.admitted) != 1020 {
		t.Fatalf("%d went in", len(c.admitted))
	}
	expectShuffled(t, c.admitted[20:])
}

func TestSessions(t *testing.T) {
	c := newCrowd(rules(100, 0))
	people := c.arrive(5)
	active, idle, ended, finished, graced := people[0], people[1], people[2], people[3], people[4]
	expect := func(p *person, want line.Phase) {
		t.Helper()
		if got := c.poll(p).Phase; got != want {
			t.Fatalf("number %d after %v is %s, want %s", p.first.Ticket.Number, c.now().Sub(start), got, want)
		}
	}
	c.End(ended.first.Ticket)
	c.Finish(finished.first.Ticket)
	expect(ended, line.Void)
	if inside := c.Status().Inside; inside != 3 {
		t.Errorf("%d inside", inside)
	}
	for minute := range 61 {
		c.run(59 * time.Second)
		expect(active, line.Inside)
		switch minute {
		case 0:
			expect(finished, line.Inside)
			c.Finish(finished.first.Ticket)
		case 1:
			expect(finished, line.Void)
			expect(idle, line.Away)
			c.Finish(graced.first.Ticket)
			expect(graced, line.Inside)
		case 3:
			expect(graced, line.Void)
		case 11:
			expect(idle, line.Void)
		}
	}
	c.run(2 * time.Second)
	expect(active, line.Away)
}

func TestAGraceLastsUntilItIsUsedAndIsUsedOnce(t *testing.T) {
	r := rules(100, 0)
	c := newCrowd(r)
	p := c.arrive(1)[0]
	expect := func(after time.Duration, want line.Phase) {
		t.Helper()
		c.run(after)
		if got := c.poll(p).Phase; got != want {
			t.Fatalf("after %v: %s, want %s", c.now().Sub(start), got, want)
		}
	}
	expect(r.Session+5*time.Second, line.Away)
	expect(70*time.Second, line.Away)
	expect(r.Grace-80*time.Second, line.Away)
	c.Finish(p.first.Ticket)
	expect(59*time.Second, line.Inside)
	c.Finish(p.first.Ticket)
	expect(2*time.Second, line.Void)
	c.Finish(p.first.Ticket)
	expect(0, line.Void)
}

func TestTheLineKeepsItsPaceWhenTheClockSteps(t *testing.T) {
	r := rules(10, 0)
	r.Opens = start.Add(5 * time.Second).UnixMilli()
	c := newCrowd(r)
	c.arrive(2000)
	c.run(25 * time.Second)
	for _, step := range []time.Duration{-30 * time.Second, -time.Hour, 30 * time.Second, 48 * time.Hour} {
		before := len(c.admitted)
		c.skew += step
		c.run(20 * time.Second)
		// A step forward is taken for an outage, of which two seconds count.
		if got := len(c.admitted) - before; got < 190 || got > 225 {
			t.Errorf("after a step of %v, %d went in over 20 s", step, got)
		}
		if phase := c.poll(c.admitted[before-1]).Phase; phase != line.Inside {
			t.Errorf("after a step of %v, someone inside is %s", step, phase)
		}
	}
}

func TestAClockThatWasWrongDoesNotOpenTheRoomForGood(t *testing.T) {
	r := rules(10, 0)
	r.Opens = start.Add(time.Hour).UnixMilli()
	c := newCrowd(r)
	c.skew = 2 * time.Hour
	c.run(time.Second)
	c.skew = 0
	c.run(time.Second)
	if phase := c.Join().Phase; phase != line.Early {
		t.Errorf("got %s", phase)
	}
}

func TestFullPausedClosedAndReset(t *testing.T) {
	r := rules(1, 0)
	r.MaxWaiting, r.Closes = 50, start.Add(time.Minute).UnixMilli()
	c := newCrowd(r)
	_ = c.Pause()
	people := c.arrive(51)
	c.run(30 * time.Second)
	if last := people[50].first; last.Phase != line.Full || last.Ticket.Number != 0 {
		t.Errorf("one too many: %+v", last)
	}
	if people[0].last.Phase != line.Paused || len(c.admitted) > 0 {
		t.Errorf("while paused: %+v", people[0].last)
	}
	people[50].gone = true
	_ = c.Resume()
	c.run(35 * time.Second)
	if c.poll(people[0]).Phase != line.Inside || c.poll(people[49]).Phase != line.Closed || c.Join().Phase != line.Closed {
		t.Errorf("after closing: %+v and %+v", people[0].last, people[49].last)
	}
	_ = c.Reset()
	if c.poll(people[0]).Phase != line.Void || c.Status().Inside != 0 {
		t.Errorf("after a reset: %+v", people[0].last)
	}
}

func TestThePaceFollowsStrainAndOverrides(t *testing.T) {
	r := rules(10, 0)
	c := newCrowd(r)
	c.arrive(5000)
	expectPace := func(want float64) {
		t.Helper()
		if got := c.Status().PerSecond; math.Abs(got-want) > 0.01 {
			t.Fatalf("the pace is %v, want %v", got, want)
		}
	}
	_, _ = c.Strain(), c.Strain()
	expectPace(7)
	before := 0
	for i := range 20 {
		if i == 10 {
			before = len(c.admitted)
		}
		c.run(5 * time.Second)
		_ = c.Strain()
	}
	expectPace(1)
	if got := len(c.admitted) - before; got < 45 || got > 55 {
		t.Errorf("%d went in over 50 s at 1/s", got)
	}
	c.run(101 * time.Second)
	expectPace(10)

	_ = c.SetPace(line.Pace{})
	c.run(4 * time.Second) // those who were booked still go in
	before = len(c.admitted)
	c.run(time.Minute)
	if len(c.admitted) > before || c.Status().Phase != line.Paused {
		t.Errorf("at a pace of zero, %d went in", len(c.admitted)-before)
	}
}
