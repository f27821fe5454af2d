package registry

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/form/field"
)

// NoUnique is the Unique of a form that one person may send more than once.
const NoUnique = -1

// maxSubject keeps index entries small; a longer answer is indexed by its digest.
const maxSubject = 64

// These are "true" among a row's answers. No field's name starts so.
const (
	// VerifiedKey marks a row whose phone was proved.
	VerifiedKey = "_verified"
	// WaivedKey marks one that an operator let in without.
	WaivedKey = "_waived"
)

// A Form says what is stored, and when two submissions are one person's.
type Form struct {
	Name   string
	Fields []field.Field
	Unique int   // an index into Fields, or NoUnique
	Proof  []int // indexes into Fields
	// AlsoUnique are sets of indexes into Fields. A value may be given once in all the fields of a set.
	AlsoUnique [][]int
	// Contact names the phone field that codes and notices go to. Empty means the first.
	Contact string
	// ByDraw means that the list can be closed for a draw.
	ByDraw bool
	// PublishesUpdates means that some step is told of each change to a registration.
	PublishesUpdates bool
	// HasSteps and Verifies mean that rows can have a reason, and a VerifiedKey.
	HasSteps, Verifies bool
}

func (f *Form) uniqueBy() string {
	if f.Unique == NoUnique {
		return "no field"
	}
	return fmt.Sprintf("%s (%s)", f.Fields[f.Unique].Name, f.Fields[f.Unique].Type)
}

// Subject returns what a form holds one registration of.
func (f *Form) Subject(values []string) string {
	if f.Unique == NoUnique {
		return f.proofDigest(values)
	}
	return f.subjectOf(values[f.Unique])
}

func (f *Form) subjectOf(value string) string {
	key := f.Fields[f.Unique].Key(value)
	if len(key) > maxSubject {
		return digest([]byte(key))
	}
	return key
}

// proofDigest leaves blanks out, so that a row's digest outlasts a field that is added to the proof.
func (f *Form) proofDigest(values []string) string {
	text := make([]byte, 0, 256)
	for _, i := range f.Proof {
		if values[i] == "" {
			continue
		}
		text = append(append(text, f.Fields[i].Name...), 0)
		text = append(append(text, f.Fields[i].Key(values[i])...), 0)
	}
	return digest(text)
}

// unconfirmedKey tells a subject's unconfirmed rows apart by every answer, so that
// whoever sends one first cannot choose the answers that its owner will confirm.
func (f *Form) unconfirmedKey(values []string) string {
	var answers []string
	for i, value := range values {
		if value != "" {
			answers = append(answers, f.Fields[i].Name+"\x00"+f.Fields[i].Key(value))
		}
	}
	slices.Sort(answers)
	return "?" + digest([]byte(strings.Join(answers, "\x00")))
}

func digest(text []byte) string {
	sum := sha256.Sum256(text)
	return base64.RawURLEncoding.EncodeToString(sum[:16])
}

// proves reports whether values repeat the proof of a stored row. A field that
// the row never answered is left out, but the unique answer alone never proves.
func (f *Form) proves(values, stored []string) bool {
	proven := false
	for _, i := range f.Proof {
		if stored[i] == "" {
			continue
		}
		if !f.same(i, values, stored) {
			return false
		}
		proven = proven || i != f.Unique || len(f.Proof) == 1
	}
	return proven || f.sameAnswers(values, stored)
}

func (f *Form) sameAnswers(values, stored []string) bool {
	for i := range f.Fields {
		if !f.same(i, values, stored) {
			return false
		}
	}
	return true
}

func (f *Form) same(i int, a, b []string) bool {
	question := &f.Fields[i]
	return a[i] == b[i] || question.Key(a[i]) == question.Key(b[i]) || (question.IsBlank(a[i]) && question.IsBlank(b[i]))
}

// encode returns the stored form of answers: a JSON object of strings, by field
// name, so that fields can come, go and move.
func (f *Form) encode(values []string, verified bool) string {
	text := append(make([]byte, 0, 512), '{')
	if verified {
		text = append(text, `"`+VerifiedKey+`":"true"`...)
	}
	for i, value := range values {
		if value == "" {
			continue
		}
		if len(text) > 1 {
			text = append(text, ',')
		}
		text = append(gjson.AppendJSONString(text, f.Fields[i].Name), ':')
		text = gjson.AppendJSONString(text, value)
	}
	return string(append(text, '}'))
}

// Values returns stored answers in the order of Fields, empty where there is none.
func (f *Form) Values(answers string) []string {
	values := make([]string, len(f.Fields))
	gjson.Parse(answers).ForEach(func(name, value gjson.Result) bool {
		if i := f.Index(name.Str); i >= 0 {
			values[i] = value.Str
		}
		return true
	})
	return values
}

// Index returns the place in Fields of the field with this name, or -1.
func (f *Form) Index(name string) int {
	for i := range f.Fields {
		if f.Fields[i].Name == name {
			return i
		}
	}
	return -1
}
