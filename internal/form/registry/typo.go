package registry

import (
	"context"
	"encoding/json"

	"github.com/agnivade/levenshtein"

	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/form/field"
)

// maxTypo is in characters added, dropped or replaced. Swapping two neighbours counts as two.
const maxTypo = 2

// CheckTypo refuses, with Faults, a person's own correction that does more to their unique answer than
// mend a typo. A correction keeps the time of arrival, so otherwise an early place could be sold.
func (r *Register) CheckTypo(ctx context.Context, record Record, values []string) error {
	if r.Unique == NoUnique || r.same(r.Unique, values, r.Values(record.Answers)) {
		return nil
	}
	original, err := r.originalUnique(ctx, record)
	if err != nil {
		return err
	}
	if !r.isTypoOf(original, values[r.Unique]) {
		return Faults{r.Fields[r.Unique].Name: {Cause: field.MoreThanTypo}}
	}
	return nil
}

// isTypoOf compares two unique answers.
func (f *Form) isTypoOf(a, b string) bool {
	unique := &f.Fields[f.Unique]
	return levenshtein.ComputeDistance(unique.Key(a), unique.Key(b)) <= maxTypo
}

// originalUnique returns the unique answer that the staff last gave a row, or else the one
// that it was submitted with. Measuring from there keeps small corrections from adding up.
func (r *Register) originalUnique(ctx context.Context, record Record) (string, error) {
	each := database.Query(ctx, r.store.db.Reader, `SELECT actor, changes FROM weir_history
		WHERE registration = $1 AND action = $2 ORDER BY id DESC`, record.ID, string(ActionCorrected))
	original := r.Values(record.Answers)[r.Unique]
	isSettled := false
	var actor string
	var encoded []byte
	err := each(func() {
		var changes []Change
		_ = json.Unmarshal(encoded, &changes) // note wrote it
		for _, change := range changes {
			if isSettled || change.Field != r.Fields[r.Unique].Name {
				continue
			}
			isSettled = actor != ThePerson
			original = change.From
			if isSettled {
				original = change.To
			}
		}
	}, &actor, &encoded)
	return original, err
}
