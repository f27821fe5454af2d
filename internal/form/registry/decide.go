package registry

import (
	"context"
)

// Uphold makes an undecided claim the registration, and dismisses whatever stood in its
// way. All keep their references. To undo it, reopen the other and uphold that.
func (r *Register) Uphold(ctx context.Context, reference string, act Act) (Record, error) {
	return r.change(ctx, reference, act, func(e *edit, claim Record) error {
		if err := e.mayChange(claim); err != nil {
			return err
		}
		if claim.Status == Unconfirmed {
			return ErrUnconfirmed
		}
		if !claim.Rival {
			return nil
		}
		return e.uphold(ctx, claim)
	})
}

func (e *edit) uphold(ctx context.Context, claim Record) error {
	opponents, err := e.opponents(ctx, e.tx, claim)
	if err != nil {
		return err
	}
	for _, opponent := range opponents {
		if err := e.displace(ctx, opponent.Reference); err != nil {
			return err
		}
	}
	upheld := claim.toBeChecked()
	upheld.rival = ""
	if err := e.save(ctx, claim, upheld, ActionUpheld); err != nil {
		return err
	}
	return e.holdValues(ctx, e.tx, claim.ID)
}

func (e *edit) displace(ctx context.Context, reference string) error {
	record, err := e.lock(ctx, reference)
	if err != nil {
		return err
	}
	return e.dismiss(ctx, record, ActionDisplaced)
}

// Dismiss decides against a claim, or an unconfirmed row.
func (r *Register) Dismiss(ctx context.Context, reference string, act Act) (Record, error) {
	return r.change(ctx, reference, act, func(e *edit, claim Record) error {
		switch {
		case claim.Status == Dismissed:
			return nil
		case claim.Status == Withdrawn:
			return ErrWithdrawn
		case claim.rival == "":
			return ErrNotAClaim
		}
		return e.dismiss(ctx, claim, ActionDismissed)
	})
}

func (e *edit) dismiss(ctx context.Context, record Record, action Action) (err error) {
	dismissed := record
	dismissed.Status = Dismissed
	if record.rival == "" {
		dismissed.rival, err = e.rivalKey(ctx, record)
		if err != nil {
			return err
		}
	}
	return e.save(ctx, record, dismissed, action)
}

// Reopen undoes a dismissal or a withdrawal. A dismissed row becomes an undecided claim,
// and so does a withdrawn one whose place has been taken.
func (r *Register) Reopen(ctx context.Context, reference string, act Act) (Record, error) {
	return r.change(ctx, reference, act, func(e *edit, record Record) (err error) {
		switch {
		case e.draw.sealed:
			return ErrSealed
		case record.Status != Dismissed && record.Status != Withdrawn:
			return ErrNotClosed
		}
		reopened := record.toBeChecked()
		if !record.isProved() {
			reopened.Status = Unconfirmed
		}
		return e.place(ctx, record, reopened, record.rival == withdrawnHolder+record.Reference, ActionReopened)
	})
}

// place saves a row as the registration, if it may be that and nothing stands in its way, and otherwise beside it.
func (e *edit) place(ctx context.Context, before, after Record, mayHold bool, action Action) error {
	opponents, err := e.opponents(ctx, e.tx, after)
	if err != nil {
		return err
	}
	after.rival = ""
	if !mayHold || len(opponents) > 0 {
		after.rival, err = e.rivalKey(ctx, after)
		if err != nil {
			return err
		}
	}
	if err := e.save(ctx, before, after, action); err != nil {
		return err
	}
	return e.holdValues(ctx, e.tx, after.ID)
}

// Accept overrules the checks. The reason is for the history alone.
func (r *Register) Accept(ctx context.Context, reference string, act Act) (Record, error) {
	return r.overrule(ctx, reference, act, Accepted, ActionAccepted)
}

// Reject overrules the checks. The person reads the reason.
func (r *Register) Reject(ctx context.Context, reference string, act Act) (Record, error) {
	return r.overrule(ctx, reference, act, Rejected, ActionRejected)
}

func (r *Register) overrule(
	ctx context.Context, reference string, act Act, verdict Status, action Action,
) (Record, error) {
	return r.change(ctx, reference, act, func(e *edit, record Record) error {
		if err := e.mayChange(record); err != nil {
			return err
		}
		if record.Status == Unconfirmed {
			return ErrUnconfirmed
		}
		isRepeated := record.Decided && record.Status == verdict && (verdict == Accepted || record.Reason == act.Reason)
		if isRepeated {
			return nil
		}
		decided := record
		decided.Status = verdict
		decided.Reason = act.Reason
		decided.Decided = true
		return e.save(ctx, record, decided, action)
	})
}
