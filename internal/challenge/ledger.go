package challenge

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// maxSpent bounds a node's own ledger to about 100 MB. Filling it takes over
// 6,000 solved challenges a second for ten minutes.
const maxSpent = 4_000_000

// A Ledger remembers which solutions have been spent.
//
// Every ledger has a random name, and a challenge can be spent only in the one
// that it names. So a ledger that is lost, with a node or with Redis, takes its
// challenges with it, and nothing has to be written to disk. While Redis is
// unreachable, challenges name the node's own ledger.
type Ledger struct {
	name   string
	shared *sharedLedger // nil on one node

	mu      sync.Mutex
	spent   map[int64]map[uint64]struct{} // by the minute of expiry
	count   int
	dropped int64 // minutes before this are forgotten, even if the clock steps back
}

// NewLedger returns a ledger that is shared through client, unless that is nil.
func NewLedger(client redis.UniversalClient, keyPrefix string) *Ledger {
	l := &Ledger{name: newLedgerName(), spent: map[int64]map[uint64]struct{}{}}
	if client != nil {
		l.shared = newSharedLedger(client, keyPrefix)
	}
	return l
}

func newLedgerName() string { return rand.Text()[:12] }

// current names the ledger for a new challenge.
func (l *Ledger) current(ctx context.Context) string {
	if l.shared != nil {
		if name := l.shared.current(ctx); name != "" {
			return name
		}
	}
	return l.name
}

func (l *Ledger) spend(ctx context.Context, proof Proof, now time.Time) error {
	switch {
	case proof.ledger == l.name:
		return l.spendHere(proof, now)
	case l.shared != nil:
		return l.shared.spend(ctx, proof)
	}
	return ErrSpent
}

func (l *Ledger) spendHere(proof Proof, now time.Time) error {
	minute, id := minuteOf(proof.Expires), binary.BigEndian.Uint64(proof.ID[:])
	l.mu.Lock()
	defer l.mu.Unlock()
	for past, ids := range l.spent {
		if past < minuteOf(now) {
			l.count -= len(ids)
			l.dropped = max(l.dropped, past+1)
			delete(l.spent, past)
		}
	}
	if _, spent := l.spent[minute][id]; spent || minute < l.dropped {
		return ErrSpent
	}
	if l.count >= maxSpent {
		return ErrBusy
	}
	if l.spent[minute] == nil {
		l.spent[minute] = map[uint64]struct{}{}
	}
	l.spent[minute][id] = struct{}{}
	l.count++
	return nil
}

func minuteOf(t time.Time) int64 { return t.Unix() / 60 }
