package registry

import (
	"context"
	"regexp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/form/field"
)

// FindByProof returns the receipt of a row that values prove.
func (r *Register) FindByProof(ctx context.Context, values []string) (Receipt, error) {
	return r.findAmong(ctx, r.Subject(values), func(record Record) bool {
		return r.finds(values, r.Values(record.Answers))
	})
}

// finds reports whether values, which hold only some answers, prove a stored row.
// If the row cannot answer
// the whole of today's proof, what is left must hold something hard to guess, and
// failing that every answer that it shares with today's form must be repeated.
func (f *Form) finds(values, stored []string) bool {
	var left, shared []int
	for i, answer := range stored {
		if answer == "" || !f.stillOffers(i, answer) {
			continue
		}
		shared = append(shared, i)
		if slices.Contains(f.Proof, i) {
			left = append(left, i)
		}
	}
	repeats := func(fields []int) bool {
		return !slices.ContainsFunc(fields, func(i int) bool { return !f.same(i, values, stored) })
	}
	if len(left) == len(f.Proof) || slices.ContainsFunc(left, f.isHardToGuess) {
		return repeats(left)
	}
	return slices.ContainsFunc(shared, f.isHardToGuess) && repeats(shared)
}

func (f *Form) stillOffers(i int, answer string) bool {
	if f.Fields[i].Type != field.Choice {
		return true
	}
	_, fault := f.Fields[i].Read(answer)
	return fault == nil
}

func (f *Form) isHardToGuess(i int) bool {
	return i != f.Unique && f.Fields[i].Type != field.Choice && f.Fields[i].Type != field.Checkbox
}

// FindByPhone returns the receipt of a subject's row that has this number.
func (r *Register) FindByPhone(ctx context.Context, subject, phoneField, number string) (Receipt, error) {
	return r.findAmong(ctx, subject, func(record Record) bool { return record.Phone(phoneField) == number })
}

// findAmong prefers the registration, then an undecided claim, then an unconfirmed row, and of these the oldest.
// A withdrawn row comes last.
func (r *Register) findAmong(ctx context.Context, subject string, matches func(Record) bool) (Receipt, error) {
	const bestFirst = `subject = $2 ORDER BY rival <> '', status = 'withdrawn', status = 'dismissed', ` +
		unconfirmed + `, id`
	for record, err := range r.records(ctx, r.store.db.Reader, bestFirst, subject) {
		if err != nil || matches(record) {
			return record.Receipt, err
		}
	}
	return Receipt{}, ErrNotFound
}

// Subject returns the unique answer as it is indexed.
func (r Record) Subject() string { return r.subject }

var storedPhone = regexp.MustCompile(`^\+\d+$`)

// Phone returns the answer to a phone field. A row from before the field had this
// name gives its only phone number, or none if it has several.
func (r Record) Phone(name string) string {
	if answer := gjson.Get(r.Answers, name); answer.Exists() {
		return answer.Str
	}
	var numbers []string
	for _, answer := range gjson.Parse(r.Answers).Map() {
		if storedPhone.MatchString(answer.Str) {
			numbers = append(numbers, answer.Str)
		}
	}
	if len(numbers) != 1 {
		return ""
	}
	return numbers[0]
}
