package config

import (
	"slices"
	"time"

	"github.com/weir/weir/internal/form/field"
)

const maxAge = 150

// When asks a field only of those who gave certain answers to an earlier one.
type When struct {
	Source
	// An earlier choice or checkbox.
	Field string `yaml:"field"`
	// The answers for which the field is asked: options, or `true` or `false` for a checkbox.
	In []string `yaml:"in"`
}

// Age bounds a date of birth.
type Age struct {
	Source
	// The least age in whole years. Default: `0`.
	Min int `yaml:"min"`
	// The greatest age in whole years. Default: none.
	Max int `yaml:"max"`
	// The day on which the age is counted, like 2027-07-05.
	On string `yaml:"on"`
}

// A FieldSet is one field's name, or a list of them.
type FieldSet []string

// UnmarshalText reads one name.
func (s *FieldSet) UnmarshalText(text []byte) error {
	*s = FieldSet{string(text)}
	return nil
}

func (f *FormField) readAge(settings *field.Field) error {
	age := f.Age
	if age == nil {
		return nil
	}
	day, _ := (&field.Field{Type: field.Date}).Read(age.On)
	on, err := time.Parse(time.DateOnly, day)
	switch {
	case err != nil:
		return age.Errorf("on", "give the day on which the age is counted, like 2027-07-05")
	case !age.Has("min") && !age.Has("max"):
		return age.Errorf("", "age needs min, max or both")
	case age.Min < 0 || age.Min > maxAge:
		return age.Errorf("min", "it must be from 0 to %d years", maxAge)
	case age.Has("max") && (age.Max < max(age.Min, 1) || age.Max > maxAge):
		return age.Errorf("max", "it must be from %d to %d years", max(age.Min, 1), maxAge)
	}
	settings.Age = &field.Age{On: on, Min: age.Min, Max: age.Max}
	if earliest, latest := settings.Range(); earliest > latest {
		return f.Errorf("age", "no date between min and max gives this age")
	}
	return nil
}

// checkRules checks the names in the rules of the field at an index. Their values are checked with the options.
func (f *Form) checkRules(i int) error {
	question := &f.Fields[i]
	checkEarlier := func(at Source, setting, name string, types ...field.Type) error {
		if err := f.checkKnown(at, setting, name); err != nil {
			return err
		}
		if f.Index(name) >= i {
			return at.Errorf(setting, "the field %q must come before %q", name, question.Name)
		}
		if !slices.Contains(types, f.Fields[f.Index(name)].Type) {
			return at.Errorf(setting, "the field %q must be of type %v", name, types)
		}
		return nil
	}
	if question.Has("depends_on") {
		if err := checkEarlier(question.Source, "depends_on", question.DependsOn, field.Choice); err != nil {
			return err
		}
	}
	when := question.When
	if when == nil {
		return nil
	}
	if len(when.In) == 0 {
		return when.Errorf("in", "list the answers for which it is asked, as in when: {field: status, in: [married]}")
	}
	return checkEarlier(when.Source, "field", when.Field, field.Choice, field.Checkbox)
}

// readCondition returns the field's When, given the fields before it.
func (f *Form) readCondition(when *When, earlier []field.Field) (*field.Condition, error) {
	condition := &field.Condition{Field: f.Index(when.Field)}
	for _, typed := range when.In {
		value, _ := earlier[condition.Field].Read(typed)
		if value == "" {
			return nil, when.Errorf("in", "%q is not an answer that %s can have", typed, when.Field)
		}
		condition.In = append(condition.In, value)
	}
	return condition, nil
}

func (f *Form) checkAlsoUnique() error {
	var seen []string
	for _, set := range f.AlsoUnique {
		if len(set) == 0 || slices.Equal(set, FieldSet{f.Unique}) {
			return f.Errorf("also_unique", "each item is a further field, or a list of fields that share their values")
		}
		for _, name := range set {
			if err := f.checkKnown(f.Source, "also_unique", name); err != nil {
				return err
			}
			kind := f.Fields[f.Index(name)].Type
			switch {
			case slices.Contains(seen, name):
				return f.Errorf("also_unique", "the field %q is listed twice", name)
			case kind == field.Checkbox:
				return f.Errorf("also_unique", "the checkbox %q has only two answers", name)
			case kind != f.Fields[f.Index(set[0])].Type:
				return f.Errorf("also_unique", "%q and %q are of different types, so their values differ", set[0], name)
			}
			seen = append(seen, name)
		}
	}
	return nil
}

func (f *Form) indexes(names []string) (indexes []int) {
	for _, name := range names {
		indexes = append(indexes, f.Index(name))
	}
	return indexes
}
