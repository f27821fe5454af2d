package registry

import (
	"context"
	"errors"
	"slices"

	"github.com/weir/weir/internal/database"
)

// waiveBatch keeps each transaction short, so that submissions get their turn.
const waiveBatch = 200

// Waive is Confirm on the staff's word, which the row and its history keep.
func (r *Register) Waive(reference string, act Act) (Outcome, error) {
	return r.letIn(&confirmation{register: r, reference: reference, mark: WaivedKey, act: act})
}

// WaiveAll waives every row that is unconfirmed now, oldest first, and counts them.
func (r *Register) WaiveAll(ctx context.Context, act Act) (int64, error) {
	newest, err := r.store.newestID(ctx)
	if err != nil {
		return 0, err
	}
	var waived, after int64
	for {
		records, err := r.Unconfirmed(ctx, after, waiveBatch)
		records = slices.DeleteFunc(records, func(record Record) bool { return record.ID > newest })
		if err != nil || len(records) == 0 {
			return waived, err
		}
		waivers := database.Column(records, func(record Record) *confirmation {
			return &confirmation{register: r, reference: record.Reference, mark: WaivedKey, act: act}
		})
		r.store.flushConfirmations(ctx, waivers)
		for _, waiver := range waivers {
			if waiver.err == nil {
				waived++
			} else if !errors.Is(waiver.err, ErrNotFound) { // one that was erased meanwhile stops no other
				return waived, waiver.err
			}
		}
		after = records[len(records)-1].ID
	}
}

// Unconfirmed returns up to most unconfirmed rows whose ID is above after.
func (r *Register) Unconfirmed(ctx context.Context, after int64, most int) ([]Record, error) {
	// Each part has an index. Only a correction of its phone leaves a registration unconfirmed.
	const page = `id IN (
		SELECT * FROM (SELECT id FROM weir_registrations
			WHERE form = $1 AND rival <> '' AND id > $2 AND ` + unconfirmed + ` ORDER BY id LIMIT $3) AS fresh
		UNION ALL SELECT registration FROM weir_history WHERE registration > $2 AND ` + unconfirmed + `
	) AND ` + unconfirmed + ` ORDER BY id LIMIT $3`
	return collect(r.records(ctx, r.store.db.Reader, page, after, most))
}
