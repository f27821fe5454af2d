package registry

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/form/draw"
)

// TheDraw is who acts when a draw's own rules change a row.
const TheDraw = "(the draw)"

const (
	listPartBytes = 1 << 20
	// placesBatch is how many places one statement writes.
	placesBatch = 2048
)

// ErrListChanged means that the staff changed a row between the reading of the list and its seal.
var ErrListChanged = errors.New("the staff changed a registration while the list was being read; seal again")

// UnopposedClaims returns the undecided claims that qualify, and that only rejected rows stand against.
// Of several against one row, it returns the first to have arrived.
func (r *Register) UnopposedClaims(
	ctx context.Context, groupBy string, qualifies func(Entrant) bool,
) (unopposed []Entrant, err error) {
	claims, err := collect(r.screened(ctx, rivalClaim+` AND status IN ('received', 'accepted') ORDER BY id`))
	if err != nil {
		return nil, err
	}
	beaten := map[int64]bool{}
	for _, claim := range claims {
		entrant := r.entrant(claim.Reference, claim.Status, []byte(claim.Answers), groupBy)
		if !qualifies(entrant) {
			continue
		}
		opponents, err := r.Disputed(ctx, claim)
		if err != nil {
			return nil, err
		}
		isTaken := slices.ContainsFunc(opponents, func(opponent Record) bool { return beaten[opponent.ID] })
		if isTaken || !allRejected(opponents) {
			continue
		}
		for _, opponent := range opponents {
			beaten[opponent.ID] = true
		}
		unopposed = append(unopposed, entrant)
	}
	return unopposed, nil
}

// allRejected is false of none: a claim whose opponent has withdrawn may be that same person's.
func allRejected(records []Record) bool {
	return len(records) > 0 && !slices.ContainsFunc(records, func(r Record) bool { return r.Status != Rejected })
}

// UpholdUnopposed is Uphold for one of the UnopposedClaims, if it still is one. The checks' verdict on it stands.
func (r *Register) UpholdUnopposed(ctx context.Context, reference string, now time.Time) error {
	act := Act{By: TheDraw, Reason: "it passed the checks, and the registration in its way was rejected", At: now}
	_, err := r.change(ctx, reference, act, func(e *edit, claim Record) error {
		opponents, err := e.opponents(ctx, e.tx, claim)
		if err != nil || !claim.Rival || e.mayChange(claim) != nil || !allRejected(opponents) {
			return err
		}
		for _, opponent := range opponents {
			if err := e.displace(ctx, opponent.Reference); err != nil {
				return err
			}
		}
		return e.place(ctx, claim, claim, true, ActionUpheld)
	})
	return err
}

// HistoryMark returns what KeepSeal needs to notice the changes that are made from now on.
func (r *Register) HistoryMark(ctx context.Context) (mark int64, err error) {
	err = r.edit(ctx, Act{}, func(e *edit) error {
		return e.tx.QueryRowContext(ctx, `SELECT coalesce(max(id), 0) FROM weir_history`).Scan(&mark)
	})
	return mark, err
}

// KeepSeal stores a closed list's seal and entries, unless it has them, and returns the seal that stands.
// mark is from before the list was read.
func (r *Register) KeepSeal(ctx context.Context, sealed draw.Sealed, mark int64) (kept string, err error) {
	err = r.edit(ctx, Act{}, func(e *edit) error {
		if !e.draw.sealed {
			if err := e.checkUnchanged(ctx, mark); err != nil {
				return err
			}
		}
		const update = `UPDATE weir_draws SET seal = coalesce(nullif(seal, ''), $2) WHERE form = $1
			RETURNING seal, EXISTS (SELECT 1 FROM weir_lists WHERE form = $1)`
		var hasList bool
		err := e.tx.QueryRowContext(ctx, update, r.id, string(sealed.Seal)).Scan(&kept, &hasList)
		if err != nil || hasList || kept != string(sealed.Seal) {
			return err
		}
		for i, part := range slices.Collect(slices.Chunk(sealed.Entries, listPartBytes)) {
			if _, err := e.tx.ExecContext(ctx, `INSERT INTO weir_lists VALUES ($1, $2, $3)`, r.id, i, part); err != nil {
				return err
			}
		}
		return nil
	})
	return kept, err
}

// checkUnchanged lets a withdrawal pass, as it does after the seal.
func (e *edit) checkUnchanged(ctx context.Context, mark int64) error {
	const query = `SELECT EXISTS (SELECT 1 FROM weir_history h JOIN weir_registrations r ON r.id = h.registration
		WHERE h.id > $2 AND r.form = $1 AND h.action <> $3 AND h.actor <> $4)`
	var changed bool
	err := e.tx.QueryRowContext(ctx, query, e.id, mark, string(ActionWithdrawn), TheChecks).Scan(&changed)
	if changed {
		return ErrListChanged
	}
	return err
}

// SealedList returns the text of the sealed entries. It is empty if an earlier release sealed them.
func (r *Register) SealedList(ctx context.Context) (list []byte, err error) {
	each := database.Query(ctx, r.store.db.Reader, `SELECT bytes FROM weir_lists WHERE form = $1 ORDER BY part`, r.id)
	var part []byte
	err = each(func() { list = append(list, part...) }, &part)
	return list, err
}

// MarkLeftOut has every row that is not among the sealed entries say so, and tells those who are still hoping.
// It does so once, and carries on if it was interrupted.
func (r *Register) MarkLeftOut(ctx context.Context, entries []draw.Entry) error {
	state, err := r.Draw(ctx)
	if err != nil || state.listed {
		return err
	}
	var leftOut []string
	var reference string
	each := database.Query(ctx, r.store.db.Reader, `SELECT reference FROM weir_registrations WHERE form = $1`, r.id)
	compare := func(entry draw.Entry, reference string) int { return strings.Compare(entry.Reference, reference) }
	err = each(func() {
		_, isEntered := slices.BinarySearchFunc(entries, reference, compare)
		if !isEntered {
			leftOut = append(leftOut, reference)
		}
	}, &reference)
	if err != nil {
		return err
	}
	slices.Sort(leftOut)
	for batch := range slices.Chunk(leftOut, placesBatch) {
		if err := r.edit(ctx, Act{}, func(e *edit) error { return e.leaveOut(ctx, batch) }); err != nil {
			return err
		}
	}
	return r.edit(ctx, Act{}, func(e *edit) error { return e.updateDraw(ctx, `listed = 1`) })
}

// leaveOut texts nobody who was already refused, and no number that was never proved.
func (e *edit) leaveOut(ctx context.Context, references []string) error {
	among, list := e.store.db.AmongTexts("$2", references)
	err := e.notify(ctx, e.tx, NoticeResult, inBulk, `reference`+among+`
		AND status IN ('received', 'checking', 'accepted') AND `+resultColumn+` = ''`, list)
	if err != nil {
		return err
	}
	_, err = e.tx.ExecContext(ctx, `INSERT INTO weir_places (form, reference, outcome)
		SELECT form, reference, 'left_out' FROM weir_registrations WHERE form = $1 AND reference`+among+`
		ON CONFLICT DO NOTHING`, e.id, list)
	return err
}

// updateDraw takes assignments whose arguments start at $2.
func (e *edit) updateDraw(ctx context.Context, assignments string, args ...any) error {
	_, err := e.tx.ExecContext(ctx, `UPDATE weir_draws SET `+assignments+` WHERE form = $1`, append([]any{e.id}, args...)...)
	return err
}
