package room

import (
	"time"

	"github.com/weir/weir/internal/room/line"
)

// resultTime is how long after a submission in grace its result can be loaded, such as
// a page of errors and its styles.
const resultTime = time.Minute

// Phases that a visitor can be in before reaching the line.
const (
	Crowded        line.Phase = "crowded" // too many have joined from this address or network
	needsChallenge line.Phase = "challenge"
	needsCookies   line.Phase = "cookies"
	needsAccount   line.Phase = "sign_in"
	returning      line.Phase = "returning" // sent by another site, so the browser may have withheld a ticket
)

// A Queue is a line as a visitor meets it: a *line.Line, or a simulation's line.Virtual.
type Queue interface {
	Refusal() (line.Standing, bool)
	HasRoom() bool
	Join() line.Standing
	Visit(ticket line.Ticket, admitted, now time.Time) line.Standing
}

// A Denial says why someone cannot have a ticket yet. It is zero if they can.
type Denial struct {
	Phase line.Phase
	// Poll is when to ask again, and Work the proof of work that would buy the ticket now.
	Poll time.Duration
	Work int
}

// A Visit is one request as the room decides it, without HTTP or signatures, so that
// a simulation can afford millions. Set the first group of fields, then call Look and Settle.
type Visit struct {
	// Token is what the visitor holds, and afterwards what they should hold.
	Token Token
	Now   time.Time
	// IsPoll means that they only ask for their turn. IsSubmission means any method but GET, HEAD and OPTIONS.
	IsPoll, IsSubmission bool
	// MayHoldMore means that their browser may have a ticket that it did not send.
	MayHoldMore bool

	line.Standing
	// account is zero unless the room tells accounts apart and this request has one.
	account line.Account
	// watch is how often a page should read the status, if it has a ticket.
	watch time.Duration
	// newcomer is set if this request joined the line, and nobody else can have its ticket.
	newcomer bool
	// work is the price of a ticket, for the phase needsChallenge.
	work int
}

// GoesIn reports whether a settled visit passes.
func (v *Visit) GoesIn() bool { return v.Phase == line.Inside || v.Phase == line.Away }

// Look finds where the token's holder stands: Void if they have no place.
func (v *Visit) Look(queue Queue) {
	held := &v.Token
	switch held.kind {
	case none:
		v.Phase = line.Void
	case invitation, singleUse:
		v.Phase = line.Inside
	default:
		v.Standing = queue.Visit(held.Ticket, held.admitted(), v.Now)
	}
	if held.earlier == 0 || v.GoesIn() || v.isDue() {
		return
	}
	// Any request from an open form, even for an icon, can have put its sender back in line.
	earlier := line.Ticket{Line: held.Line, Number: held.earlier}
	before := queue.Visit(earlier, time.Time{}, v.Now)
	if before.Phase == line.Inside || (before.Phase == line.Away && v.IsSubmission) {
		v.Standing = before
		v.Token = Token{kind: pass, Ticket: earlier, joined: held.joined}
	}
}

// isDue reports whether a booking is less than a second away, which Retry-After cannot express.
func (v *Visit) isDue() bool { return v.Booked && v.Poll < time.Second }

// takeSeat ends a booking whose time has come.
func (v *Visit) takeSeat(now time.Time) {
	v.Standing = line.Standing{Phase: line.Inside, Ticket: v.Ticket}
	v.Now = now
}

// needsTicket reports whether the visitor must join the line, for the first time or again.
func (v *Visit) needsTicket() bool {
	if v.Phase != line.Away {
		return v.Phase == line.Void
	}
	loadsResult := v.Token.kind == gracePass && v.Now.Sub(v.Token.admitted()) < resultTime
	return !v.IsPoll && !v.IsSubmission && !loadsResult
}

// Settle gives a ticket to someone who needs one, and a pass to someone who has earned one.
// pay is called just before a ticket is given.
func (v *Visit) Settle(queue Queue, pay func() Denial) {
	if v.needsTicket() {
		// They can walk in, but must not be sent to the back if they may have a place already.
		if !v.MayHoldMore || queue.HasRoom() {
			v.join(queue, pay)
		}
		if v.MayHoldMore && !v.GoesIn() {
			v.Token = Token{}
			v.Standing = line.Standing{Phase: returning}
			v.work = 0
		}
	}
	switch {
	case v.Phase == line.Inside && v.Token.kind == ticket:
		v.earn(pass)
	case v.Phase == line.Away && v.IsSubmission:
		v.earn(gracePass)
	case v.Phase == line.Away && v.IsPoll:
		// A submission would pass. Any other request will join the line when it is made.
		v.Phase = line.Inside
	}
}

func (v *Visit) join(queue Queue, pay func() Denial) {
	var earlier uint64
	if v.Phase == line.Away {
		earlier = v.Ticket.Number
	}
	v.Token = Token{}
	if refusal, refused := queue.Refusal(); refused {
		v.Standing = refusal
		return
	}
	if denial := pay(); denial.Phase != "" {
		v.Standing = line.Standing{Phase: denial.Phase, Poll: denial.Poll}
		v.work = denial.Work
		return
	}
	v.Standing = queue.Join()
	v.newcomer = v.account == line.Account{}
	if v.Ticket.Number != 0 {
		v.Token = Token{
			kind: ticket, Ticket: v.Ticket, detail: uint32(v.Position),
			joined: v.Now.UnixMilli(), earlier: earlier, unsigned: true,
		}
	}
}

func (v *Visit) earn(earned kind) {
	admitted := uint32(v.Now.Unix())
	v.Token = Token{kind: earned, Ticket: v.Ticket, detail: admitted, joined: v.Token.joined, unsigned: true}
}
