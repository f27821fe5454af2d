package line

import "time"

// A Phase is where a person stands, or what the whole line is doing.
type Phase string

// The phases. Visitors' programs see these names.
const (
	Inside  Phase = "inside"
	Away    Phase = "away" // the session ran out, but a submission is still accepted
	Void    Phase = "void" // the ticket is used, lapsed or from before a reset
	Waiting Phase = "waiting"
	Early   Phase = "early"   // before the opening
	Drawing Phase = "drawing" // in random order, waiting for the next round
	Paused  Phase = "paused"
	Delayed Phase = "delayed" // the journal cannot be reached
	Full    Phase = "full"
	Closed  Phase = "closed"
	SoldOut Phase = "sold_out"
)

// HasEnded reports whether nobody else will go in, unless an operator says otherwise.
func (p Phase) HasEnded() bool { return p == Closed || p == SoldOut }

// A Ticket names a person. Whoever hands it out must sign it.
type Ticket struct {
	Line   uint32
	Number uint64
}

// A Standing is the answer to one person.
type Standing struct {
	Phase  Phase
	Ticket Ticket // zero if they have none
	// Place is their number in the line, and Position how far that is from the
	// front, from 1. Both are zero until known.
	Place, Position uint64
	// Turn is their place among the tickets that have come back, for following the Status.
	// It is zero in the answer to Join, and once they are called.
	Turn uint64
	// Wait is the estimate or, when Early, the time to the opening. Zero is unknown.
	Wait time.Duration
	// Poll is when to ask again.
	Poll time.Duration
	// Booked means that they have a seat, and are Inside once Poll has passed.
	Booked bool

	called bool // their place has been called, so a visit may admit them
}

// A Status is the whole line's.
type Status struct {
	Phase           Phase
	Line            uint32
	Serving, Called uint64
	// Turn is Serving as a Standing's Turn counts. Those less than Near beyond it must ask for themselves.
	Turn, Near uint64
	Waiting    uint64 // includes people who have left unnoticed
	Present    uint64 // Waiting, less the tickets that never came back
	Speed      Speed
	Wait       time.Duration // for a newcomer; zero is unknown
	Inside     int
	Capacity   int
	Admitted   uint64
	PerSecond  float64 // after any override and strain

	// Paused and SoldOut hold whatever the Phase is.
	Paused, SoldOut bool
	Opens, Closes   int64 // as in Rules
	// Overridden is true of each Setting that an operator has changed.
	Overridden     [settingCount]bool
	PaceOverridden bool
	// OwnPerSecond is the pace before any override and strain.
	OwnPerSecond float64
}

func (s *state) status() Status {
	status := Status{
		Phase: s.phase(), Line: s.ID, Serving: s.serving(), Called: s.Called, Waiting: s.waiting(), Speed: s.speed(),
		Inside: s.Inside, Capacity: s.Rules.Capacity, Admitted: s.Admitted, PerSecond: s.pace().PerSecond,
		Paused: s.Paused, SoldOut: s.SoldOut, Opens: s.Rules.Opens, Closes: s.Rules.Closes,
		PaceOverridden: s.Override != nil, OwnPerSecond: s.ownPace().PerSecond,
	}
	for setting, own := range s.Displaced {
		status.Overridden[setting] = own.Is
	}
	status.Turn = s.turn()
	status.Near = s.near(status.Speed)
	status.Present = s.present()
	if status.Phase == Waiting && status.Present > 0 {
		status.Wait = s.wait(status.Present, status.Speed)
	}
	return status
}

// A front holds the figures that everyone's estimate starts from.
type front struct {
	speed Speed
	turn  uint64
	// expected counts the places that have been called and are not silent.
	expected uint64
}

func (s *state) front() front {
	return front{speed: s.speed(), turn: s.turn(), expected: s.expectedUpTo(s.Called)}
}

func (s *state) standing(number uint64) Standing { return s.standingFrom(nil, number) }

// standingFrom is arithmetic alone for anyone who has not been called. known is the
// state's front, or nil to have it worked out if it is needed.
func (s *state) standingFrom(known *front, number uint64) Standing {
	standing := Standing{Phase: s.phase(), Ticket: Ticket{Line: s.ID, Number: number}}
	if number > s.Drawn {
		return s.undrawn(standing)
	}
	standing.Place = s.placeOf(number)
	if standing.Place > s.Called {
		if known == nil {
			known = new(s.front())
		}
		s.estimate(&standing, known)
		return standing
	}
	held, seated := s.Seats[number]
	switch {
	case seated && held.Mode == away:
		return Standing{Phase: Away, Ticket: standing.Ticket}
	case seated && held.Since > s.Clock:
		standing.Phase = Waiting
		standing.Position = 1
		standing.Booked = true
		standing.Wait = held.Since - s.Clock
		standing.Poll = standing.Wait
		return standing
	case seated:
		return Standing{Phase: Inside, Ticket: standing.Ticket}
	case s.spent(standing.Place):
		return Standing{Phase: Void}
	}
	ahead, _ := s.rank(standing.Place)
	standing.Position = uint64(ahead + 1)
	standing.called = true
	s.setTimes(&standing, standing.Position, s.speed())
	return standing
}

// estimate fills in the standing of someone who has a place that has not been called.
func (s *state) estimate(standing *Standing, f *front) {
	answered, expected := s.countUpTo(standing.Place - 1)
	standing.Position = standing.Place - s.serving()
	standing.Turn = answered + 1
	atMost := uint64(len(s.Door)) + less(expected, f.expected) + 1
	atLeast := less(standing.Turn, f.turn)
	s.setTimes(standing, atMost, f.speed)
	if atLeast < atMost {
		// Some of those ahead may yet prove silent, which would bring the turn forward.
		soonest := *standing
		s.setTimes(&soonest, atLeast, f.speed)
		standing.Poll = min(standing.Poll, max(soonest.Poll, firstPoll/2))
	}
}

// setTimes sets the wait and the poll of someone with rank-1 people ahead.
func (s *state) setTimes(standing *Standing, rank uint64, speed Speed) {
	switch standing.Phase {
	case Closed:
		*standing = Standing{Phase: Closed}
	case SoldOut:
		*standing = Standing{Phase: SoldOut, Ticket: standing.Ticket, Place: standing.Place}
	case Early:
		standing.Wait = s.untilOpening()
		standing.Poll = pollAfter(rank, maxWait)
	case Waiting:
		standing.Wait = s.wait(rank, speed)
		standing.Poll = s.pollFor(rank, speed)
	default:
		standing.Poll = pollAfter(rank, maxWait)
	}
}

func (s *state) undrawn(standing Standing) Standing {
	switch standing.Phase {
	case Closed:
		return Standing{Phase: Closed}
	case SoldOut:
		return standing
	case Early:
		standing.Wait = s.untilOpening()
		standing.Poll = s.pollForDraw(standing.Ticket.Number, standing.Wait)
	case Waiting:
		// On average they will land in the middle of their round.
		crowd := less(s.expectedUpTo(s.Issued), s.expectedUpTo(s.Drawn))
		speed := s.speed()
		standing.Phase = Drawing
		standing.Wait = s.wait(less(s.present(), crowd/2)+1, speed)
		ahead := less(s.answeredUpTo(s.Drawn), s.turn())
		least := max(time.Duration(s.answeredUndrawn()/drawNews)*time.Second/2, frontPoll)
		standing.Poll = max(s.pollForDraw(standing.Ticket.Number, speed.wait(ahead)), least)
	default:
		standing.Poll = pollAfter(s.present(), maxWait)
	}
	return standing
}

func (s *state) untilOpening() time.Duration {
	return time.Duration(s.Rules.Opens-s.Wall) * time.Millisecond
}
