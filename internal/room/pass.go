package room

import (
	"time"

	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/stage"
)

// A Pass tells other features which of a room's visitors sent a request.
type Pass struct {
	// Key names the ticket, across rooms. It stays the same from joining to leaving.
	Key string
	// Joined is when the ticket was given. It is zero if unknown, as for an invitation.
	Joined time.Time
}

// TicketOf returns the signed ticket or pass that a request carries, whether or not it
// is its holder's turn. If a room guards the request, only that room's counts.
func (rooms Rooms) TicketOf(r *stage.Request) (Pass, bool) {
	if guard := rooms.guardOf(r); guard != nil {
		rooms = Rooms{guard}
	}
	for _, room := range rooms {
		if held := room.tokens.newest(r, room.Line); held.kind != none {
			return room.passFor(held), true
		}
	}
	return Pass{}, false
}

// LiveTicketOf is TicketOf for a request that a room guards, and only for a ticket that
// still holds a place or would let the request in. It can cost a write to the line.
func (rooms Rooms) LiveTicketOf(r *stage.Request) (Pass, bool) {
	room := rooms.guardOf(r)
	if room == nil {
		return Pass{}, false
	}
	v := Visit{Token: room.tokens.newest(r, room.Line), Now: r.Now(), IsSubmission: challenge.Submits(r.Method)}
	if !v.Token.isInvitation() {
		room.goByAccount(r, &v)
	}
	v.Look(room.Line)
	if v.needsTicket() || v.Phase.HasEnded() {
		return Pass{}, false
	}
	return room.passFor(v.Token), true
}

func (room *Room) passFor(t Token) Pass {
	var space [turnSpace]byte
	return Pass{Key: string(room.appendTurn(space[:0], t)), Joined: t.joinedAt()}
}

// turnSpace holds what appendTurn writes, with the longest name that a configuration allows.
const turnSpace = 64

// appendTurn appends what names a token's turn among all rooms.
func (room *Room) appendTurn(out []byte, t Token) []byte {
	return t.appendKey(append(append(out, room.Name...), '.'))
}
