package sms

import (
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"math"
	"math/big"
	"time"
)

const (
	// CodeLength is a code's number of digits.
	CodeLength = 6
	// longCodeLength is that of the code which replaces one whose guesses are used up. Two days of 20,000 guesses a
	// second find it less often than five an hour find a short one. So no guess at it counts, and a stranger
	// cannot end it.
	longCodeLength = 14
	// CodeLifetime runs from the latest send.
	CodeLifetime = 10 * time.Minute
	// LateLifetime is that of a late code, which may come while its owner sleeps or is away.
	LateLifetime = 48 * time.Hour

	maxSends   = 5
	maxGuesses = 5
	// uncounted stands in place of the guesses of a holder whose codes are long.
	uncounted = -1
	firstGap  = 30 * time.Second
	// countsLifetime is how long after the latest send its counts of sends and guesses stand.
	countsLifetime = time.Hour
)

// history is a holder's row: their code, and the sends and guesses so far. Times are Unix milliseconds.
type history struct {
	sealed          string // the code
	sends, guesses  int
	sentAt, expires int64
	// excused means that the holder was refused a prompt code, or that it could not be sent.
	excused bool
}

func (h *history) isRecent(now time.Time) bool {
	return now.Sub(time.UnixMilli(h.sentAt)) < countsLifetime
}

func (h *history) isOutOfGuesses() bool { return h.guesses >= maxGuesses }

func (h *history) hasValidCode(now time.Time) bool {
	return h.sealed != "" && now.UnixMilli() < h.expires && !h.isOutOfGuesses()
}

// forgetOld starts the counts again. A code keeps its wrong guesses for as long as it would have lasted.
func (h *history) forgetOld(now time.Time) {
	if h.isRecent(now) {
		return
	}
	if now.UnixMilli() >= h.expires {
		*h = history{}
	}
	h.sends = 0
	h.excused = false
}

// prepareSend forgets what is old, and drops a code whose guesses are used up, so that a long one follows.
func (h *history) prepareSend(now time.Time) {
	h.forgetOld(now)
	if h.isOutOfGuesses() {
		h.guesses = uncounted
		h.sealed = ""
	}
}

// gap returns the wait before another send. It doubles with each. A code whose guesses are
// used up is replaced at once, as they may have been a stranger's.
func (h *history) gap(now time.Time) time.Duration {
	var gap time.Duration
	switch {
	case h.sends == 0 || h.isOutOfGuesses():
		return 0
	case h.sends >= maxSends:
		gap = countsLifetime
	default:
		gap = firstGap << (h.sends - 1)
	}
	return max(time.UnixMilli(h.sentAt).Add(gap).Sub(now), 0)
}

// tooSoon returns the refusal of a send now, or nil.
func (h *history) tooSoon(now time.Time) error {
	if h.gap(now) == 0 {
		return nil
	}
	return TooSoon{Wait: h.gap(now), Locked: h.sends >= maxSends, CodeValid: h.hasValidCode(now)}
}

func (h *history) noteSend(now time.Time) {
	h.prepareSend(now)
	h.sends++
	h.sentAt = now.UnixMilli()
}

func (h *history) newCode() []byte {
	length := CodeLength
	if h.guesses == uncounted {
		length = longCodeLength
	}
	number, _ := rand.Int(rand.Reader, big.NewInt(int64(math.Pow10(length)))) // the reader never fails
	return fmt.Appendf(nil, "%0*d", length, number)
}

// issue returns the code to send now, and starts its life. While a code is live it is sent again, as the first
// message may still arrive. It lasts at least until the next can be asked for, since a stranger can use up the sends.
func (l *ledger) issue(t *letter, now time.Time) string {
	h := l.holder(t.holder)
	h.prepareSend(now)
	code, err := l.sealer.OpenBound([]byte(h.sealed), []byte(t.holder))
	if err != nil || now.UnixMilli() >= h.expires {
		code = h.newCode()
		h.sealed = string(l.sealer.SealBound(code, []byte(t.holder)))
	}
	h.expires = max(h.expires, now.Add(max(t.lifetime(), h.gap(now))).UnixMilli())
	if t.late {
		h.sends = max(h.sends, 1)
		h.sentAt = now.UnixMilli()
	}
	return string(code)
}

// guess counts a wrong code against the holder.
func (l *ledger) guess(holder, typed string, now time.Time) error {
	h := l.holder(holder)
	switch {
	case now.UnixMilli() >= h.expires:
		return ErrExpired
	case h.isOutOfGuesses():
		return ErrNoGuesses
	}
	code, err := l.sealer.OpenBound([]byte(h.sealed), []byte(holder))
	if err == nil && subtle.ConstantTimeCompare(code, []byte(typed)) == 1 {
		return nil
	}
	if h.guesses != uncounted {
		h.guesses++
	}
	return ErrWrongCode
}
