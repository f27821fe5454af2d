package sms

import (
	"context"
	"errors"
	"time"
)

// ErrNumberBusy means that enough late codes already wait for this number.
var ErrNumberBusy = errors.New("too many codes are waiting for this number")

// Progress is what someone can truthfully be told of their code.
type Progress struct {
	State State
	// In is about how long a Waiting code has to go. It is zero if nobody can tell.
	In time.Duration
	// ResendAfter is the wait before another may be asked for.
	ResendAfter time.Duration
	// CodeValid means that a code that was sent still works.
	CodeValid bool
}

// A Late is a code for an unconfirmed registration.
type Late struct {
	Holder
	Reference string
	Text      string // holds {code}
	// MostWaiting bounds the late codes in the queue for this number, which would
	// otherwise pile up in an outage and all arrive together.
	MostWaiting int
	// Again means that its owner asks for it anew, and so must keep to the gap.
	Again bool
}

// Post queues a late code. It reports false if the reference already has one: on its
// way or, unless this is asked for again, at all.
func (c *Codes) Post(ctx context.Context, late Late, now time.Time) (posted bool, err error) {
	to, err := c.namesOf(late.Holder)
	if err != nil {
		return false, err
	}
	needs := request{
		now: now, holders: []string{to.holder}, letters: []string{late.Reference, to.holder}, number: to.number,
	}
	doubtful := false
	err = c.outbox.change(needs, func(l *ledger) error {
		t, h := l.letter(late.Reference), l.holder(to.holder)
		if t.isOnItsWay() || (t.state != None && !late.Again) {
			return nil
		}
		if err := h.tooSoon(now); err != nil && late.Again {
			return err
		}
		if l.byNumber[to.number] >= late.MostWaiting {
			return ErrNumberBusy
		}
		l.byNumber[to.number]++
		prompt := l.letter(to.holder)
		doubtful = t.state == Failed || prompt.state == Failed
		if prompt.state == Waiting && (l.isDown() || prompt.failures > 0) {
			l.finish(prompt, None, now)
		}
		l.post(late.Reference, true, to, Message{To: late.Number, Text: late.Text}, now)
		if late.Again {
			h.noteSend(now)
		}
		posted = true
		wait := l.lateWait(t.place, now)
		doubtful = doubtful && wait > 0 && wait <= gatewayPatience
		return nil
	})
	if err == nil && doubtful {
		// The gateway has just refused this number, so see what it says before promising anything.
		c.awaitAttempt(ctx, late.Reference)
	}
	return posted && err == nil, err
}

// Progress says how far a reference's late code has come.
func (c *Codes) Progress(reference string, now time.Time) (progress Progress, err error) {
	err = c.outbox.view(request{now: now, letters: []string{reference}}, func(l *ledger) error {
		t := l.letter(reference)
		h := l.holder(t.holder)
		progress = Progress{State: t.state, ResendAfter: h.gap(now), CodeValid: h.hasValidCode(now)}
		switch {
		case t.state == held:
			progress.State = Waiting
		case t.state == Waiting && t.failures == 0:
			progress.In = l.lateWait(t.place, now)
		}
		return nil
	})
	return progress, err
}
