// Package field turns what people type into one canonical value per answer, so
// that two spellings of an answer are compared, limited and stored as one.
package field

import (
	"cmp"
	"fmt"
	"net/mail"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/weir/weir/internal/web/language"
)

// A Type says how an answer is read.
type Type string

// The types of field.
const (
	Text     Type = "text"
	Digits   Type = "digits"
	Phone    Type = "phone"
	Email    Type = "email"
	Number   Type = "number"
	Date     Type = "date"
	Choice   Type = "choice"
	Checkbox Type = "checkbox"
)

// Types lists every Type.
var Types = []Type{Text, Digits, Phone, Email, Number, Date, Choice, Checkbox}

const (
	defaultMaxLength = 200
	maxEmailLength   = 254
)

// A Field is one question of a form.
type Field struct {
	Name     string
	Type     Type
	Optional bool
	Label    language.Text // empty for one made from Name
	Hint     language.Text

	Length    int      // Digits: exactly this many; zero for any number
	MaxLength int      // Text, Digits: the most characters; zero for 200
	Region    string   // Phone: the country of numbers typed without a calling code
	Min, Max  string   // Number, Date: canonical bounds; empty for none
	Options   *Options // Choice
	Age       *Age     // Date; nil for any

	When      *Condition // nil if it is always asked
	DependsOn *int       // Choice: the index of the earlier choice whose answer selects the options
}

// A Cause names why an answer was refused. API callers see these names.
type Cause string

// The causes.
const (
	Required        Cause = "required"
	TooLong         Cause = "too_long"
	WrongLength     Cause = "wrong_length"
	NotText         Cause = "not_text"
	NotDigits       Cause = "not_digits"
	NotPhone        Cause = "not_phone"
	NotEmail        Cause = "not_email"
	NotNumber       Cause = "not_number"
	AmbiguousNumber Cause = "ambiguous_number"
	NotDate         Cause = "not_date"
	AmbiguousDate   Cause = "ambiguous_date"
	BelowMin        Cause = "below_min"
	AboveMax        Cause = "above_max"
	NotOption       Cause = "not_option"
	NotYesOrNo      Cause = "not_yes_or_no"
	MustTick        Cause = "must_tick"
	TooYoung        Cause = "too_young"
	TooOld          Cause = "too_old"
	NotAsked        Cause = "not_asked"
	WrongParent     Cause = "wrong_parent"
	SameAsAnother   Cause = "same_as_another"
	MoreThanTypo    Cause = "more_than_typo"
	Repeated        Cause = "repeated"
	Unknown         Cause = "unknown_field"
)

// A Fault is why an answer was refused. It never holds the answer.
type Fault struct {
	Cause Cause
	Bound string // the length or bound that was missed, if any
	On    string // the day on which an age is counted
}

func (f *Fault) Error() string {
	return strings.TrimSpace(fmt.Sprint(strings.ReplaceAll(string(f.Cause), "_", " "), " ", f.Bound))
}

// Read returns the canonical value of what was typed. It is empty for an
// optional field left blank.
func (f *Field) Read(typed string) (string, *Fault) {
	if !utf8.ValidString(typed) {
		return "", &Fault{Cause: NotText}
	}
	text := tidy(typed)
	if f.Type == Checkbox {
		return f.readCheckbox(text)
	}
	if strings.Trim(text, joiners+" ") == "" {
		if f.Optional {
			return "", nil
		}
		return "", &Fault{Cause: Required}
	}
	switch f.Type {
	case Digits:
		return f.readDigits(text)
	case Phone:
		return readPhone(text, f.Region)
	case Email:
		return readEmail(text)
	case Number:
		return f.readNumber(text)
	case Date:
		return f.readDate(text)
	case Choice:
		return f.Options.read(text)
	default:
		return f.withinLength(text)
	}
}

// Key returns the form in which canonical values are compared: text that
// differs only in case or letter shapes is the same answer.
func (f *Field) Key(value string) string {
	if f.Type == Text {
		return fold(value)
	}
	return value
}

// MostCharacters returns the longest answer that a Text or Digits field takes.
func (f *Field) MostCharacters() int { return cmp.Or(f.Length, f.MaxLength, defaultMaxLength) }

func (f *Field) withinLength(text string) (string, *Fault) {
	if most := f.MostCharacters(); utf8.RuneCountInString(text) > most {
		return "", &Fault{Cause: TooLong, Bound: strconv.Itoa(most)}
	}
	return text, nil
}

func (f *Field) readDigits(text string) (string, *Fault) {
	if !allDigits(text) {
		text = without(text, " ./")
		if !allDigits(text) {
			return "", &Fault{Cause: NotDigits}
		}
	}
	if f.Length > 0 && len(text) != f.Length {
		return "", &Fault{Cause: WrongLength, Bound: strconv.Itoa(f.Length)}
	}
	return f.withinLength(text)
}

func readEmail(text string) (string, *Fault) {
	text = strings.ToLower(norm.NFKC.String(withoutJoiners(text)))
	address, err := mail.ParseAddress(text)
	if err != nil || address.Address != text || len(text) > maxEmailLength {
		return "", &Fault{Cause: NotEmail}
	}
	domain := text[strings.LastIndexByte(text, '@')+1:]
	if !strings.Contains(domain, ".") || domain[0] == '[' {
		return "", &Fault{Cause: NotEmail}
	}
	return text, nil
}

func (f *Field) readCheckbox(text string) (string, *Fault) {
	switch fold(text) {
	case "true", "on", "1", "yes", "oui", "نعم":
		return "true", nil
	case "", "false", "off", "0", "no", "non", "لا":
		if f.Optional {
			return "false", nil
		}
		return "", &Fault{Cause: MustTick}
	}
	return "", &Fault{Cause: NotYesOrNo}
}
