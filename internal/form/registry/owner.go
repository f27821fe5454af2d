package registry

import "slices"

// OwnersProof returns the fields that, with its reference, open a row's answers. A reference
// may be published, so if a stranger could guess the proof, these are all that everyone must answer.
func (f *Form) OwnersProof() []int {
	if slices.ContainsFunc(f.Proof, f.isHardToGuess) {
		return f.Proof
	}
	var required []int
	for i := range f.Fields {
		if !f.Fields[i].Optional && f.Fields[i].When == nil {
			required = append(required, i)
		}
	}
	return required
}

// IsOwners reports whether values, which hold only some answers, repeat a record's OwnersProof.
func (f *Form) IsOwners(values []string, record Record) bool {
	strict := *f
	strict.Proof = f.OwnersProof()
	return strict.finds(values, f.Values(record.Answers))
}

// CanProve reports whether values hold enough that repeating them all shows who sent them before.
func (f *Form) CanProve(values []string) bool {
	isBlank := func(i int) bool { return values[i] == "" }
	if f.Unique != NoUnique && isBlank(f.Unique) {
		return false
	}
	for i := range values {
		if !isBlank(i) && f.isHardToGuess(i) {
			return true
		}
	}
	return !slices.ContainsFunc(f.Proof, isBlank)
}
