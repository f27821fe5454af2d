package sms

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/subtle"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/weir/weir/internal/sign"
)

const (
	// CodeLength is a code's number of digits.
	CodeLength = 6
	// CodeLifetime runs from the latest send.
	CodeLifetime = 10 * time.Minute

	maxSends   = 5
	maxGuesses = 5
	firstGap   = 30 * time.Second
	// memory is how long after the latest send its counts of sends and guesses stand.
	memory = time.Hour
)

// What Send and Check refuse with.
var (
	ErrNotMobile = errors.New("the number is not a mobile of the listed regions")
	ErrNoCode    = errors.New("a code is needed")
	ErrWrongCode = errors.New("the code is wrong")
	ErrExpired   = errors.New("there is no live code for these answers")
	ErrNoGuesses = errors.New("too many wrong codes were tried")
)

// TooSoon refuses a send for a while.
type TooSoon struct{ Wait time.Duration }

func (t TooSoon) Error() string { return "the next code can be sent in " + t.Wait.String() }

// A Holder is whom a code is for. A code works only with all three, so a stranger
// who knows a number, or an ID, cannot use up its owner's guesses.
type Holder struct{ Form, Subject, Number string }

// A Letter is a code's message as a queue may store it.
type Letter struct {
	Holder string `json:"holder"` // a keyed hash
	Sealed []byte `json:"sealed"`
}

// Codes issues and checks one-time codes. The database holds them encrypted.
type Codes struct {
	budget  *Budget
	regions Regions
	names   *sign.Signer
	cipher  cipher.AEAD
	// Post queues a letter as part of a transaction.
	Post func(context.Context, *sql.Tx, Letter) error
}

// NewCodes takes two keys of 32 bytes, which every node and worker must share.
func NewCodes(budget *Budget, regions Regions, hashKey, cipherKey []byte) (*Codes, error) {
	block, err := aes.NewCipher(cipherKey)
	if err != nil {
		return nil, err
	}
	sealer, err := cipher.NewGCMWithRandomNonce(block)
	return &Codes{budget: budget, regions: regions, names: sign.New([][]byte{hashKey}), cipher: sealer}, err
}

// Name returns a keyed hash, for keeping personal data out of a store's keys.
func (c *Codes) Name(parts ...string) string {
	tag := c.names.Tag([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(tag[:])
}

func (c *Codes) nameOf(h Holder) string { return c.Name(h.Form, h.Subject, h.Number) }

// history is a holder's row. Times are Unix milliseconds.
type history struct {
	sealed          []byte
	sends, guesses  int
	sentAt, expires int64
}

// nextSend returns the earliest time for another send. The gap doubles with each.
func (h history) nextSend() time.Time {
	sentAt := time.UnixMilli(h.sentAt)
	switch {
	case h.sends == 0:
		return sentAt
	case h.sends >= maxSends || h.guesses >= maxGuesses:
		return sentAt.Add(memory)
	}
	return sentAt.Add(firstGap << (h.sends - 1))
}

// Send queues a code, in text where it says {code}, and returns the wait before the
// next. While a code is live it is sent again, as the first message may still arrive.
func (c *Codes) Send(ctx context.Context, holder Holder, text string, now time.Time) (gap time.Duration, err error) {
	if !c.regions.Allow(holder.Number) {
		return 0, ErrNotMobile
	}
	name := c.nameOf(holder)
	err = c.budget.DB.Transact(ctx, func(tx *sql.Tx) error {
		var h history
		// The update changes nothing, and makes requests for one holder take turns.
		err := tx.QueryRowContext(ctx, `INSERT INTO weir_codes (holder) VALUES ($1) ON CONFLICT (holder) DO UPDATE SET holder = excluded.holder
			RETURNING sealed, sends, guesses, sent_at, expires_at`, name).Scan(&h.sealed, &h.sends, &h.guesses, &h.sentAt, &h.expires)
		if err != nil {
			return err
		}
		if now.Sub(time.UnixMilli(h.sentAt)) >= memory {
			h = history{}
		}
		if wait := h.nextSend().Sub(now); wait > 0 {
			return TooSoon{wait}
		}
		code, err := c.cipher.Open(nil, nil, h.sealed, []byte(name))
		if err != nil || now.UnixMilli() >= h.expires {
			code = newCode()
		}
		message := Message{To: holder.Number, Text: strings.ReplaceAll(text, "{code}", string(code)), Expires: now.Add(CodeLifetime)}
		h.sends, h.sentAt = h.sends+1, now.UnixMilli()
		gap = h.nextSend().Sub(time.UnixMilli(h.sentAt))
		_, err = tx.ExecContext(ctx, `UPDATE weir_codes SET sealed = $2, sends = $3, guesses = $4, sent_at = $5, expires_at = $6 WHERE holder = $1`,
			name, c.cipher.Seal(nil, nil, code, []byte(name)), h.sends, h.guesses, h.sentAt, message.Expires.UnixMilli())
		if err != nil {
			return err
		}
		plain, _ := json.Marshal(message) // strings and a time always encode
		if err := c.Post(ctx, tx, Letter{name, c.cipher.Seal(nil, nil, plain, nil)}); err != nil {
			return err
		}
		// Last, as every sender waits on this one row until the commit.
		return c.budget.spend(ctx, tx, true, now)
	})
	return gap, err
}

func newCode() []byte {
	number, _ := rand.Int(rand.Reader, big.NewInt(1_000_000)) // the reader never fails
	return fmt.Appendf(nil, "%0*d", CodeLength, number)
}

// Open returns a letter's message.
func (c *Codes) Open(letter Letter) (message Message, err error) {
	plain, err := c.cipher.Open(nil, nil, letter.Sealed, nil)
	if err != nil {
		return message, errors.New("a code was queued under another secret; give every node and worker the same one")
	}
	return message, json.Unmarshal(plain, &message)
}

// Report records whether the gateway took a letter.
func (c *Codes) Report(ctx context.Context, letter Letter, taken bool) error {
	_, err := c.budget.DB.Writer.ExecContext(ctx, `UPDATE weir_codes SET undelivered = $2 WHERE holder = $1 AND undelivered <> $2`, letter.Holder, !taken)
	return err
}

var errRight = errors.New("the code is right")

// Check reports whether typed is the holder's code. Without one it returns false
// and no error if Weir is to blame: the budget is spent, or the gateway failed.
func (c *Codes) Check(ctx context.Context, holder Holder, typed string, now time.Time) (verified bool, err error) {
	if !c.regions.Allow(holder.Number) {
		return false, ErrNotMobile
	}
	name := c.nameOf(holder)
	if typed == "" {
		return false, c.excuse(ctx, name, now)
	}
	err = c.budget.DB.Transact(ctx, func(tx *sql.Tx) error {
		// Counting comes first and locks the row, so guesses at once are still taken one by one.
		var h history
		err := tx.QueryRowContext(ctx, `UPDATE weir_codes SET guesses = guesses + 1 WHERE holder = $1 AND expires_at > $2 RETURNING sealed, guesses`,
			name, now.UnixMilli()).Scan(&h.sealed, &h.guesses)
		switch {
		case errors.Is(err, sql.ErrNoRows):
			return ErrExpired
		case err != nil:
			return err
		case h.guesses > maxGuesses:
			return ErrNoGuesses
		}
		code, err := c.cipher.Open(nil, nil, h.sealed, []byte(name))
		if err == nil && subtle.ConstantTimeCompare(code, []byte(typed)) == 1 {
			return errRight // which rolls the count back
		}
		return err
	})
	switch {
	case errors.Is(err, errRight):
		return true, nil
	case err == nil:
		return false, ErrWrongCode
	}
	return false, err
}

func (c *Codes) excuse(ctx context.Context, name string, now time.Time) error {
	var excused bool
	err := c.budget.DB.Reader.QueryRowContext(ctx, `
		SELECT EXISTS (SELECT 1 FROM weir_codes WHERE holder = $1 AND undelivered AND sent_at > $2)
		OR EXISTS (SELECT 1 FROM weir_sms_days WHERE day = $3 AND used >= $4)`,
		name, now.Add(-memory).UnixMilli(), day(now), c.budget.Daily).Scan(&excused)
	if err == nil && !excused {
		return ErrNoCode
	}
	return err
}

// Use ends a code that has done its work.
func (c *Codes) Use(ctx context.Context, holder Holder) error {
	_, err := c.budget.DB.Writer.ExecContext(ctx, `UPDATE weir_codes SET sealed = NULL, expires_at = 0 WHERE holder = $1`, c.nameOf(holder))
	return err
}

// Prune forgets holders whose counts no longer stand.
func (c *Codes) Prune(ctx context.Context, now time.Time) error {
	_, err := c.budget.DB.Writer.ExecContext(ctx, `DELETE FROM weir_codes WHERE sent_at <= $1`, now.Add(-memory).UnixMilli())
	return err
}
