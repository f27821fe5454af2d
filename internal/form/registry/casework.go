package registry

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"

	"github.com/weir/weir/internal/database"
)

// A Conflict is a change that the state of a row, or of its list, does not allow.
type Conflict string

func (c Conflict) Error() string { return string(c) }

// The conflicts.
const (
	ErrSealed      Conflict = "the list is sealed for its draw, so its entries cannot change"
	ErrNotAClaim   Conflict = "this is the registration, not a rival claim"
	ErrUnconfirmed Conflict = "its phone is not confirmed; waive the code first"
	ErrDismissed   Conflict = "it has been dismissed; read its history, and reopen it first if that was wrong"
	ErrWithdrawn   Conflict = "it has been withdrawn; read its history, and reopen it first if that was wrong"
	ErrErased      Conflict = "its answers have been erased"
	ErrNotClosed   Conflict = "it is neither dismissed nor withdrawn"
)

// Who acts, besides the staff. No account can have these names.
const (
	ThePerson = "(the person)"
	TheChecks = "(the checks)"
)

// An Act is who makes a change, why and when.
type Act struct {
	By, Reason string
	At         time.Time
}

// casework is what a Register keeps for the staff's work.
type casework struct {
	notifies bool
	census   census
}

// An edit is one transaction of changes to a form's rows. Edits of a form take turns.
type edit struct {
	*Register
	Act
	tx   *sql.Tx
	draw struct{ closed, sealed bool }
}

func (r *Register) edit(ctx context.Context, act Act, work func(*edit) error) (err error) {
	for range maxRounds {
		err = r.store.db.Transact(ctx, func(tx *sql.Tx) error {
			if err := r.store.lockForms(ctx, tx, []int64{int64(r.id)}); err != nil {
				return err
			}
			e := &edit{Register: r, Act: act, tx: tx}
			each := database.Query(ctx, tx, `SELECT seal <> '' FROM weir_draws WHERE form = $1`, r.id)
			if err := each(func() { e.draw.closed = true }, &e.draw.sealed); err != nil {
				return err
			}
			return work(e)
		})
		// A submission took the subject meanwhile, or a worker locked the same rows in another order.
		if database.RowFault(err) == "" {
			break
		}
	}
	return err
}

// change edits one row, and returns it as it then is.
func (r *Register) change(
	ctx context.Context, reference string, act Act, decide func(*edit, Record) error,
) (changed Record, err error) {
	err = r.edit(ctx, act, func(e *edit) error {
		record, err := e.lock(ctx, reference)
		if err != nil {
			return err
		}
		if record.Erased() {
			return ErrErased
		}
		if err := decide(e, record); err != nil {
			return err
		}
		changed, err = e.lock(ctx, reference)
		return err
	})
	return changed, err
}

// lock reads a row, and keeps workers from it until the edit ends.
func (e *edit) lock(ctx context.Context, reference string) (Record, error) {
	return first(e.records(ctx, e.tx, `reference = $2`+e.store.db.Pick(` FOR UPDATE`, ``), reference))
}

// mayChange refuses a row that has left the list, and any row of a sealed one.
func (e *edit) mayChange(record Record) error {
	switch {
	case e.draw.sealed:
		return ErrSealed
	case record.Status == Dismissed:
		return ErrDismissed
	case record.Status == Withdrawn:
		return ErrWithdrawn
	}
	return nil
}

// save stores a row's new state, and its entry in the history. It starts a new run,
// so that no check that is under way can undo the change.
func (e *edit) save(ctx context.Context, before, after Record, action Action) error {
	if after.Status != Rejected {
		after.Reason = ""
	}
	_, err := e.tx.ExecContext(ctx, `UPDATE weir_registrations SET subject = $2, rival = $3, status = $4, reason = $5,
		answers = $6, decided = $7, `+newRun+` WHERE id = $1`,
		after.ID, after.subject, after.rival, string(after.Status), after.Reason, after.Answers, after.Decided)
	if err != nil {
		return err
	}
	return e.note(ctx, before, after, action)
}

// newRun is the assignments that end a row's run, and remember how far it came.
const newRun = `run = run + 1, earlier = CASE
	WHEN status IN ('accepted', 'rejected') OR (status = 'checking' AND earlier = '') THEN status ELSE earlier END`

// toBeChecked returns the row as it goes back to its first step.
func (r Record) toBeChecked() Record {
	r.Status = Received
	r.Decided = false
	return r
}

// isProved reports whether a row's phone was confirmed, or needed no code. It holds for a row that has left too.
func (r Record) isProved() bool { return r.Status != Unconfirmed && !strings.HasPrefix(r.rival, "?") }

// rivalKey returns the rival column of a row that is not its subject's registration:
// the one by which a resend finds it, unless another row has that.
func (e *edit) rivalKey(ctx context.Context, record Record) (string, error) {
	values := e.Values(record.Answers)
	key := e.proofDigest(values)
	if record.Status == Unconfirmed {
		key = e.unconfirmedKey(values)
	}
	_, err := first(e.records(ctx, e.tx, `subject = $2 AND rival = $3 AND id <> $4`, record.subject, key, record.ID))
	if errors.Is(err, ErrNotFound) {
		return key, nil
	}
	return key + record.Reference, err
}
