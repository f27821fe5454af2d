package line

import (
	"testing"
	"time"
)

func TestReleasedTicketsHoldNobodyUp(t *testing.T) {
	for _, isRandom := range []bool{false, true} {
		rules := threeSeat
		rules.Random = isRandom
		rules.MaxWaiting = 10_000
		p := newPair(rules)
		l := p.nodes[0]
		join := func() Ticket {
			ticket := l.Join().Ticket
			l.Visit(ticket, time.Time{}, time.Time{})
			return ticket
		}
		inside := join()
		var numbers []uint64
		for range 3000 {
			numbers = append(numbers, join().Number)
		}
		waiting := join()
		p.pass(firstPoll + 2*lateness)

		_ = l.Release(inside.Line+1, numbers)
		if status := l.Status(); status.Inside != 3 || status.Present < 2000 {
			t.Errorf("the numbers of another line were released: %+v", status)
		}
		if err := l.Release(inside.Line, numbers); err != nil {
			t.Fatal(err)
		}
		p.pass(2 * roundGap)
		if status := p.nodes[1].Status(); status.Inside != 1 || status.Waiting > 1 {
			t.Errorf("with random %v, after the release: %+v", isRandom, status)
		}
		for _, ticket := range []Ticket{inside, waiting} {
			if got := l.Visit(ticket, time.Time{}, time.Time{}); got.Phase != Inside {
				t.Errorf("with random %v, someone who stayed is at %+v", isRandom, got)
			}
		}
	}
}
