package registry

import (
	"context"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/form/field"
)

// A Correction changes some of a row's answers.
type Correction struct {
	Act
	// Amend gets the stored values while the row is locked, and returns all the new ones. See Form.Amend.
	Amend func(stored []string) ([]string, error)
	// Verified means that a one-time code has proved the new phone.
	Verified bool
}

// Correct changes a row's answers and has them checked again. It keeps the reference and the time of arrival.
//
// If another registration has one of its new unique answers, the row becomes a rival claim. With a new
// phone that is not proved it is Unconfirmed, and keeps its subject meanwhile. A rejection by the
// staff outlasts the person's own correction.
func (r *Register) Correct(ctx context.Context, reference string, c Correction) (Record, error) {
	return r.change(ctx, reference, c.Act, func(e *edit, record Record) error {
		if e.draw.closed && c.By == ThePerson {
			return ErrClosed
		}
		if err := e.mayChange(record); err != nil {
			return err
		}
		stored := e.Values(record.Answers)
		values, err := c.Amend(slices.Clone(stored))
		if err != nil || slices.Equal(values, stored) {
			return err
		}
		return e.correct(ctx, record, values, c.Verified)
	})
}

func (e *edit) correct(ctx context.Context, record Record, values []string, verified bool) error {
	corrected := record
	if e.Subject(values) != e.Subject(e.Values(record.Answers)) {
		corrected.subject = e.Subject(values)
	}
	contact := e.contactField()
	newPhone := e.Verifies && contact >= 0 && values[contact] != e.Phone(record)
	corrected.Answers = e.rewrite(record.Answers, values, newPhone, verified)
	switch {
	case record.Status == Unconfirmed:
	case record.Decided && record.Status == Rejected && e.By == ThePerson:
	case newPhone && !verified:
		corrected = corrected.toBeChecked()
		corrected.Status = Unconfirmed
	default:
		corrected = corrected.toBeChecked()
	}
	newSubject := corrected.subject != record.subject
	if newPhone || newSubject {
		// A code that is on its way is for the old ones.
		if err := dropLetters(ctx, e.tx, `id = $1`, record.ID); err != nil {
			return err
		}
	}
	mayHold := record.rival == "" && !newSubject
	if !mayHold && corrected.Status != Unconfirmed {
		// A claim whose opponent has left waits for the staff, but one that mends its clash need not.
		opponents, err := e.opponents(ctx, e.tx, record)
		if err != nil {
			return err
		}
		mayHold = newSubject || len(opponents) > 0
	}
	return e.place(ctx, record, corrected, mayHold, ActionCorrected)
}

// rewrite encodes new values, and keeps the answers to fields that the form no longer has.
func (f *Form) rewrite(stored string, values []string, newPhone, verified bool) string {
	text := []byte(f.encode(values, newPhone && verified))
	text = text[:len(text)-1]
	gjson.Parse(stored).ForEach(func(name, value gjson.Result) bool {
		provesOldPhone := newPhone && (name.Str == VerifiedKey || name.Str == WaivedKey)
		if f.Index(name.Str) < 0 && !provesOldPhone {
			if len(text) > 1 {
				text = append(text, ',')
			}
			text = append(text, name.Raw+":"+value.Raw...)
		}
		return true
	})
	return string(append(text, '}'))
}

// contactField returns the place in Fields of the phone that codes and notices go to, or -1.
func (f *Form) contactField() int {
	if f.Contact != "" {
		return f.Index(f.Contact)
	}
	return slices.IndexFunc(f.Fields, func(question field.Field) bool { return question.Type == field.Phone })
}

// Phone returns the number that a row's codes and notices go to, if it has one.
func (f *Form) Phone(record Record) string {
	i := f.contactField()
	if i < 0 {
		return ""
	}
	// In a form with several, a blank one must not fall back on another person's.
	if len(f.fieldsOf(field.Phone)) > 1 {
		return gjson.Get(record.Answers, f.Fields[i].Name).Str
	}
	return record.Phone(f.Fields[i].Name)
}

// fieldsOf returns the places in Fields of those with a type.
func (f *Form) fieldsOf(kind field.Type) (places []int) {
	for i := range f.Fields {
		if f.Fields[i].Type == kind {
			places = append(places, i)
		}
	}
	return places
}
