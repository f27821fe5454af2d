package sms

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/background"
	"github.com/weir/weir/internal/sleep"
)

const (
	pollInterval = 100 * time.Millisecond
	// An idle sender hears at once of the codes that its own process posts, and looks this often for others.
	idlePollInterval = 500 * time.Millisecond
	// leeway covers a visit to the database on either side of a send.
	leeway = 5 * time.Second
	// keepInterval is how often a result is offered to a database that has not taken it.
	keepInterval = time.Second
)

// A Gate holds a process to its share of the gateway's rate.
type Gate interface {
	// IsOpen reports whether this process has a share.
	IsOpen() bool
	// Enter waits for a turn, which Leave must end. It returns false if there will be none.
	Enter() bool
	Leave()
}

// A Carrier is a Gateway, or the Sink.
type Carrier interface {
	Send(ctx context.Context, message Message) error
}

// A Sender takes messages to the gateway, and keeps the Outbox's accounts of them.
type Sender struct {
	Outbox  *Outbox
	Gateway Carrier
	Gate    Gate
	Timeout time.Duration // of one call
	// Count notes a message whose kind is code, late_code or text, and whose result is sent, queued, failed or expired.
	Count func(kind, result string)
	// Warn logs a failure, and does nothing for nil.
	Warn func(message string, err error)

	inHand atomic.Int64 // claims that wait at the gate
	// failedAt is when the gateway last queued a message or failed to answer, in Unix nanoseconds.
	failedAt atomic.Int64
	// unkept counts the results that the database has yet to take, after a first try.
	unkept atomic.Int64
}

// Run sends codes until ctx ends, and then waits for those in hand. Calls under way last until draining ends.
func (s *Sender) Run(ctx, draining context.Context) {
	var sending sync.WaitGroup
	defer sending.Wait()
	var backoff background.Backoff
	for ctx.Err() == nil {
		got, err := s.claimNext()
		if err != nil {
			s.awaitDatabase(ctx, err)
			continue
		}
		s.Warn("could not take codes from their queue", got.fault)
		for range got.expired {
			s.Count("code", "expired")
		}
		s.inHand.Add(int64(len(got.claims)))
		for _, c := range got.claims {
			sending.Go(func() { s.deliver(draining, c) })
		}
		found := got.cleared > 0 || len(got.claims) > 0
		if found || s.inHand.Load() > 0 {
			backoff.Reset(time.Now())
		}
		if found {
			continue
		}
		select {
		case <-ctx.Done():
		case <-time.After(backoff.Wait(time.Now(), pollInterval, idlePollInterval)):
		case <-s.Outbox.posted:
		}
	}
}

// awaitDatabase returns once it takes writes again. After a long outage, claims have run out whose
// messages were sent, so it first leaves every process the time to say which.
func (s *Sender) awaitDatabase(ctx context.Context, err error) {
	since := time.Now()
	for err != nil {
		s.Warn("could not take codes from their queue", err)
		if sleep.For(ctx, pollInterval) != nil {
			return
		}
		err = s.Outbox.change(request{now: time.Now()}, func(*ledger) error { return nil })
	}
	if time.Since(since) > leeway {
		_ = sleep.For(ctx, 3*keepInterval) // the caller sees that ctx has ended
	}
}

// claimNext takes nothing while a result is not stored, as it could be that very message.
func (s *Sender) claimNext() (claimResult, error) {
	if !s.Gate.IsOpen() || s.unkept.Load() > 0 {
		return claimResult{}, nil
	}
	found, err := s.Outbox.hasWork(int(s.inHand.Load()), time.Now())
	if !found {
		return claimResult{}, err
	}
	return s.Outbox.claim(int(s.inHand.Load()), s.gatePatience()+s.Timeout+leeway, time.Now())
}

// gatePatience is the longest that a claim should wait for its turn: for a free slot,
// and for the rate of a process that has only one.
func (s *Sender) gatePatience() time.Duration {
	patience := s.Timeout + leeway
	if rate := s.Outbox.Rate; rate.Count > 0 {
		patience += rate.Period / time.Duration(rate.Count) * time.Duration(s.Outbox.Concurrency)
	}
	return patience
}

func (s *Sender) deliver(ctx context.Context, c claim) {
	entered := s.Gate.Enter()
	s.inHand.Add(-1)
	a := attempt{ended: time.Now(), err: errPutBack}
	// After a failure the rest go back, so that they neither pile up in the gateway nor each wait for a time-out.
	if entered && time.Since(c.at) < s.gatePatience() && s.failedAt.Load() < c.at.UnixNano() {
		a = s.send(ctx, kindOf(c.late), c.Message)
		s.Warn("a code was not sent", a.err)
	}
	if entered {
		s.Gate.Leave()
	}
	s.keep(ctx, func() error { return s.Outbox.settle(c, a) })
}

func (s *Sender) send(ctx context.Context, kind string, message Message) attempt {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	a := attempt{started: time.Now()}
	a.err = s.Gateway.Send(ctx, message)
	a.ended = time.Now()
	_, refused := errors.AsType[Refusal](a.err)
	if a.err != nil && !refused {
		s.failedAt.Store(a.ended.UnixNano())
	}
	switch {
	case a.err == nil:
		s.Count(kind, "sent")
	case errors.Is(a.err, ErrQueued):
		s.Count(kind, "queued")
	default:
		s.Count(kind, "failed")
	}
	return a
}

// keep holds a result until the database takes it, as letting go would send the message again.
func (s *Sender) keep(ctx context.Context, store func() error) {
	err := store()
	if err == nil {
		return
	}
	s.unkept.Add(1)
	defer s.unkept.Add(-1)
	for err != nil {
		s.Warn("what became of an SMS is not stored yet, and no code is sent until it is", err)
		if sleep.For(ctx, keepInterval) != nil {
			s.Warn("stopped before storing what became of an SMS, so it may be sent again", err)
			return
		}
		err = store()
	}
}

// What SendText refuses with, having sent nothing.
var (
	ErrLinkDown = errors.New("the SMS gateway's link is down")
	ErrUnpaid   = errors.New("the budget could not be read")
)

// SendText sends a message that is no code. The caller has entered the gate, and
// leave is called as soon as the gateway is done with. After ErrQueued, the gateway will send it by itself.
func (s *Sender) SendText(ctx context.Context, message Message, leave func()) error {
	paidAt := time.Now()
	if err := s.Outbox.payForText(paidAt); err != nil {
		leave()
		return err
	}
	a := s.send(ctx, "text", message)
	leave()
	s.keep(ctx, func() error { return s.Outbox.settleText(paidAt, a) })
	if errors.Is(a.err, ErrQueued) {
		s.Warn("a text was not sent", a.err)
	}
	return a.err
}

func (o *Outbox) payForText(now time.Time) error {
	var refusal error
	err := o.change(request{now: now}, func(l *ledger) error {
		switch {
		case l.left(now) <= l.Budget.ForCodes:
			refusal = ErrBudgetSpent
			l.spend(now, 0) // for its alert
		case l.LinkDown && !l.mayTry(now):
			refusal = ErrLinkDown
		default:
			l.spend(now, 1)
			if l.LinkDown {
				l.noteTry(now)
			}
		}
		return nil
	})
	if err != nil {
		return errors.Join(ErrUnpaid, err)
	}
	return refusal
}

func (o *Outbox) settleText(paidAt time.Time, a attempt) error {
	return o.change(request{now: a.ended}, func(l *ledger) error {
		l.noteHealth(a)
		queued := errors.Is(a.err, ErrQueued)
		if queued {
			l.HeldTexts++
		}
		if queued || CostNothing(a.err) {
			l.refund(paidAt)
		}
		return nil
	})
}
