package registry

import (
	"maps"
	"slices"
	"strings"

	"github.com/weir/weir/internal/form/field"
)

// Read validates typed answers by every rule of the form, and fills in values and faults.
// All three follow Fields. An answer that already has a fault keeps it.
func (f *Form) Read(typed, values []string, faults []*field.Fault) {
	hasFault := func(i int) bool { return faults[i] != nil }
	for i := range f.Fields {
		question := &f.Fields[i]
		if faults[i] != nil {
			continue
		}
		if question.DependsOnAny(hasFault) {
			values[i], _ = question.Read(typed[i]) // it cannot be judged until the earlier answer is right
			continue
		}
		values[i], faults[i] = question.ReadAmong(values, typed[i])
	}
	for _, i := range f.repeated(values) {
		faults[i] = &field.Fault{Cause: field.SameAsAnother}
	}
}

// Faults are why answers were refused, by the names of their fields.
type Faults map[string]*field.Fault

func (f Faults) Error() string {
	var each []string
	for _, name := range slices.Sorted(maps.Keys(f)) {
		each = append(each, name+": "+f[name].Error())
	}
	return strings.Join(each, "; ")
}

// Amend returns stored values with typed changes, which are by field name, or refuses with Faults. An answer that
// is no longer asked for is dropped. One that the changes do not touch stays, even if today's rules would refuse it.
func (f *Form) Amend(stored []string, changes map[string]string) ([]string, error) {
	faults := Faults{}
	for name := range changes {
		if f.Index(name) < 0 {
			faults[name] = &field.Fault{Cause: field.Unknown}
		}
	}
	values := slices.Clone(stored)
	hasChanged := func(i int) bool { return !f.same(i, values, stored) }
	hasFault := func(i int) bool { return faults[f.Fields[i].Name] != nil }
	for i := range f.Fields {
		question := &f.Fields[i]
		typed, isNamed := changes[question.Name]
		isNew := isNamed && question.ReadLoosely(typed) != question.ReadLoosely(question.Typed(stored[i]))
		if question.DependsOnAny(hasFault) || (!isNew && !question.DependsOnAny(hasChanged)) {
			continue
		}
		if !isNew {
			typed = question.Typed(stored[i])
		}
		if !isNew && !question.IsAsked(values) {
			typed = ""
		}
		var fault *field.Fault
		values[i], fault = question.ReadAmong(values, typed)
		if fault != nil {
			faults[question.Name] = fault
		}
	}
	for _, i := range f.repeated(values) {
		if hasChanged(i) {
			faults[f.Fields[i].Name] = &field.Fault{Cause: field.SameAsAnother}
		}
	}
	if len(faults) > 0 {
		return nil, faults
	}
	return values, nil
}

// repeated returns the fields whose answer another field of a unique set has too.
func (f *Form) repeated(values []string) (fields []int) {
	for _, set := range f.AlsoUnique {
		for _, i := range set {
			repeats := func(j int) bool { return j != i && f.Fields[i].Key(values[i]) == f.Fields[j].Key(values[j]) }
			if values[i] != "" && slices.ContainsFunc(set, repeats) {
				fields = append(fields, i)
			}
		}
	}
	return fields
}
