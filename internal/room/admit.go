package room

import (
	"context"
	"net/http"
	"strings"
	"sync"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/room/line"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/reply"
)

// SessionHeader, in the upstream's reply, says what becomes of the visitor's seat. "end"
// frees it and voids their pass, and "release" lets the pass work for one more minute.
// "keep" says that a submission has not finished their errand, so their grace goes on.
const SessionHeader = "Weir-Session"

var passSpent = reply.Problem{
	Status: http.StatusTooManyRequests, Detail: "This visit has sent too many requests.",
}.Render()

// An admission watches the reply to a request that a room has let in.
type admission struct {
	room    *Room
	request *stage.Request
	outcome *stage.Outcome
	visit   Visit
	charges []weir.Check
}

var admissions = sync.Pool{New: func() any { return new(admission) }}

// admit charges the pass, which keeps a copied one from serving a crowd, and lets the request go on.
func (room *Room) admit(r *stage.Request, out *stage.Outcome, v *Visit) {
	var space [turnSpace]byte
	turn := out.Text(room.appendTurn(space[:0], v.Token))
	key := turn[len(turn)-keyText:]
	a := admissions.Get().(*admission)
	*a = admission{room: room, request: r, outcome: out, visit: *v, charges: a.charges}
	a.charges = append(a.charges, weir.Check{Limiter: room.requests, Key: key})
	if v.IsSubmission {
		a.charges = append(a.charges, weir.Check{Limiter: room.submissions, Key: key})
	}
	// Even a refusal hands over the pass.
	out.Watch(a)
	decision, _ := weir.AllowAll(r.Context, a.charges...) // an error refuses
	if decision.Allowed {
		r.Pass = stage.RoomPass{Room: room.Name, Key: key, Joined: v.Token.joinedAt()}
		r.Turn = turn
		return
	}
	if decision.RetryAfter != weir.Never {
		out.Header.Set("Retry-After", reply.RetryAfter(decision.RetryAfter))
	}
	reply.AllowCORS(r, &out.Header, exposed)
	passSpent.Fill(r, out)
}

// Refund gives the pass back what this request cost it.
func (a *admission) Refund() {
	_ = weir.RefundAll(a.request.Context, a.charges...) // a failure only leaves it spent
}

// BeforeHeader hands over a new pass, and does what the upstream says with the seat and the line.
func (a *admission) BeforeHeader(status int, header *stage.Header) {
	v := &a.visit
	status = meaningOf(status, header)
	if v.Token.unsigned {
		a.handOver(status, header)
	}
	a.room.obey(header)
	order := strings.ToLower(header.Get(SessionHeader))
	header.Del(SessionHeader)
	switch {
	case v.Token.kind == singleUse && order == "end":
		a.room.Line.EndInvited(v.Token.Number)
	case v.Token.kind == singleUse && order == "release":
		a.room.Line.FinishInvited(v.Token.Number)
	case v.Token.isInvitation() || order == "keep":
	case order == "end":
		a.room.Line.End(v.Ticket)
	case order == "release", v.Phase == line.Away && v.IsSubmission && hasSucceeded(a.request.Context, status):
		a.room.Line.Finish(v.Ticket)
	}
}

func (a *admission) End(bool) {
	clear(a.charges)
	*a = admission{charges: a.charges[:0]}
	admissions.Put(a)
}

// meaningOf returns the HTTP status that a reply stands for. A gRPC failure comes as a 200.
func meaningOf(status int, header *stage.Header) int {
	if equivalent, found := reply.GRPCStatus(header); found {
		return equivalent
	}
	return status
}

// hasSucceeded is false of a 202, which says that the work is not done yet, as when a form has only sent a code.
func hasSucceeded(request context.Context, status int) bool {
	return status < http.StatusBadRequest && status != http.StatusAccepted && request.Err() == nil
}

// handOver adds a new pass to a reply that the room did not write.
func (a *admission) handOver(status int, header *stage.Header) {
	if isCachedError(status) && a.room.mayCacheErrors(a.request) {
		// Everyone would get this pass. Someone who waited still has their ticket, which is as good.
		if a.visit.newcomer {
			a.room.Line.End(a.visit.Ticket)
		}
		return
	}
	a.room.tokens.give(a.request, a.outcome, a.visit.Token)
	forbidCaching(header, status)
	if a.request.Header.Has("Origin") {
		header.Add("Access-Control-Expose-Headers", TicketHeader)
	}
}
