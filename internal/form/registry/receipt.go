package registry

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/database"
)

// A Receipt is all that a reference reveals.
type Receipt struct {
	Reference  string
	ReceivedAt time.Time
	Status     Status
	Reason     string // for a rejection
	Result     Result // of the draw
}

type lookup struct {
	form    int32
	receipt Receipt
	err     error

	mayHaveResult bool
}

// Receipt finds a row by its canonical reference. Lookups share one connection,
// so a crowd that checks its receipts takes none from those still registering.
func (r *Register) Receipt(reference string) (Receipt, error) {
	l := &lookup{form: r.id, receipt: Receipt{Reference: reference}, err: ErrNotFound, mayHaveResult: r.hasDraw()}
	if err := r.store.lookups.Do(l); err != nil {
		return Receipt{}, err
	}
	return l.receipt, l.err
}

func (s *Store) flushLookups(ctx context.Context, lookups []*lookup) {
	if err := s.lookUp(ctx, lookups); err != nil {
		for _, l := range lookups {
			l.err = err
		}
	}
}

func (s *Store) lookUp(ctx context.Context, lookups []*lookup) error {
	asking := make(map[string][]*lookup, len(lookups))
	result := noResultColumn
	for _, l := range lookups {
		if l.mayHaveResult {
			result = resultColumn
		}
		asking[l.receipt.Reference] = append(asking[l.receipt.Reference], l)
	}
	among, list := s.db.AmongTexts("$1", slices.Collect(maps.Keys(asking)))
	each := database.Query(ctx, s.db.Reader, `SELECT form, reference, received_at, status, reason, `+result+`
		FROM weir_registrations WHERE reference`+among, list)
	var form int32
	var receivedAt int64
	var receipt Receipt
	return each(func() {
		receipt.ReceivedAt = time.UnixMilli(receivedAt).UTC()
		for _, l := range asking[receipt.Reference] {
			if l.form == form {
				l.receipt, l.err = receipt, nil
			}
		}
	}, &form, &receipt.Reference, &receivedAt, &receipt.Status, &receipt.Reason, resultCell{&receipt.Result})
}
