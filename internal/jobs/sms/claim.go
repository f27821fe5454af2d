package sms

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
)

const (
	mostInHand = 256
	// promptAttempts is few, as the person can ask again.
	promptAttempts = 4
	// lateAttempts spans about seven hours. A gateway that cannot be reached is tried for as long as it takes.
	lateAttempts = 12
)

// A claim is a letter in a sender's hands. It is paid for, and its code is live.
type claim struct {
	Message
	name, holder string
	late         bool
	number       int // which of the letter's claims
	at           time.Time
	// The code's expiry before and after, so that one that was never sent does not count as live.
	expiredAt, expiresAt int64
}

// inHandLimit is half a second's messages: enough for claims to come in batches,
// and few enough that a prompt code overtakes.
func (l *ledger) inHandLimit() int { return int(min(math.Ceil(l.perSecond()/2), mostInHand)) }

// hasWork reports whether claim would find any, without taking the lock.
func (o *Outbox) hasWork(inHand int, now time.Time) (found bool, err error) {
	err = o.view(request{now: now}, func(l *ledger) error {
		isDue := l.promptSince != 0 || l.lateSince != 0
		canSend := l.mayTry(now) && l.left(now) > 0 && inHand <= l.inHandLimit()/2
		found = (isDue && canSend) || (l.HeldLetters > 0 && !l.isDown())
		return nil
	})
	return found, err
}

// A claimResult is what one turn at the queue gave.
type claimResult struct {
	claims []claim
	// cleared counts the letters that left the head of the queue unsent, and expired those of them that were prompt.
	cleared, expired int
	// fault is why a letter could not be read.
	fault error
}

// claim takes the next letters. Any that is not settled within lease goes to the next taker.
func (o *Outbox) claim(inHand int, lease time.Duration, now time.Time) (got claimResult, err error) {
	err = o.change(request{now: now, wantsDue: true}, func(l *ledger) error {
		l.releaseHeld(now)
		for _, t := range l.next {
			if t.state != Waiting || t.dueAt > now.UnixMilli() {
				continue // an earlier request of this batch has changed it
			}
			message, wanted := l.read(t, &got, now)
			if !wanted {
				got.cleared++
			} else if inHand+len(got.claims) < l.inHandLimit() && l.mayTry(now) && l.left(now) > 0 {
				got.claims = append(got.claims, l.take(t, message, lease, now))
			}
		}
		return nil
	})
	if err != nil {
		return claimResult{}, err
	}
	return got, nil
}

// read returns a letter's message or, if it should not be sent now, moves the letter out of the way.
func (l *ledger) read(t *letter, got *claimResult, now time.Time) (message Message, wanted bool) {
	h := l.holder(t.holder)
	switch {
	case t.sealed == "", t.late && !l.confirmable[t.name]:
		l.finish(t, None, now)
		return message, false
	case !t.late && now.Sub(time.UnixMilli(t.postedAt)) >= CodeLifetime:
		got.expired++
		h.excused = true
		l.finish(t, Failed, now)
		return message, false
	}
	plain, err := l.sealer.Open([]byte(t.sealed))
	if err != nil {
		err = errOtherSecret
	} else {
		err = json.Unmarshal(plain, &message)
	}
	if err != nil {
		got.fault = err
		l.retry(t, err, now)
	}
	return message, err == nil
}

func kindOf(late bool) string {
	if late {
		return "late_code"
	}
	return "code"
}

func (l *ledger) take(t *letter, message Message, lease time.Duration, now time.Time) claim {
	t.claims++
	c := claim{name: t.name, holder: t.holder, late: t.late, number: t.claims, at: now}
	if l.holder(t.holder).hasValidCode(now) {
		c.expiredAt = l.holder(t.holder).expires
	}
	c.Message = Message{
		ID:      fmt.Sprintf("%s_%d", kindOf(t.late), t.place),
		To:      message.To,
		Text:    strings.ReplaceAll(message.Text, "{code}", l.issue(t, now)),
		Expires: now.Add(t.lifetime()),
		Urgent:  !t.late,
	}
	c.expiresAt = l.holder(t.holder).expires
	l.move(t, Waiting, now.Add(lease))
	l.spend(now, 1)
	l.noteTry(now)
	return c
}

// releaseHeld accounts for what the gateway had queued, now that its link is back.
// It has sent those that had not expired, so they are paid for and not sent again.
func (l *ledger) releaseHeld(now time.Time) {
	for _, t := range l.held {
		switch {
		case t.state != held || l.isDown():
		case now.UnixMilli() < t.dueAt:
			if h := l.holder(t.holder); h.hasValidCode(now) {
				h.expires = max(h.expires, now.Add(t.lifetime()).UnixMilli())
			}
			l.finish(t, Sent, now)
			l.spend(now, 1)
		case t.late:
			l.move(t, Waiting, now)
		default:
			l.finish(t, Failed, now)
		}
	}
}

// errPutBack settles a claim that never reached the gateway.
var errPutBack = errors.New("the letter was not tried")

// settle stores what became of a claim.
func (o *Outbox) settle(c claim, a attempt) error {
	needs := request{now: a.ended, holders: []string{c.holder}, letters: []string{c.name}}
	return o.change(needs, func(l *ledger) error {
		t, h := l.letter(c.name), l.holder(c.holder)
		isCurrent := t.claims == c.number && t.state == Waiting
		if t.claims == c.number && !isCurrent && t.state != None {
			return nil // this report was stored before, and its reply lost
		}
		putBack := errors.Is(a.err, errPutBack)
		if !putBack {
			l.noteHealth(a)
		}
		if putBack || CostNothing(a.err) {
			l.refund(c.at)
			if h.expires == c.expiresAt {
				h.expires = c.expiredAt
			}
		}
		if a.err == nil && t.claims >= c.number {
			l.receive(c.Message)
		}
		if !isCurrent {
			return nil
		}
		if !putBack && !c.late {
			h.excused = a.err != nil
		}
		switch {
		case a.err == nil:
			l.finish(t, Sent, a.ended)
		case putBack:
			l.move(t, Waiting, a.ended)
		case errors.Is(a.err, ErrQueued):
			l.refund(c.at)
			l.move(t, held, c.Expires)
		default:
			l.retry(t, a.err, a.ended)
		}
		return nil
	})
}

// retry puts off a letter that failed, or gives it up.
func (l *ledger) retry(t *letter, cause error, now time.Time) {
	t.failures++
	unreachable := (CostNothing(cause) && !IsPermanent(cause)) || errors.Is(cause, errOtherSecret)
	hopeless := IsPermanent(cause) || t.failures >= promptAttempts
	wait := min(time.Second<<min(t.failures-1, 10), 10*time.Minute)
	if t.late {
		// While the gateway refuses everything, a refusal says nothing of this number.
		hopeless = (IsPermanent(cause) && !l.isDown()) || (!unreachable && t.failures >= lateAttempts)
		if !unreachable {
			wait = min(time.Second<<min(2*t.failures, 12), time.Hour)
		}
	}
	if hopeless {
		l.finish(t, Failed, now)
		return
	}
	l.move(t, Waiting, now.Add(wait))
}
