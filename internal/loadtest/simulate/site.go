package simulate

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/loadtest/crowd"
	"github.com/weir/weir/internal/room/line"
)

const (
	// roundTrip is the time for any reply that the server has no part in.
	roundTrip = time.Millisecond

	overloaded, overLimit = "HTTP 503", "HTTP 429"
)

// epoch is the opening, for the limiter and the line.
var epoch = time.Unix(1_800_000_000, 0)

// A site is the defences and the server.
type site struct {
	options                                      *Options
	cdn, queue, idempotency, challenged, limited bool

	crowd  *crowd.Crowd
	now    time.Duration
	limit  *weir.Limiter // only counts, without limits
	room   *waitingRoom  // nil without one
	server machine

	stored []bool
	// checksEnd is when the workers will have emptied the queue.
	checksEnd, lastServed         time.Duration
	duplicated, wasted, overLimit int
}

func newSite(o *Options, on Defences, admit weir.Rate) *site {
	everyone := o.Size() + o.BotCount()
	s := &site{
		options: o, cdn: on.has(CDN) && !o.Plain, queue: on.has(Queue),
		idempotency: on.has(Idempotency), challenged: on.has(Challenge), limited: on.has(Limits),
		server: machine{Server: o.Server, free: make(workers, o.Server.Workers)}, stored: make([]bool, everyone),
	}
	if on.has(Pooler) {
		s.server.Slowdown = 1
	}
	store := weir.NewMemory(weir.MemoryOptions{Clock: s.clock, MaxKeys: max(2*everyone, weir.DefaultMaxKeys)})
	s.limit = weir.Must(weir.New(o.Limit.Limit(), weir.WithStore(store))) // validated
	s.crowd = crowd.New(o.Plan, o.journey(on), s)
	if on.has(Room) {
		s.room = newWaitingRoom(s, admit, store)
	}
	return s
}

func (o *Options) journey(on Defences) crowd.Journey {
	return crowd.Journey{Pages: 1, Form: !o.Plain, Challenge: on.has(Challenge)}
}

func (s *site) clock() time.Time { return epoch.Add(s.now) }

func (s *site) allow(limiter *weir.Limiter, address int32) weir.Decision {
	var key [4]byte
	binary.BigEndian.PutUint32(key[:], uint32(address))
	decision, _ := limiter.Allow(context.Background(), string(key[:])) // an error refuses
	return decision
}

// Send answers at once, with the time at which the reply will be heard.
func (s *site) Send(request crowd.Request) {
	s.now = max(s.now, request.At)
	reply := crowd.Reply{At: s.now + roundTrip}
	s.answer(&request, &reply)
	s.crowd.Hear(&request, &reply)
}

// answer fills in a reply that starts as a prompt Done. Returning one by value would cost a fifth of the run.
func (s *site) answer(r *crowd.Request, reply *crowd.Reply) {
	switch {
	case r.Step == crowd.Solve:
		reply.After = s.options.Solving
		return
	case r.Step == crowd.Watch, r.Step == crowd.Page && s.cdn:
		return
	}
	var ticket line.Ticket
	if s.room != nil {
		reply.Verdict, reply.After, ticket = s.room.visit(r)
		if reply.Verdict != crowd.Done || r.Step == crowd.Poll {
			return
		}
	}
	if r.Step == crowd.Submit && r.Bot && s.challenged {
		reply.Verdict = crowd.Unsolved
		return
	}
	if decision := s.allow(s.limit, r.Address); !decision.Allowed {
		s.overLimit++
		if s.limited {
			reply.Verdict = crowd.Refused
			reply.After = min(decision.RetryAfter, crowd.MaxTime)
			reply.Cause = overLimit
			return
		}
	}
	s.serve(r, reply)
	if s.room != nil && r.Step == crowd.Submit && reply.Verdict == crowd.Done {
		s.room.finished = append(s.room.finished, ticket)
	}
}

func (s *site) serve(r *crowd.Request, reply *crowd.Reply) {
	if s.server.isFull(s.now) {
		reply.Verdict, reply.Cause = crowd.Failed, overloaded
		return
	}
	cost := s.options.Server.PageCost
	stores := false
	if r.Step == crowd.Submit {
		stores = !s.idempotency || !s.stored[r.Person]
		cost = s.options.Server.ResendCost
		if stores {
			cost = s.options.Server.submissionCost(s.queue)
		}
	}
	reply.At = s.server.take(s.now, cost)
	if stores {
		s.store(r.Person, reply.At)
	}
	if reply.At > r.Deadline {
		s.wasted++
		reply.Verdict = crowd.Late
		reply.At = r.Deadline
		reply.Cause = crowd.LateCause
	} else if !r.Bot {
		s.lastServed = max(s.lastServed, reply.At)
	}
}

func (s *site) store(person int32, at time.Duration) {
	if s.stored[person] {
		s.duplicated++
	}
	s.stored[person] = true
	if s.queue {
		check := time.Duration(float64(time.Second) / s.options.Server.checksPerSecond())
		// Past a year the exact figure is of no use, and it must not overflow.
		s.checksEnd = min(max(s.checksEnd, at)+check, 365*day)
	}
}

func (s Server) submissionCost(queued bool) float64 {
	if queued {
		return s.StoreCost
	}
	return s.StoreCost + s.ChecksCost
}

// checksPerSecond is the pace of the queue's workers, on a machine like the server.
func (s Server) checksPerSecond() float64 { return s.Capacity / s.ChecksCost }
