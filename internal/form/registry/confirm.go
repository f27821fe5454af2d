package registry

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"

	"github.com/weir/weir/internal/database"
)

// waiveBatch keeps each transaction short, so that submissions get their turn.
const waiveBatch = 200

// A confirmation asks that an unconfirmed row be let in, and holds the answer.
type confirmation struct {
	register  *Register
	reference string
	mark      string // VerifiedKey or WaivedKey
	act       Act    // of a waiver

	outcome Outcome
	err     error
	row     int64 // the ID, if the row was let in
}

// Confirm lets in an unconfirmed row whose phone has been proved, with its time of
// arrival. It becomes the registration, or a rival claim if another was confirmed first.
// If the same person already has a row, it is dismissed and the outcome is that row's.
// Any other row is left as it is.
func (r *Register) Confirm(reference string) (Outcome, error) {
	return r.letIn(&confirmation{register: r, reference: reference, mark: VerifiedKey})
}

// Waive is Confirm on the staff's word, which the row and its history keep.
func (r *Register) Waive(reference string, act Act) (Outcome, error) {
	return r.letIn(&confirmation{register: r, reference: reference, mark: WaivedKey, act: act})
}

func (r *Register) letIn(c *confirmation) (Outcome, error) {
	if err := r.store.confirmations.Do(c); err != nil {
		return Outcome{}, err
	}
	return c.outcome, c.err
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

// Confirmable returns those of the references, of any form, that a code could still confirm.
func Confirmable(
	ctx context.Context, db *database.DB, on database.Querier, references []string,
) (map[string]bool, error) {
	among, list := db.AmongTexts("$1", references)
	each := database.Query(ctx, on, `SELECT reference FROM weir_registrations
		WHERE reference`+among+` AND `+unconfirmed+` AND form NOT IN (SELECT form FROM weir_draws)`, list)
	found := map[string]bool{}
	var reference string
	return found, each(func() { found[reference] = true }, &reference)
}

func (s *Store) flushConfirmations(ctx context.Context, confirmations []*confirmation) {
	var err error
	for range maxRounds {
		err = s.db.Transact(ctx, func(tx *sql.Tx) error { return s.confirm(ctx, tx, confirmations) })
		// A submission took one of these subjects meanwhile, and the next round will see it.
		if database.RowFault(err) == "" {
			break
		}
	}
	if err != nil {
		for _, c := range confirmations {
			c.outcome, c.err = Outcome{}, err
		}
	}
}

func (s *Store) confirm(ctx context.Context, tx *sql.Tx, confirmations []*confirmation) error {
	forms := database.Column(confirmations, func(c *confirmation) int64 { return int64(c.register.id) })
	if err := s.lockForms(ctx, tx, forms); err != nil {
		return err
	}
	sealed := map[int32]bool{} // has a key for each closed list
	var form int32
	var isSealed bool
	each := database.Query(ctx, tx, `SELECT form, seal <> '' FROM weir_draws`)
	if err := each(func() { sealed[form] = isSealed }, &form, &isSealed); err != nil {
		return err
	}
	letIn := map[*Register][]int64{}
	for _, c := range confirmations {
		var refusal error
		isSealed, isClosed := sealed[c.register.id]
		if c.mark == VerifiedKey && isClosed {
			refusal = ErrClosed
		} else if isSealed {
			refusal = ErrSealed
		}
		if err := c.apply(ctx, tx, refusal); err != nil {
			return err
		}
		if c.row != 0 {
			letIn[c.register] = append(letIn[c.register], c.row)
		}
	}
	for r, rows := range letIn {
		if err := r.holdValues(ctx, tx, rows...); err != nil {
			return err
		}
	}
	return nil
}

// lockForms makes confirmations and operators' decisions on a form take turns, and makes Close wait for them.
func (s *Store) lockForms(ctx context.Context, tx *sql.Tx, forms []int64) error {
	if s.db.Postgres == nil {
		return nil
	}
	if _, err := tx.ExecContext(ctx, `LOCK TABLE weir_registrations IN ROW EXCLUSIVE MODE`); err != nil {
		return err
	}
	among, ids := s.db.Among("$1", forms)
	_, err := tx.ExecContext(ctx, `SELECT 1 FROM weir_forms WHERE id`+among+` ORDER BY id FOR UPDATE`, ids)
	return err
}

// apply sets the confirmation's result, and returns only the database's errors.
func (c *confirmation) apply(ctx context.Context, tx *sql.Tx, refusal error) error {
	r := c.register
	record, err := first(r.records(ctx, tx, `reference = $2`, c.reference))
	c.outcome, c.err, c.row = Outcome{}, nil, 0 // an earlier round may have set them
	switch {
	case errors.Is(err, ErrNotFound):
		c.err = err
		return nil
	case err != nil:
		return err
	case record.Status != Unconfirmed:
		c.outcome = record.outcome()
		return nil
	case refusal != nil:
		c.err = refusal
		return nil
	}
	values := r.Values(record.Answers)
	proof := r.proofDigest(values)
	const holderAndOwnClaim = `subject = $2 AND rival IN ('', $3) AND id <> $4 ORDER BY rival`
	others, err := collect(r.records(ctx, tx, holderAndOwnClaim, record.subject, proof, record.ID))
	if err != nil {
		return err
	}
	rival := ""
	for _, other := range others {
		stored := r.Values(other.Answers)
		if record.rival == "" {
			break // it has kept its subject while its new phone was proved
		}
		if other.Rival || (other.Status != Unconfirmed && r.proves(values, stored)) {
			c.outcome = other.outcome()
			c.outcome.Resent = true
			c.outcome.Unapplied = !r.sameAnswers(values, stored)
			return c.settle(ctx, tx, record, record.rival, Dismissed, record.Answers)
		}
		rival = proof
	}
	c.outcome = Outcome{Reference: record.Reference, Status: Received, Rival: rival != ""}
	marked := `{"` + c.mark + `":"true",` + strings.TrimPrefix(record.Answers, "{")
	c.row = record.ID
	return c.settle(ctx, tx, record, rival, Received, marked)
}

func (c *confirmation) settle(
	ctx context.Context, tx *sql.Tx, record Record, rival string, status Status, answers string,
) error {
	_, err := tx.ExecContext(ctx, `UPDATE weir_registrations SET rival = $1, status = $2, answers = $3 WHERE id = $4`,
		rival, string(status), answers, record.ID)
	if err != nil || c.mark != WaivedKey {
		return err
	}
	waived := record
	waived.Status = status
	e := edit{Register: c.register, Act: c.act, tx: tx}
	return e.note(ctx, record, waived, ActionWaived)
}

func (r Record) outcome() Outcome {
	return Outcome{Reference: r.Reference, Status: r.Status, Reason: r.Reason, Rival: r.Rival}
}
