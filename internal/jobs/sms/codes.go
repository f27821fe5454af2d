package sms

import (
	"context"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"github.com/weir/weir/internal/keyring"
	"github.com/weir/weir/internal/sleep"
)

// What Codes refuse with.
var (
	ErrNotMobile = errors.New("the number is not a mobile of the listed regions")
	ErrNoCode    = errors.New("a code is needed")
	ErrWrongCode = errors.New("the code is wrong")
	ErrExpired   = errors.New("there is no live code for these answers")
	ErrNoGuesses = errors.New("too many wrong codes were tried")
	ErrNotSoon   = errors.New("no code can be sent within a minute")
)

// TooSoon refuses a send for a while.
type TooSoon struct {
	Wait time.Duration
	// Locked means that the sends are used up, and not only that the gap has yet to pass.
	Locked bool
	// CodeValid means that an earlier code still works.
	CodeValid bool
}

func (t TooSoon) Error() string { return "the next code can be sent in " + t.Wait.String() }

// A Holder is whom a code is for. A code works only with all three, so a stranger
// who knows a number, or an ID, cannot use up its owner's guesses.
type Holder struct{ Form, Subject, Number string }

// Codes issues and checks one-time codes. A prompt code is for someone who waits at
// the form, and a late one for someone who has left with a reference. A holder has
// one code for both.
type Codes struct {
	outbox  *Outbox
	mobiles *mobiles
	signer  *keyring.Signer
}

// NewCodes takes a key, which every node must share.
func NewCodes(outbox *Outbox, regions Regions, hashKey []byte) *Codes {
	return &Codes{outbox: outbox, mobiles: newMobiles(regions), signer: keyring.NewSigner([][]byte{hashKey})}
}

// DailyBudget returns how many messages may be sent in a day.
func (c *Codes) DailyBudget() int64 { return c.outbox.Budget.Daily }

// Name returns a keyed hash, for keeping personal data out of a store's keys.
func (c *Codes) Name(parts ...string) string {
	tag := c.signer.Tag([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(tag[:])
}

// names are what the database knows a holder by.
type names struct{ holder, number string }

func (c *Codes) namesOf(h Holder) (names, error) {
	if !c.mobiles.allow(h.Number) {
		return names{}, ErrNotMobile
	}
	return names{holder: c.Name(h.Form, h.Subject, h.Number), number: c.Name(h.Number)}, nil
}

// A LastCode says what has become of a holder's latest code.
type LastCode struct {
	IsValid bool
	// IsOutOfGuesses means that wrong guesses have ended it. That happens at most once an hour.
	IsOutOfGuesses bool
}

// MayAsk returns a TooSoon if the holder must wait for another code. It changes nothing.
func (c *Codes) MayAsk(holder Holder, now time.Time) (last LastCode, err error) {
	to, err := c.namesOf(holder)
	if err != nil {
		return last, err
	}
	err = c.outbox.view(request{now: now, holders: []string{to.holder}}, func(l *ledger) error {
		h := l.holder(to.holder)
		last = LastCode{IsValid: h.hasValidCode(now), IsOutOfGuesses: h.isOutOfGuesses()}
		return h.tooSoon(now)
	})
	return last, err
}

// Ask queues a prompt code, in text where it says {code}. After ErrNotSoon, Check
// lets the holder go on without one.
func (c *Codes) Ask(holder Holder, text string, now time.Time) (progress Progress, err error) {
	to, err := c.namesOf(holder)
	if err != nil {
		return progress, err
	}
	needs := request{now: now, holders: []string{to.holder}, letters: []string{to.holder}}
	err = c.outbox.change(needs, func(l *ledger) error {
		h := l.holder(to.holder)
		if err := h.tooSoon(now); err != nil {
			return err
		}
		// With nothing else to try a failed gateway on, this code does, and its caller awaits the result.
		isProbe := l.mayTry(now) && l.promptSince == 0 && l.lateSince == 0 && !l.hasPosted
		if !l.hasRoomForPrompt(now) || (l.isDown() && !isProbe) {
			h.excuse(now)
			return ErrNotSoon
		}
		progress = Progress{State: Waiting}
		if !l.isDown() {
			progress.In = max(l.promptWait(), time.Second)
		}
		l.bookPrompt(now)
		l.post(to.holder, false, names{holder: to.holder}, Message{To: holder.Number, Text: text}, now)
		h.noteSend(now)
		h.excused = l.isDown()
		progress.ResendAfter = h.gap(now)
		return nil
	})
	return progress, err
}

func (h *history) excuse(now time.Time) {
	h.forgetOld(now)
	h.excused = true
	if h.sends == 0 {
		h.sentAt = now.UnixMilli()
	}
}

const (
	// gatewayPatience is how long a reply waits to learn whether its code was sent.
	gatewayPatience = 2 * time.Second
	gatewayPoll     = 100 * time.Millisecond
)

// AwaitGateway waits a moment for the result of Ask, unless the code is too far back
// in the queue. It returns ErrNotSoon if the code is not on its way after all.
func (c *Codes) AwaitGateway(ctx context.Context, holder Holder, asked Progress) error {
	to, err := c.namesOf(holder)
	if err != nil || asked.In > gatewayPatience {
		return err
	}
	t := c.awaitAttempt(ctx, to.holder)
	if t.state == Sent || (t.state == Waiting && t.failures == 0 && asked.In > 0) {
		return nil
	}
	return ErrNotSoon
}

// awaitAttempt returns a letter once it has been tried, or as it was last seen.
func (c *Codes) awaitAttempt(ctx context.Context, name string) letter {
	ctx, cancel := context.WithTimeout(ctx, gatewayPatience)
	defer cancel()
	seen := letter{state: Waiting}
	for seen.state == Waiting && seen.failures == 0 && sleep.For(ctx, gatewayPoll) == nil {
		// The letter is stored, so a failure to look changes nothing for its holder.
		_ = c.outbox.view(request{now: time.Now(), letters: []string{name}}, func(l *ledger) error {
			seen = *l.letter(name)
			return nil
		})
	}
	return seen
}

// Check returns nil if typed is the holder's code.
func (c *Codes) Check(holder Holder, typed string, now time.Time) error {
	to, err := c.namesOf(holder)
	if err != nil {
		return err
	}
	if typed == "" {
		return ErrNoCode
	}
	// Right guesses take their turn too, or many at once would all be judged before any was counted.
	return c.outbox.change(request{now: now, holders: []string{to.holder}}, func(l *ledger) error {
		return l.guess(to.holder, typed, now)
	})
}

// An Exemption says whether a holder may do without a prompt code.
type Exemption struct {
	// Excused means that none can reach them within a minute.
	Excused bool
	// Asked means that they have asked for one in the last hour.
	Asked bool
}

// Exemption reads that of a holder. It changes nothing.
func (c *Codes) Exemption(holder Holder, now time.Time) (exemption Exemption, err error) {
	to, err := c.namesOf(holder)
	if err != nil {
		return exemption, err
	}
	err = c.outbox.view(request{now: now, holders: []string{to.holder}}, func(l *ledger) error {
		h := l.holder(to.holder)
		exemption.Asked = h.isRecent(now)
		// Whoever has a prompt code, or one on its way, is asked for it however long the queue.
		crowdedOut := !l.hasRoomForPrompt(now) && h.gap(now) == 0 && !h.hasValidCode(now)
		exemption.Excused = (exemption.Asked && h.excused) || l.isDown() || crowdedOut
		return nil
	})
	return exemption, err
}

// Use ends a code that has done its work, and any message that would repeat it.
func (c *Codes) Use(holder Holder, reference string, now time.Time) error {
	to, err := c.namesOf(holder)
	if err != nil {
		return err
	}
	letters := []string{to.holder, reference}
	return c.outbox.change(request{now: now, holders: []string{to.holder}, letters: letters}, func(l *ledger) error {
		h := l.holder(to.holder)
		h.sealed = ""
		h.expires = 0
		h.excused = false
		hadAnother := h.sends > 1 || l.letter(to.holder).state == Sent
		for _, name := range letters {
			t := l.letter(name)
			if t.state == Waiting {
				l.finish(t, None, now)
			}
			// A code that only the gateway's queue could have brought shows that its link is back.
			if t.state == held && !hadAnother {
				l.noteWorking(now)
			}
		}
		return nil
	})
}
