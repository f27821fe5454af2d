package room

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/weir/weir/internal/room/line"
	"github.com/weir/weir/internal/stage"
)

// OnePer makes a room give each account one place or seat at a time.
type OnePer struct {
	// Name says how accounts are told apart, such as "jwt:sub".
	Name string
	// Account returns whose request this is, or "" if that is not known.
	Account func(*stage.Request) string
	// SignIn, if set, is where someone without an account is offered to go.
	SignIn string
}

// accountOf is zero unless the room tells accounts apart and the request has one. The line
// stores only digests, and not under the secret, whose rotation would give everyone a second place.
func (room *Room) accountOf(r *stage.Request) line.Account {
	if room.OnePer == nil {
		return line.Account{}
	}
	account := room.OnePer.Account(r)
	if account == "" {
		return line.Account{}
	}
	scheme := room.Name + "\x00" + room.OnePer.Name
	return line.Account{Scheme: shortDigest(scheme) | 1, ID: shortDigest(scheme + "\x00" + account)}
}

func shortDigest(text string) uint64 {
	sum := sha256.Sum256([]byte(text))
	return binary.BigEndian.Uint64(sum[:])
}

// goByAccount gives a visit its account's ticket, in place of none or of another account's.
// A request that names no account goes by its ticket, so a token that expires in the line costs no place.
func (room *Room) goByAccount(r *stage.Request, v *Visit) {
	v.account = room.accountOf(r)
	if v.account == (line.Account{}) {
		return
	}
	own, earlier := room.Line.TicketOf(v.account)
	hasOwn := own.Number != 0
	isOfOldLine := hasOwn && v.Token.Line != own.Line
	switch {
	case v.Token.kind != none && !isOfOldLine && room.Line.MayUse(v.account, v.Token.Ticket):
	case hasOwn:
		v.Token = Token{kind: ticket, Ticket: own, joined: v.Now.UnixMilli(), earlier: earlier, unsigned: true}
	default:
		v.Token = Token{}
	}
}

// queueFor returns the line as a visit joins it.
func (room *Room) queueFor(v *Visit) Queue {
	if v.account == (line.Account{}) {
		return room.Line
	}
	return accountQueue{room.Line, v.account}
}

type accountQueue struct {
	*line.Line
	account line.Account
}

func (q accountQueue) Join() line.Standing { return q.JoinAs(q.account) }
