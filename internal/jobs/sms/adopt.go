package sms

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"
)

// A Queued is a code as Weir kept it in the job queue, before codes had a queue of their own.
type Queued struct {
	Holder string `json:"holder"`
	Sealed []byte `json:"sealed"` // its number, its text with the code filled in, and when it expires

	// Prepaid means that asking for it was charged to the budget, and that it was never tried.
	Prepaid bool `json:"-"`
}

// Adopt queues as prompt codes those that remove takes from elsewhere in the same transaction.
func (o *Outbox) Adopt(ctx context.Context, now time.Time, remove func(*sql.Tx) ([]Queued, error)) error {
	return o.tables.inTurn(ctx, o.DB, func(tx *sql.Tx) error {
		codes, err := remove(tx)
		if err != nil || len(codes) == 0 {
			return err
		}
		needs := &request{now: now}
		for _, code := range codes {
			needs.letters = append(needs.letters, code.Holder)
		}
		l, err := o.load(ctx, tx, []*request{needs})
		if err != nil {
			return err
		}
		for _, code := range codes {
			var stored struct {
				To, Text string
				Expires  time.Time
			}
			plain, err := o.sealer.Open(code.Sealed)
			if err != nil || json.Unmarshal(plain, &stored) != nil {
				continue // changing the secret ends the codes under way
			}
			askedAt := stored.Expires.Add(-CodeLifetime)
			if code.Prepaid {
				l.refund(askedAt)
			}
			l.post(code.Holder, false, names{holder: code.Holder}, Message{To: stored.To, Text: stored.Text}, askedAt)
		}
		return l.save(ctx, tx)
	})
}
