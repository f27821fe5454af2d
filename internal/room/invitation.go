package room

import (
	"crypto/rand"
	"encoding/binary"
	"net/url"
	"time"

	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/room/line"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/page"
)

const invitationQuery = "weir_invite"

func (t Token) isInvitation() bool { return t.kind == invitation || t.kind == singleUse }

// holder tells apart the copies of an invitation for one use. It is zero in the one that the operator was given.
func (t Token) holder() uint64 { return t.earlier }

// withNewHolder returns a copy of an invitation for one use that no other client has.
func (t Token) withNewHolder(now time.Time) Token {
	const holderBits = 48
	t.earlier = randomUint64()>>(64-holderBits) | 1
	t.joined = now.UnixMilli()
	t.unsigned = true
	return t
}

func randomUint64() uint64 {
	var random [8]byte
	_, _ = rand.Read(random[:]) // crypto/rand never fails
	return binary.BigEndian.Uint64(random[:])
}

// acceptInvitation moves an invitation from a link into the cookie, which keeps it out of the
// upstream's logs. It is used only when the cookie comes back, so a link's preview does not spend it.
func (room *Room) acceptInvitation(r *stage.Request, out *stage.Outcome) bool {
	if !hasParameter(r, invitationQuery) || challenge.Submits(r.Method) {
		return false
	}
	query := r.URL.Query()
	invited := room.tokens.read(query.Get(invitationQuery), r.Now())
	if !invited.isInvitation() {
		return false
	}
	held := room.tokens.newest(r, room.Line)
	switch {
	case held.Ticket == invited.Ticket:
		invited = held
	case room.Line.ShutsOut(invited.Number, 0):
		return false
	case invited.kind == singleUse:
		invited = invited.withNewHolder(r.Now())
	}
	query.Del(invitationQuery)
	to := url.URL{Path: r.URL.Path, RawPath: r.URL.RawPath, RawQuery: query.Encode()}
	invited.unsigned = true
	room.redirect(r, out, invited, page.LocalPath(target(&to)))
	return true
}

// look finds where a visitor stands. One whose invitation proves void goes on as if they had none.
func (room *Room) look(r *stage.Request, v *Visit) {
	if v.Token.isInvitation() {
		if v.Token.kind == singleUse && v.Token.holder() == 0 {
			v.Token = v.Token.withNewHolder(v.Now)
		}
		v.Standing = room.Line.VisitInvited(v.Token.Number, v.Token.holder())
		if v.Phase != line.Void {
			return
		}
		v.Token = room.tokens.newestOf(r, room.Line, func(t Token) bool { return !t.isInvitation() })
	}
	room.goByAccount(r, v)
	v.Look(room.Line)
}
