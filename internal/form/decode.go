package form

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/form/field"
)

const (
	// baseBodyBytes has room for a solution and for every short field.
	baseBodyBytes = 16 << 10
	// bytesPerCharacter is the most that one takes, percent-encoded or escaped.
	bytesPerCharacter = 12
	maxUnknownFields  = 5
	maxEchoedName     = 40
)

var (
	errTooLarge  = errors.New("the body is too large")
	errMediaType = errors.New("send the fields as application/json or application/x-www-form-urlencoded")
	errNotJSON   = errors.New("the body is not a valid JSON object")
	errNotQuery  = errors.New("the body is not valid application/x-www-form-urlencoded")
)

// An entry is a submission as it was sent. Its slices follow the form's fields.
type entry struct {
	typed    []string
	values   []string
	faults   []*field.Fault
	unknown  []string
	solution string
	code     string
}

func maxBodyBytes(fields []field.Field) int64 {
	total := baseBodyBytes
	for i := range fields {
		total += fields[i].MostCharacters() * bytesPerCharacter
	}
	return int64(total)
}

func (f *Form) readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	switch {
	case r.ContentLength > f.maxBody:
		return nil, errTooLarge
	case r.ContentLength >= 0:
		body := make([]byte, r.ContentLength)
		_, err := io.ReadFull(r.Body, body)
		return body, err
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, f.maxBody))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, errTooLarge
	}
	return body, err
}

// decode reads and validates a body. JSON is known by its brace, because
// `curl -d` labels it as a form.
func (f *Form) decode(contentType string, body []byte) (*entry, error) {
	count := len(f.Fields)
	both := make([]string, 2*count)
	e := &entry{typed: both[:count:count], values: both[count:], faults: make([]*field.Fault, count)}
	text := string(bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff"))))
	var err error
	switch contentType = strings.ToLower(contentType); {
	case strings.HasPrefix(text, "{") || strings.HasPrefix(contentType, "application/json"):
		err = f.decodeJSON(e, text)
	case strings.HasPrefix(contentType, "application/x-www-form-urlencoded"):
		err = f.decodeQuery(e, text)
	default:
		err = errMediaType
	}
	if err != nil {
		return nil, err
	}
	for i := range f.Fields {
		if e.faults[i] == nil {
			e.values[i], e.faults[i] = f.Fields[i].Read(e.typed[i])
		}
	}
	return e, nil
}

func (f *Form) decodeJSON(e *entry, text string) error {
	if !strings.HasPrefix(text, "{") || !gjson.Valid(text) {
		return errNotJSON
	}
	gjson.Parse(text).ForEach(func(name, value gjson.Result) bool {
		i := f.Index(name.Str)
		switch {
		case i >= 0 && value.Type == gjson.JSON:
			e.faults[i] = &field.Fault{Cause: field.NotText}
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

func (f *Form) decodeQuery(e *entry, text string) error {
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

func (e *entry) set(i int, name, typed string) {
	switch {
	case name == challenge.Field:
		e.solution = typed
	case name == codeField && i < 0:
		e.code = typed
	case i < 0:
		// Ignoring it would silently lose an optional answer whose name is misspelt.
		if len(e.unknown) < maxUnknownFields {
			e.unknown = append(e.unknown, name[:min(len(name), maxEchoedName)])
		}
	case e.typed[i] == "":
		e.typed[i] = typed
	case e.typed[i] != typed:
		e.faults[i] = &field.Fault{Cause: field.Repeated}
	}
}

func (e *entry) valid() bool {
	for _, fault := range e.faults {
		if fault != nil {
			return false
		}
	}
	return len(e.unknown) == 0
}
