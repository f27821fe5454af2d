package field

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Condition holds if an earlier field has one of some answers.
type Condition struct {
	Field int      // an index into the form's fields
	In    []string // canonical
}

// An Age bounds a date of birth by the whole years that have passed on a day.
type Age struct {
	On       time.Time
	Min, Max int // Max is zero for no bound
}

// IsAsked reports whether the field is asked of someone with these canonical answers.
func (f *Field) IsAsked(values []string) bool {
	return f.When == nil || slices.Contains(f.When.In, values[f.When.Field])
}

// ReadAmong is Read with the rules that depend on earlier fields, whose canonical answers are in values.
func (f *Field) ReadAmong(values []string, typed string) (string, *Fault) {
	if !f.IsAsked(values) {
		// Dropping it would silently lose an answer, when the slip may be in the earlier one.
		if f.ReadLoosely(typed) != "" {
			return "", &Fault{Cause: NotAsked}
		}
		return "", nil
	}
	value, fault := f.Read(typed)
	if f.DependsOn == nil {
		return value, fault
	}
	parent := values[*f.DependsOn]
	if fault != nil && fault.Cause == NotOption {
		return f.Options.Under(parent).read(tidy(typed)) // a label that several share may be alone here
	}
	if value != "" && f.Options.ParentOf(value) != parent {
		return "", &Fault{Cause: WrongParent}
	}
	if tidy(typed) == "" && len(f.Options.Under(parent).List) == 0 {
		return "", nil // there is nothing to choose from
	}
	return value, fault
}

// DependsOnAny reports whether the field's rules read an answer for which matches is true.
func (f *Field) DependsOnAny(matches func(i int) bool) bool {
	return (f.When != nil && matches(f.When.Field)) || (f.DependsOn != nil && matches(*f.DependsOn))
}

// longestOldAnswer stands in for a field's max_length, which may have been greater when a row was stored.
const longestOldAnswer = 10_000

// ReadLoosely reads an answer without the bounds and options that the field has today, as a stored one may
// break them. What cannot be read at all is returned as it was typed, and an unticked box as no answer.
func (f *Field) ReadLoosely(typed string) string {
	if typed == "" {
		return ""
	}
	loose := Field{Type: f.Type, Optional: true, MaxLength: longestOldAnswer, Region: f.Region, Options: f.Options}
	value, fault := loose.Read(typed)
	if fault != nil {
		return tidy(strings.ToValidUTF8(typed, "?"))
	}
	if f.IsBlank(value) {
		return ""
	}
	return value
}

// IsBlank reports whether a canonical value says nothing.
func (f *Field) IsBlank(value string) bool {
	return value == "" || (f.Type == Checkbox && value == "false")
}

// Typed returns a text that Read takes for a canonical value.
func (f *Field) Typed(value string) string {
	if f.Type == Number && ambiguousNumber.MatchString(strings.TrimPrefix(value, "-")) {
		return value + "0"
	}
	return value
}

// Range returns the least and the greatest value that a Number or Date field takes. Either is empty for no bound.
func (f *Field) Range() (earliest, latest string) {
	if f.Age == nil {
		return f.Min, f.Max
	}
	latest = f.Age.lastBirthOf(f.Age.Min).Format(time.DateOnly)
	if f.Max != "" {
		latest = min(latest, f.Max)
	}
	if f.Age.Max == 0 {
		return f.Min, latest
	}
	return max(f.Min, f.Age.lastBirthOf(f.Age.Max+1).AddDate(0, 0, 1).Format(time.DateOnly)), latest
}

// lastBirthOf returns the last day on which someone who has reached an age can have been born.
func (a *Age) lastBirthOf(years int) time.Time {
	born := a.On.AddDate(-years, 0, 0)
	if born.Day() != a.On.Day() { // that year had no 29 February
		return born.AddDate(0, 0, -1)
	}
	return born
}

func (a *Age) check(born time.Time) *Fault {
	switch {
	case born.After(a.lastBirthOf(a.Min)):
		return &Fault{Cause: TooYoung, Bound: strconv.Itoa(a.Min), On: a.On.Format(time.DateOnly)}
	case a.Max > 0 && !born.After(a.lastBirthOf(a.Max+1)):
		return &Fault{Cause: TooOld, Bound: strconv.Itoa(a.Max), On: a.On.Format(time.DateOnly)}
	}
	return nil
}
