package sms

import (
	"context"
	"database/sql"
	"encoding/json"
	"log/slog"
	"math"
	"time"

	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/sleep"
)

const (
	// SinkDelay is how long a rehearsal's stand-in for an outside system takes to answer.
	SinkDelay = 100 * time.Millisecond
	// inboxSize is how many of the latest codes are kept, and inboxPage how many are read at once.
	inboxSize = 100_000
	inboxPage = 5000
)

// A Sink stands in for the gateway in a rehearsal.
type Sink struct{}

// Send takes as long as a gateway might, and sends nothing.
func (Sink) Send(ctx context.Context, _ Message) error { return sleep.For(ctx, SinkDelay) }

// Rehearsal returns codes that keep the same pace in tables of their own, with no budget to spend.
func (c *Codes) Rehearsal() *Codes {
	options := c.outbox.Options
	options.Budget = Budget{Daily: math.MaxInt32}
	options.Log = slog.New(slog.DiscardHandler) // it would speak of the gateway
	outbox := NewOutbox(options)
	outbox.isRehearsal = true
	outbox.tables = tablesOf("weir_rehearsal_")
	return &Codes{outbox: outbox, mobiles: c.mobiles, signer: c.signer}
}

// Outbox returns the queue that the codes wait in.
func (c *Codes) Outbox() *Outbox { return c.outbox }

// receive puts a rehearsal's code in the inbox. The queue's lock makes places commit in their order.
func (l *ledger) receive(message Message) {
	if !l.isRehearsal {
		return
	}
	l.Received++
	plain, _ := json.Marshal(message) // strings always encode
	l.inbox = append(l.inbox, []any{l.Received, hexOf(string(l.sealer.Seal(plain)))})
}

func (l *ledger) addInbox(writes *database.Writes) {
	if len(l.inbox) > 0 {
		inboxUpsert.add(writes, l.DB, "weir_rehearsal_inbox", l.inbox)
		writes.Add(`DELETE FROM weir_rehearsal_inbox WHERE place <= $1`, l.Received-inboxSize)
	}
}

// Inbox returns the codes that the Sink has taken after a place, in any process, and the place of the last.
func (o *Outbox) Inbox(ctx context.Context, after int64) (messages []Message, last int64, err error) {
	last = after
	var sealed []byte
	each := database.Query(ctx, o.DB.Reader,
		`SELECT place, sealed FROM weir_rehearsal_inbox WHERE place > $1 ORDER BY place LIMIT $2`, after, inboxPage)
	err = each(func() {
		var message Message
		plain, err := o.sealer.Open(sealed)
		if err == nil && json.Unmarshal(plain, &message) == nil { // changing the secret ends the codes under way
			messages = append(messages, message)
		}
	}, &last, &sealed)
	return messages, last, err
}

// PurgeRehearsal forgets every rehearsed code, of any form.
func PurgeRehearsal(ctx context.Context, db *database.DB) error {
	t := tablesOf("weir_rehearsal_")
	// These go in short transactions first, so that real submissions get their turn.
	for table, key := range map[string]string{t.letters: "name", t.codes: "holder", "weir_rehearsal_inbox": "place"} {
		remove := `DELETE FROM ` + table + ` WHERE ` + key + ` IN (SELECT ` + key + ` FROM ` + table + ` LIMIT $1)`
		for removed := int64(pruneBatch); removed == pruneBatch; {
			err := t.inTurn(ctx, db, func(tx *sql.Tx) error {
				result, err := tx.ExecContext(ctx, remove, pruneBatch)
				if err == nil {
					removed, err = result.RowsAffected()
				}
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	return t.inTurn(ctx, db, func(tx *sql.Tx) error {
		// The counts must agree with the letters, of which more may have come meanwhile.
		for _, table := range []string{t.letters, t.days, "weir_rehearsal_inbox"} {
			if _, err := tx.ExecContext(ctx, `DELETE FROM `+table); err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, `UPDATE `+t.queue+` SET state = '{}'`)
		return err
	})
}
