package room

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"net/http"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/room/line"
	"github.com/weir/weir/internal/stage"
)

const (
	defaultInvitation = 24 * time.Hour
	maxInvitation     = 366 * 24 * time.Hour
	listedInvitations = 100
)

type invitationRequest struct {
	ValidFor  string `json:"valid_for"`
	SingleUse bool   `json:"single_use"`
}

type invitationReply struct {
	ID        string    `json:"id"`
	Token     string    `json:"token"`
	Query     string    `json:"query"`
	Expires   time.Time `json:"expires"`
	SingleUse bool      `json:"single_use"`
}

func (room *Room) invite(r *http.Request, request invitationRequest) (invitationReply, error) {
	validFor, err := weir.ParseDuration(cmp.Or(request.ValidFor, defaultInvitation.String()))
	if err != nil || validFor < time.Second || validFor > maxInvitation {
		return invitationReply{}, admin.Mistake("valid_for must be from a second to a year, such as 2h")
	}
	expires := stage.View(r).Now().Add(validFor).UTC().Truncate(time.Second)
	invited := Token{kind: invitation, Ticket: line.Ticket{Number: randomUint64()}, detail: uint32(expires.Unix())}
	if request.SingleUse {
		invited.kind = singleUse
	}
	if err := room.Line.Invite(invited.Number, expires, request.SingleUse); err != nil {
		return invitationReply{}, blame(err)
	}
	id, text := invitationID(invited.Number), room.tokens.sign(invited)
	admin.Note(r, id)
	return invitationReply{
		ID: id, Token: text, Query: invitationQuery + "=" + text, Expires: expires, SingleUse: request.SingleUse,
	}, nil
}

// invitationID is also what the upstream is told of its visits, after the room's name.
func invitationID(number uint64) string {
	return string(Token{Ticket: line.Ticket{Number: number}}.appendKey(nil))
}

// readInvitationID returns zero for any other text.
func readInvitationID(id string) uint64 {
	key, err := base64.RawURLEncoding.DecodeString(id)
	if err != nil || len(key) != keySize {
		return 0
	}
	return binary.BigEndian.Uint64(key[4:])
}

type invitationReport struct {
	ID        string    `json:"id"`
	Made      time.Time `json:"made"`
	Expires   time.Time `json:"expires"`
	SingleUse bool      `json:"single_use"`
	Used      bool      `json:"used"`
	Revoked   bool      `json:"revoked"`
}

func (room *Room) listInvitations(*http.Request, admin.Nothing) ([]invitationReport, error) {
	latest := room.Line.LatestInvitations(listedInvitations)
	reports := make([]invitationReport, len(latest))
	for i, known := range latest {
		reports[i] = invitationReport{
			ID: invitationID(known.ID), Made: room.timeOf(known.Made), Expires: room.timeOf(known.Expires),
			SingleUse: known.SingleUse, Used: known.Holder != 0, Revoked: known.Revoked,
		}
	}
	return reports, nil
}

// revoke takes an invitation's id or its token. Only the token names one that an earlier release made.
func (room *Room) revoke(r *http.Request, _ admin.Nothing) (Report, error) {
	named := r.PathValue("invitation")
	number := readInvitationID(named)
	if invited := room.tokens.read(named, stage.View(r).Now()); invited.isInvitation() {
		number = invited.Number
		expires := time.Unix(int64(invited.detail), 0)
		if err := room.Line.Invite(number, expires, invited.kind == singleUse); err != nil {
			return Report{}, blame(err)
		}
	}
	err := room.Line.Revoke(number)
	if errors.Is(err, line.ErrNoInvitation) {
		return Report{}, admin.NotFound(err.Error())
	}
	admin.Note(r, invitationID(number))
	return room.changed("revoke", err)
}
