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
)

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
	// Wait is the estimate or, when Early, the time to the opening. Zero is unknown.
	Wait time.Duration
	// Poll is when to ask again.
	Poll time.Duration
	// Booked means that they have a seat, and are Inside once Poll has passed.
	Booked bool

	called bool // they should knock
}

// A Status is the whole line's.
type Status struct {
	Phase           Phase
	Line            uint32
	Serving, Called uint64
	Waiting         uint64 // includes people who have left unnoticed
	Speed           Speed
	Wait            time.Duration // for a newcomer; zero is unknown
	Inside          int
	Capacity        int
	Admitted        uint64
	PerSecond       float64 // after any override and strain
}

func (s *state) status() Status {
	status := Status{
		Phase: s.phase(), Line: s.ID, Serving: s.serving(), Called: s.Called, Waiting: s.waiting(), Speed: s.speed(),
		Inside: s.Inside, Capacity: s.Rules.Capacity, Admitted: s.Admitted, PerSecond: s.pace().PerSecond,
	}
	if status.Phase == Waiting && status.Waiting > 0 {
		status.Wait = status.Speed.wait(status.Waiting)
	}
	return status
}

func (s *state) turnedAway(phase Phase) Standing {
	if phase == Closed {
		return Standing{Phase: Closed}
	}
	return Standing{Phase: phase, Poll: max(pollAfter(s.waiting(), maxWait), idlePoll)}
}

// standing is arithmetic alone for anyone who has not been called.
func (s *state) standing(number uint64) Standing {
	standing := Standing{Phase: s.phase(), Ticket: Ticket{Line: s.ID, Number: number}}
	if number > s.Drawn {
		return s.undrawn(standing)
	}
	standing.Place = s.placeOf(number)
	if standing.Place > s.Called {
		standing.Position = standing.Place - s.serving()
	} else if held, seated := s.Seats[number]; seated && held.Mode == away {
		return Standing{Phase: Away, Ticket: standing.Ticket}
	} else if early := held.Since - s.Clock; seated && early > 0 {
		return Standing{Phase: Waiting, Ticket: standing.Ticket, Place: standing.Place, Position: 1, Wait: early, Poll: early, Booked: true}
	} else if seated {
		return Standing{Phase: Inside, Ticket: standing.Ticket}
	} else if s.spent(standing.Place) {
		return Standing{Phase: Void}
	} else {
		ahead, _ := s.rank(standing.Place)
		standing.Position, standing.called = uint64(ahead+1), true
	}
	switch standing.Phase {
	case Closed:
		return Standing{Phase: Closed}
	case Early:
		standing.Wait = s.untilOpening()
		standing.Poll = pollAfter(standing.Position, maxWait)
	case Waiting:
		speed := s.speed()
		standing.Wait, standing.Poll = speed.wait(standing.Position), s.pollFor(standing.Position, speed)
	default:
		standing.Poll = pollAfter(standing.Position, maxWait)
	}
	return standing
}

func (s *state) undrawn(standing Standing) Standing {
	crowd := s.Issued - s.Drawn
	switch standing.Phase {
	case Closed:
		return Standing{Phase: Closed}
	case Early:
		standing.Wait = s.untilOpening()
		standing.Poll = s.pollForDraw(standing.Ticket.Number, standing.Wait)
	case Waiting:
		// On average they will land in the middle of their round.
		ahead, speed := s.Drawn-s.serving(), s.speed()
		standing.Phase, standing.Wait = Drawing, speed.wait(ahead+crowd/2+1)
		standing.Poll = max(s.pollForDraw(standing.Ticket.Number, speed.wait(ahead)), time.Duration(crowd/drawNews)*time.Second/2, frontPoll)
	default:
		standing.Poll = pollAfter(s.waiting(), maxWait)
	}
	return standing
}

func (s *state) untilOpening() time.Duration {
	return time.Duration(s.Rules.Opens-s.Wall) * time.Millisecond
}
