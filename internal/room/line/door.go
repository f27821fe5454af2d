package line

import (
	"cmp"
	"slices"
	"time"
)

const (
	// lateness is how long after a poll was due its sender counts as absent.
	lateness = 3 * time.Second
	// lookahead is how long before its turn a place is called, so that the absent
	// are found out before anyone waits for them.
	lookahead = 6 * time.Second
	maxCalls  = 20_000
	maxDoor   = 2 * maxCalls
	// callBudget bounds the work of one tick's calls, in places. A shuffled place costs more, for its hashes.
	callBudget   = 25 * maxCalls
	shuffledCost = 25
	// maxTickets bounds the roll, at about 150 MB, however many of the tickets are silent.
	maxTickets = 1 << 30
)

// A caller has been called and is believed to be there. Each admission that
// becomes available is kept for the lowest place at the door.
type caller struct {
	Place uint64
	Until time.Duration
	// Unheard is their number, if they had not answered the roll call when they were called.
	Unheard uint64
	Knocked bool // since they were called
}

// refusal returns the answer to a newcomer, if nobody can join.
func (s *state) refusal() (Standing, bool) {
	switch {
	case s.phase().HasEnded():
		return Standing{Phase: s.phase()}, true
	case s.isFull():
		return Standing{Phase: Full, Poll: max(pollAfter(s.present(), maxWait), idlePoll)}, true
	}
	return Standing{}, false
}

// isFull leaves out the tickets that never came back, or a script that takes them by
// the million could shut everyone else out.
func (s *state) isFull() bool {
	return s.waiting() >= s.Rules.MaxWaiting && (s.present() >= s.Rules.MaxWaiting || s.waiting() >= maxTickets)
}

func (s *state) hasRoom() bool {
	return s.Called == s.Issued && len(s.Door) < s.available() && s.Owed+1 <= s.pace().Burst
}

func (s *state) join() Standing {
	s.useScheme(0)
	return s.giveTicket()
}

// giveTicket gives a number, and lets its holder straight in if nobody is in the way.
func (s *state) giveTicket() Standing {
	if refusal, refused := s.refusal(); refused {
		return refusal
	}
	s.draw()
	allDrawn := s.Drawn == s.Issued
	walksIn := s.hasRoom()
	s.Issued++
	if walksIn || (allDrawn && !s.Rules.Random && !s.isEarly()) {
		s.Drawn++
	}
	if walksIn {
		s.Called++
		s.admit(s.Issued, s.Issued)
	}
	standing := s.standing(s.Issued)
	standing.Poll = min(standing.Poll, firstPoll)
	standing.Turn = 0
	return standing
}

// skipTo takes the numbers up to last as issued.
func (s *state) skipTo(last uint64) {
	if last > s.Issued && s.Drawn == s.Issued && !s.Rules.Random && !s.isEarly() {
		s.Drawn = last
	}
	s.Issued = max(s.Issued, last)
}

// knock says that a number's holder is there, and admits them if it is their turn.
func (s *state) knock(number uint64) Standing {
	// A signed number proves that it was issued, even if a power cut lost the entry.
	s.skipTo(number)

	standing := s.standing(number)
	if !standing.called {
		return standing
	}
	s.answer(number)
	rank, present := s.rank(standing.Place)
	if !present {
		s.Flow.Returned++
	}
	switch {
	case rank < s.available():
		if present {
			// Far fewer are ahead than behind.
			copy(s.Door[1:], s.Door[:rank])
			s.Door = s.Door[1:]
		}
		s.admit(number, standing.Place)
		return s.standing(number)
	case !present:
		s.Door = slices.Insert(s.Door, rank, caller{Place: standing.Place})
	}
	s.Door[rank].Until = s.Clock + standing.Poll + lateness
	s.Door[rank].Knocked = !s.isFormat1()
	s.Door = s.Door[:min(len(s.Door), maxDoor)]
	return standing
}

// rank returns how many at the door are ahead of a place.
func (s *state) rank(place uint64) (ahead int, present bool) {
	byPlace := func(c caller, place uint64) int { return cmp.Compare(c.Place, place) }
	return slices.BinarySearchFunc(s.Door, place, byPlace)
}

func (s *state) dropAbsent() {
	absent := 0
	s.Door = slices.DeleteFunc(s.Door, func(c caller) bool {
		late := c.Until <= s.Clock
		// Tickets that never came back say nothing of how many of the others will.
		if late && s.Roll.hasAnswered(c.Unheard) {
			absent++
		}
		return late || s.Roll.isSilent(c.Unheard)
	})
	s.Flow.Absent += float64(absent)
}

// call fills the door, passing over the silent. While those called do not come, their number grows exponentially.
func (s *state) call() {
	if s.phase() != Waiting || s.Called == s.Drawn {
		return
	}
	speed := s.speed()
	patience := func(position int) time.Duration {
		return max(s.pollFor(uint64(position), speed), frontPoll) + lateness
	}
	want := 2 + s.available() + int(min(speed.Later*lookahead.Seconds(), maxCalls))
	// Once enough have come, calling more would only make a crowd of them poll the journal for hours.
	if s.knocked() < want {
		want += int(2 * over(s.Flow.Absent, patience(len(s.Door))))
	}
	for budget := callBudget; budget > 0 && len(s.Door) < min(want, maxCalls) && s.Called < s.Drawn; budget-- {
		s.Called++
		number := s.numberAt(s.Called)
		if number != s.Called {
			budget -= shuffledCost - 1
		}
		if s.Roll.isSilent(number) {
			continue
		}
		next := caller{Place: s.Called, Until: s.Clock + patience(len(s.Door)+1)}
		if !s.Roll.hasAnswered(number) {
			next.Unheard = number
		}
		s.Door = append(s.Door, next)
	}
}

func (s *state) knocked() (count int) {
	for _, c := range s.Door {
		if c.Knocked {
			count++
		}
	}
	return count
}

// lapse forgets the places that were overtaken between one and two Holds ago.
func (s *state) lapse() {
	if s.SoldOut {
		s.MarkedAt = s.Clock // nobody can come back for a place now, so none may lapse
	}
	if s.Clock-s.MarkedAt < s.Rules.Hold {
		return
	}
	if len(s.Door) > 0 {
		s.Mark = min(s.Mark, s.Door[0].Place-1)
	}
	s.Lapsed = max(s.Lapsed, s.Mark)
	s.Mark = s.Furthest
	s.MarkedAt = s.Clock
	s.Rounds = slices.DeleteFunc(s.Rounds, func(r round) bool { return r.Last <= s.Lapsed })
	oldest := s.Lapsed
	if len(s.Rounds) > 0 {
		oldest = min(oldest, s.Rounds[0].First-1)
	}
	s.Roll.forgetBefore(oldest)
	s.forgetAccounts(oldest)
	s.forgetInvitations()
	for word := range s.Used {
		if word < s.Lapsed/64 {
			delete(s.Used, word)
		}
	}
}

// spent reports whether a place can no longer be exchanged for a seat.
func (s *state) spent(place uint64) bool {
	return place <= s.Lapsed || s.Used[place/64]&(1<<(place%64)) != 0
}
