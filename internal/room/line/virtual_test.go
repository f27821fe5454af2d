package line_test

import (
	"testing"
	"time"

	"github.com/weir/weir/internal/room/line"
)

func TestAVirtualLineAnswersAsTheRealOne(t *testing.T) {
	real, virtual := newCrowd(rules(20, 50)), line.NewVirtual(rules(20, 50), 1, start)
	due := map[int][]line.Ticket{}
	hear := func(want, got line.Standing) {
		if got.Ticket.Line = want.Ticket.Line; got != want {
			t.Fatalf("tick %d: got %+v, want %+v", real.tick, got, want)
		}
		if want.Phase == line.Inside {
			real.End(want.Ticket)
			virtual.End(want.Ticket.Number)
		} else if at := real.tick + ticksIn(want.Poll); want.Ticket.Number%7 != 0 {
			due[at] = append(due[at], want.Ticket)
		}
	}
	for range 1500 {
		hear(real.Join(), virtual.Join())
	}
	for len(due) > 0 {
		real.tick++
		real.Tick()
		virtual.Advance(real.now())
		virtual.Tick()
		for _, ticket := range due[real.tick] {
			hear(real.Visit(ticket, time.Time{}), virtual.Visit(ticket.Number))
		}
		delete(due, real.tick)
	}
	if admitted := virtual.Status().Admitted; admitted < 1500*6/7 {
		t.Errorf("only %d were admitted", admitted)
	}
}

func TestAnEstimateIsWhatTheLineWouldSay(t *testing.T) {
	c := newCrowd(rules(20, 0))
	people := c.arrive(3000)
	c.run(time.Second)
	told := c.poll(people[2999])
	if guess, far := c.Status().Estimate(told.Place); !far || !told.IsFar() || guess.Position != told.Position || guess.Poll != told.Poll {
		t.Errorf("estimated %+v, and was told %+v", guess, told)
	}
	if _, far := c.Status().Estimate(c.Status().Called + line.Far - 1); far {
		t.Error("someone near the front was not sent to ask")
	}
}
