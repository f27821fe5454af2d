package admin

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
)

// readBody decodes a JSON object. Its errors name the field at fault, in words that suit a form as well as a program.
func readBody[In any](r *http.Request) (In, error) {
	var in In
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return in, Mistake("the body cannot be read: %w", err)
	}
	if len(bytes.TrimSpace(body)) == 0 {
		return in, nil
	}
	err = decodeStrictly(body, &in)
	if err == nil {
		return in, nil
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(body, &fields) != nil {
		return in, Mistake(`the body must be one JSON object, like {"name": "value"}`)
	}
	// The decoder does not say whose value a type's own parser refused, so each field is tried alone.
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		alone, _ := json.Marshal(map[string]json.RawMessage{name: fields[name]})
		if fault := decodeStrictly(alone, new(In)); fault != nil {
			return in, fieldMistake(name, fault)
		}
	}
	return in, Mistake("%w", err)
}

func decodeStrictly[In any](text []byte, in *In) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(in)
}

func fieldMistake(name string, fault error) error {
	var wrongType *json.UnmarshalTypeError
	if !errors.As(fault, &wrongType) {
		return Mistake("%s: %s", name, strings.TrimPrefix(fault.Error(), "json: "))
	}
	if strings.HasPrefix(wrongType.Field, name+".") {
		name = wrongType.Field
	}
	return Mistake("%s must be %s", name, describeType(wrongType.Type))
}

func describeType(t reflect.Type) string {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	_, readsText := reflect.PointerTo(t).MethodByName("UnmarshalText")
	zero := reflect.Zero(t)
	switch {
	case readsText || t.Kind() == reflect.String:
		return "text, in quotes"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case zero.CanInt():
		return "a whole number"
	case zero.CanUint():
		return "a whole number, 0 or more"
	case zero.CanFloat():
		return "a number"
	case t.Kind() == reflect.Slice:
		return "a list"
	default:
		return "an object"
	}
}
