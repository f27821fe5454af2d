// Package entry reads the body of a submission, as JSON or as a browser's form, and validates its answers.
package entry

import (
	"bytes"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/form/registry"
)

// CodeField carries the one-time code beside the answers.
const CodeField = "sms_code"

// AccessField carries what lets a person at their own answers. No field's name starts so.
const AccessField = "_access"

const (
	// baseBodyBytes has room for a solution and for every short field.
	baseBodyBytes = 16 << 10
	// bytesPerCharacter is the most that one takes, percent-encoded or escaped.
	bytesPerCharacter = 12
	maxUnknownFields  = 5
	maxEchoedName     = 40
)

var (
	// ErrMediaType means that the body is in neither format.
	ErrMediaType = errors.New("send the fields as application/json or application/x-www-form-urlencoded")
	errNotJSON   = errors.New("the body is not a valid JSON object")
	errNotQuery  = errors.New("the body is not valid application/x-www-form-urlencoded")
)

// An Entry is a submission as it was sent. Typed, Values and Faults follow the form's fields.
type Entry struct {
	Typed  []string
	Values []string // canonical
	Faults []*field.Fault

	Unknown  []string // names that are no field's
	Solution string
	Code     string
	Access   string

	sent []bool // follows the fields too
}

func newEntry(fields int) *Entry {
	both := make([]string, 2*fields)
	return &Entry{
		Typed: both[:fields:fields], Values: both[fields:], Faults: make([]*field.Fault, fields), sent: make([]bool, fields),
	}
}

// Of returns stored values as if they had just been typed.
func Of(f *registry.Form, values []string) *Entry {
	e := newEntry(len(values))
	copy(e.Values, values)
	for i, value := range values {
		e.Typed[i] = f.Fields[i].Typed(value)
	}
	return e
}

// MaxBodyBytes returns the size of the longest body that valid answers can make.
func MaxBodyBytes(fields []field.Field) int64 {
	total := baseBodyBytes
	for i := range fields {
		total += fields[i].MostCharacters() * bytesPerCharacter
	}
	return int64(total)
}

// Decode reads and validates a body. JSON is known by its brace, because
// `curl -d` labels it as a form.
func Decode(f *registry.Form, contentType string, body []byte) (*Entry, error) {
	e := newEntry(len(f.Fields))
	text := string(bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff"))))
	var err error
	contentType = strings.ToLower(contentType)
	switch {
	case strings.HasPrefix(text, "{") || strings.HasPrefix(contentType, "application/json"):
		err = e.decodeJSON(f, text)
	case strings.HasPrefix(contentType, "application/x-www-form-urlencoded"):
		err = e.decodeQuery(f, text)
	default:
		err = ErrMediaType
	}
	if err != nil {
		return nil, err
	}
	f.Read(e.Typed, e.Values, e.Faults)
	return e, nil
}

func (e *Entry) decodeJSON(f *registry.Form, text string) error {
	if !strings.HasPrefix(text, "{") || !gjson.Valid(text) {
		return errNotJSON
	}
	gjson.Parse(text).ForEach(func(name, value gjson.Result) bool {
		i := f.Index(name.Str)
		switch {
		case i >= 0 && value.Type == gjson.JSON:
			e.Faults[i] = &field.Fault{Cause: field.NotText}
		case i >= 0 && value.Type == gjson.Number && f.Fields[i].Type != field.Text:
			// The literal, as a float would lose the end of a long ID.
			e.set(i, name.Str, field.Decimal(value.Raw))
		case value.Type == gjson.Number:
			e.set(i, name.Str, value.Raw)
		default:
			e.set(i, name.Str, value.String())
		}
		return true
	})
	return nil
}

func (e *Entry) decodeQuery(f *registry.Form, text string) error {
	query, err := url.ParseQuery(text)
	if err != nil {
		return errNotQuery
	}
	for name, answers := range query {
		for _, typed := range answers {
			e.set(f.Index(name), name, typed)
		}
	}
	return nil
}

func (e *Entry) set(i int, name, typed string) {
	switch {
	case name == challenge.Field:
		e.Solution = typed
	case name == CodeField && i < 0:
		e.Code = typed
	case name == AccessField:
		e.Access = typed
	case i < 0:
		// Ignoring it would silently lose an optional answer whose name is misspelt.
		if len(e.Unknown) < maxUnknownFields {
			e.Unknown = append(e.Unknown, name[:min(len(name), maxEchoedName)])
		}
	case e.Typed[i] == "":
		e.Typed[i] = typed
		e.sent[i] = true
	case e.Typed[i] != typed:
		e.Faults[i] = &field.Fault{Cause: field.Repeated}
	}
}

// IsValid reports whether every answer is valid, and belongs to the form.
func (e *Entry) IsValid() bool {
	for _, fault := range e.Faults {
		if fault != nil {
			return false
		}
	}
	return len(e.Unknown) == 0
}

func isGarbled(fault *field.Fault) bool {
	return fault != nil && (fault.Cause == field.NotText || fault.Cause == field.Repeated)
}

// IsGarbled reports whether some answer was not sent as one text, so that Typed does not hold it.
func (e *Entry) IsGarbled() bool { return slices.ContainsFunc(e.Faults, isGarbled) }

// Garbled returns the faults of those answers.
func (e *Entry) Garbled(f *registry.Form) registry.Faults {
	faults := registry.Faults{}
	for i, fault := range e.Faults {
		if isGarbled(fault) {
			faults[f.Fields[i].Name] = fault
		}
	}
	return faults
}

// Changes returns what was typed, by name. With isWhole, a field that was not sent is blank, and else it is left out.
func (e *Entry) Changes(f *registry.Form, isWhole bool) map[string]string {
	changes := map[string]string{}
	for i, typed := range e.Typed {
		if isWhole || e.sent[i] {
			changes[f.Fields[i].Name] = typed
		}
	}
	for _, name := range e.Unknown {
		changes[name] = ""
	}
	return changes
}
