package registry

import "slices"

// longValue is the length from which an answer is too rare to guess, even with a typo forgiven.
const longValue = 9

// OwnersProof returns the fields that, with its reference, open a row's answers. A reference
// may be published, so if a stranger could guess the proof, these are all that everyone must answer.
//
// A draw publishes every reference, and one person's proof could be tried against each of them. So there
// the unique answer is asked for too: the list then helps nobody who could not find the reference without it.
func (f *Form) OwnersProof() []int {
	isHard := slices.ContainsFunc(f.Proof, f.isHardToGuess)
	isEnough := !f.ByDraw || slices.Contains(f.Proof, f.Unique)
	switch {
	case isHard && isEnough:
		return f.Proof
	case isHard && f.Unique != NoUnique:
		return append([]int{f.Unique}, f.Proof...)
	}
	var required []int
	for i := range f.Fields {
		if !f.Fields[i].Optional && f.Fields[i].When == nil {
			required = append(required, i)
		}
	}
	return required
}

// IsOwners reports whether values, which hold only some answers, repeat a record's OwnersProof. Where that
// adds a long unique answer to the proof, a typo in it is forgiven, or it could never be mended.
func (f *Form) IsOwners(values []string, record Record) bool {
	strict := *f
	strict.Proof = f.OwnersProof()
	stored := f.Values(record.Answers)
	forgivesTypo := f.Unique != NoUnique && !slices.Contains(f.Proof, f.Unique) && len(stored[f.Unique]) >= longValue
	if forgivesTypo && f.isTypoOf(stored[f.Unique], values[f.Unique]) {
		values = slices.Clone(values)
		values[f.Unique] = stored[f.Unique]
	}
	return strict.finds(values, stored)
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
