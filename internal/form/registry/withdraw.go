package registry

import "context"

// A withdrawn row's rival column is one of these and its reference. That frees its subject, and says what it was.
const (
	withdrawnHolder      = "=registration "
	withdrawnClaim       = "=claim "
	withdrawnUnconfirmed = "?withdrawn "
)

// Withdraw takes a row off the list, even a sealed one, and frees its unique answers. No claim takes its place.
//
// If staff withdraw a registration, its subject's other rows end with it. If the person does, those
// stay for the staff to decide: whoever took another's ID must not be able to end the owner's claim.
func (r *Register) Withdraw(ctx context.Context, reference string, act Act) (Record, error) {
	return r.change(ctx, reference, act, func(e *edit, record Record) error {
		if record.Status == Withdrawn {
			return nil
		}
		leaving := []Record{record}
		if record.rival == "" && act.By != ThePerson {
			const others = `subject = $2 AND rival <> '' AND status NOT IN ('dismissed', 'withdrawn')`
			claims, err := collect(e.records(ctx, e.tx, others, record.subject))
			if err != nil {
				return err
			}
			leaving = append(leaving, claims...)
		}
		for _, row := range leaving {
			if err := e.withdraw(ctx, row); err != nil {
				return err
			}
		}
		return nil
	})
}

func (e *edit) withdraw(ctx context.Context, record Record) error {
	withdrawn := record
	withdrawn.Status = Withdrawn
	switch {
	case !record.isProved():
		withdrawn.rival = withdrawnUnconfirmed + record.Reference
	case record.rival == "":
		withdrawn.rival = withdrawnHolder + record.Reference
	default:
		withdrawn.rival = withdrawnClaim + record.Reference
	}
	if err := e.save(ctx, record, withdrawn, ActionWithdrawn); err != nil {
		return err
	}
	if err := e.vacate(ctx, record.Reference); err != nil {
		return err
	}
	// The same browser may register again.
	_, err := e.tx.ExecContext(ctx, `UPDATE weir_registrations SET request_key = NULL WHERE id = $1`, record.ID)
	if err != nil {
		return err
	}
	return e.holdValues(ctx, e.tx, record.ID)
}
