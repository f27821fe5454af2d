package room

import (
	"net/http"
	"strings"

	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/room/line"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/reply"
)

const (
	roomsPath = "/_weir/rooms/"
	// pollHeaders are those that a page on another origin may send to a room's own paths.
	pollHeaders = TicketHeader + ", " + challenge.Header + ", Authorization"
)

// Rooms are a stage that serves the rooms' own paths, and sends each other request through
// the first room that guards it.
type Rooms []*Room

// NeedsHTTP is true of a browser's submission, whose body a waiting page may have to hold.
func (rooms Rooms) NeedsHTTP(r *stage.Request) bool { return isBrowserSubmission(r) }

func isBrowserSubmission(r *stage.Request) bool {
	return challenge.Submits(r.Method) && reply.AcceptsHTML(r)
}

// Decide implements stage.Stage.
func (rooms Rooms) Decide(r *stage.Request, out *stage.Outcome) {
	if rest, isOwn := strings.CutPrefix(r.URL.Path, roomsPath); isOwn {
		name, isTurn := strings.CutSuffix(rest, "/turn")
		if room := rooms.Named(name); room != nil {
			room.serveOwn(r, out, isTurn)
			return
		}
		if isTurn {
			sendOn(r, out, name)
			return
		}
	}
	if isBrowserSubmission(r) && isSealed(r.HTTP) {
		opened, err := unseal(r.HTTP)
		if err != nil {
			reply.Fail(r, out, http.StatusBadRequest, err.Error())
			return
		}
		r.SetHTTP(opened)
		r.Unsealed = true
	}
	if room := rooms.guardOf(r); room != nil {
		room.guard(r, out)
		return
	}
	for _, room := range rooms {
		if room.Matches != nil && room.Matches(r) {
			out.Watch(bypass{room})
			return
		}
	}
}

// sendOn answers someone who is waiting for a room that a reload has removed. Nothing holds them now.
func sendOn(r *stage.Request, out *stage.Outcome, name string) {
	out.Header.Set("Cache-Control", "no-store")
	switch {
	case r.Method == http.MethodOptions:
		reply.AnswerPreflight(r, out, "", pollHeaders)
	case reply.AcceptsHTML(r):
		out.Header.Set("Location", returnAddress(r, &Visit{IsPoll: true}))
		out.Reply(http.StatusSeeOther, nil)
	default:
		reply.AllowCORS(r, &out.Header, exposed)
		reply.FillJSON(out, http.StatusOK, reply.Encode(opening{Code: "room", Room: name, State: line.Inside}))
	}
}

// Named returns nil if no room has the name.
func (rooms Rooms) Named(name string) *Room {
	for _, room := range rooms {
		if room.Name == name {
			return room
		}
	}
	return nil
}

// guardOf returns the first room that guards a request, or nil.
func (rooms Rooms) guardOf(r *stage.Request) *Room {
	for _, room := range rooms {
		if room.Guards(r) {
			return room
		}
	}
	return nil
}

func (room *Room) guard(r *stage.Request, out *stage.Outcome) {
	// A preflight cannot carry a ticket, and only the upstream knows its answer.
	if reply.IsPreflight(r) {
		r.ExcusedPreflight = true
		return
	}
	if room.acceptInvitation(r, out) {
		return
	}
	v := room.visitOf(r)
	room.look(r, &v)
	room.answerWhenDue(r, out, &v)
}

// visitOf reads what the decision depends on.
func (room *Room) visitOf(r *stage.Request) Visit {
	return Visit{
		Token: room.tokens.newest(r, room.Line), Now: r.Now(),
		IsSubmission: challenge.Submits(r.Method), MayHoldMore: room.tokens.mayBeWithheld(r),
	}
}

// answerWhenDue holds the request through the last part of a second before a booking.
func (room *Room) answerWhenDue(r *stage.Request, out *stage.Outcome, v *Visit) {
	// A script that polls is told the time to the millisecond, and waits by itself.
	if !v.isDue() || (v.IsPoll && !reply.AcceptsHTML(r)) {
		room.answer(r, out, v)
		return
	}
	booked := *v
	out.Wait(v.Poll, func(r *stage.Request, out *stage.Outcome) {
		if r.Context.Err() == nil {
			booked.takeSeat(r.Now())
		}
		room.answer(r, out, &booked)
	})
}

func (room *Room) answer(r *stage.Request, out *stage.Outcome, v *Visit) {
	v.Settle(room.queueFor(v), func() Denial {
		if room.OnePer != nil && v.account == (line.Account{}) {
			return Denial{Phase: needsAccount}
		}
		return room.chargeTicket(r)
	})
	switch {
	case v.IsPoll:
		room.answerPoll(r, out, v)
	case v.GoesIn():
		room.admit(r, out, v)
	default:
		room.turnAway(r, out, v)
	}
}

func (room *Room) serveOwn(r *stage.Request, out *stage.Outcome, isTurn bool) {
	switch {
	case r.Method == http.MethodOptions:
		reply.AnswerPreflight(r, out, "", pollHeaders)
	case challenge.Submits(r.Method):
		out.Header.Set("Allow", "GET, HEAD, OPTIONS")
		reply.Fail(r, out, http.StatusMethodNotAllowed, "Use GET.")
	case isTurn:
		room.serveTurn(r, out)
	default:
		room.serveStatus(out)
	}
}

// serveTurn lets a visitor wait without repeating their request. A link to it has the
// parameter ticket once they have been given one, so that a browser that drops
// cookies is told so rather than sent to the back again and again.
func (room *Room) serveTurn(r *stage.Request, out *stage.Outcome) {
	v := room.visitOf(r)
	v.IsPoll = true
	if v.Token.kind == none && hasParameter(r, "ticket") {
		v.Phase = needsCookies
	} else {
		room.look(r, &v)
	}
	room.answerWhenDue(r, out, &v)
}

// answerPoll tells a browser that cannot solve a challenge, and so sends the parameter unsolved, to wait instead.
func (room *Room) answerPoll(r *stage.Request, out *stage.Outcome, v *Visit) {
	if v.Phase == needsChallenge && v.Poll > 0 && hasParameter(r, "unsolved") {
		v.Phase = Crowded
		v.work = 0
	}
	if v.Phase == line.Inside && reply.AcceptsHTML(r) {
		room.redirect(r, out, v.Token, returnAddress(r, v))
		return
	}
	room.turnAway(r, out, v)
}
