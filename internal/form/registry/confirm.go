package registry

import (
	"context"
	"database/sql"
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/database"
)

// A confirmation asks that an unconfirmed row be let in, and holds the answer.
type confirmation struct {
	register  *Register
	reference string
	mark      string // VerifiedKey or WaivedKey
	act       Act    // of a waiver
	refusal   error  // why the row may no longer be let in

	outcome Outcome
	err     error
}

// Confirm lets in an unconfirmed row whose phone has been proved, with its time of
// arrival. It becomes the registration, or a rival claim if another was confirmed first.
// If the same person already has a row, it is dismissed and the outcome is that row's.
// Any other row is left as it is.
func (r *Register) Confirm(reference string) (Outcome, error) {
	return r.letIn(&confirmation{register: r, reference: reference, mark: VerifiedKey})
}

func (r *Register) letIn(c *confirmation) (Outcome, error) {
	if err := r.store.confirmations.Do(c); err != nil {
		return Outcome{}, err
	}
	return c.outcome, c.err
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
	byForm := map[*Register][]*confirmation{}
	for _, c := range confirmations {
		c.outcome, c.err, c.refusal = Outcome{}, nil, nil // an earlier round may have set them
		isSealed, isClosed := sealed[c.register.id]
		if c.mark == VerifiedKey && isClosed {
			c.refusal = ErrClosed
		} else if isSealed {
			c.refusal = ErrSealed
		}
		byForm[c.register] = append(byForm[c.register], c)
	}
	for r, waiting := range byForm {
		for len(waiting) > 0 {
			var err error
			waiting, err = r.confirmOnePerSubject(ctx, tx, waiting)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// confirmOnePerSubject lets confirmations share their reads. It returns those that must see what it has changed.
func (r *Register) confirmOnePerSubject(
	ctx context.Context, tx *sql.Tx, confirmations []*confirmation,
) (later []*confirmation, err error) {
	references := database.Column(confirmations, func(c *confirmation) string { return c.reference })
	among, list := r.store.db.AmongTexts("$2", references)
	records := map[string]Record{}
	for record, err := range r.records(ctx, tx, `reference`+among, list) {
		if err != nil {
			return nil, err
		}
		records[record.Reference] = record
	}
	standing, err := r.holdersAndClaims(ctx, tx, slices.Collect(maps.Values(records)))
	if err != nil {
		return nil, err
	}
	changed := map[string]bool{} // by subject
	var letIn []int64
	for _, c := range confirmations {
		record, found := records[c.reference]
		switch {
		case !found:
			c.err = ErrNotFound
		case changed[record.subject]:
			later = append(later, c)
		case record.Status != Unconfirmed:
			c.outcome = record.outcome()
		case c.refusal != nil:
			c.err = c.refusal
		default:
			changed[record.subject] = true
			if err := c.apply(ctx, tx, record, standing[record.subject]); err != nil {
				return nil, err
			}
			if c.outcome.Reference == record.Reference {
				letIn = append(letIn, record.ID)
			}
		}
	}
	if len(letIn) == 0 {
		return later, nil
	}
	return later, r.holdValues(ctx, tx, letIn...)
}

// holdersAndClaims returns, for each row's subject, its registration and then its claims with any of the rows' proofs.
func (r *Register) holdersAndClaims(ctx context.Context, tx *sql.Tx, records []Record) (map[string][]Record, error) {
	subjects := database.Column(records, func(record Record) string { return record.subject })
	proofs := database.Column(records, func(record Record) string { return r.proofDigest(r.Values(record.Answers)) })
	amongSubjects, subjectList := r.store.db.AmongTexts("$2", subjects)
	amongRivals, rivalList := r.store.db.AmongTexts("$3", append(proofs, ""))
	// As an expression, rival stays out of the search, which would probe the index for every pair of the two lists.
	condition := `subject` + amongSubjects + ` AND (rival || '')` + amongRivals + ` ORDER BY rival`
	found := map[string][]Record{}
	for record, err := range r.records(ctx, tx, condition, subjectList, rivalList) {
		if err != nil {
			return nil, err
		}
		found[record.subject] = append(found[record.subject], record)
	}
	return found, nil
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

// apply lets in an unconfirmed row, or dismisses it for one of its subject's others, and sets the outcome.
func (c *confirmation) apply(ctx context.Context, tx *sql.Tx, record Record, others []Record) error {
	r := c.register
	values := r.Values(record.Answers)
	proof := r.proofDigest(values)
	rival := ""
	for _, other := range others {
		if other.ID == record.ID || (other.rival != "" && other.rival != proof) {
			continue
		}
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
