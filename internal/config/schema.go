package config

import (
	"encoding"
	"encoding/json"
	"reflect"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/httplimit"
)

type schema struct {
	Dialect    string             `json:"$schema,omitempty"`
	Title      string             `json:"title,omitempty"`
	Ref        string             `json:"$ref,omitempty"`
	Type       []string           `json:"type,omitempty"`
	Pattern    string             `json:"pattern,omitempty"`
	Enum       []string           `json:"enum,omitempty"`
	Examples   []string           `json:"examples,omitempty"`
	AnyOf      []*schema          `json:"anyOf,omitempty"`
	Items      *schema            `json:"items,omitempty"`
	Properties map[string]*schema `json:"properties,omitempty"`
	Others     json.RawMessage    `json:"additionalProperties,omitempty"`
	Defs       map[string]*schema `json:"$defs,omitempty"`
}

var (
	choices = map[reflect.Type][]string{
		reflect.TypeFor[weir.Algorithm]():   {"token-bucket", "leaky-bucket", "fixed-window", "sliding-window", "sliding-log"},
		reflect.TypeFor[weir.FailureMode](): {"local", "open", "closed"},
		reflect.TypeFor[httplimit.Style]():  {"legacy", "draft-6", "draft-7", "draft-8", "draft-12"},
		reflect.TypeFor[Front]():            {"nginx", "traefik", "caddy"},
		reflect.TypeFor[Unit]():             {"request", "message", "byte"},
	}
	examples = map[reflect.Type][]string{
		reflect.TypeFor[weir.Rate]():     {"100/1m"},
		reflect.TypeFor[Rates]():         {"100/1m"},
		reflect.TypeFor[time.Duration](): {"30s"},
		reflect.TypeFor[time.Time]():     {"2027-07-05T21:00:00+01:00"},
		reflect.TypeFor[Bytes]():         {"1MiB"},
		reflect.TypeFor[Key]():           {"ip", "global", "api-key", "header:NAME", "cookie:NAME", "query:NAME", "field:NAME", "jwt:CLAIM"},
		reflect.TypeFor[Outcome]():       {"all", "failures", "successes", "4xx"},
	}
)

// Schema returns a JSON Schema of weir.yaml, for editors. It is made from the types
// that the decoder reads, and knows their shapes but not the checks between fields.
func Schema() []byte {
	defs := map[string]*schema{"variable": {Type: []string{"string"}, Pattern: `\$\{`}}
	root := describeFields(reflect.TypeFor[File](), defs)
	root.Dialect, root.Title, root.Defs = "https://json-schema.org/draft/2020-12/schema", "weir.yaml", defs
	text, _ := json.MarshalIndent(root, "", " ") // strings and lists always encode
	return append(text, '\n')
}

func describeFields(t reflect.Type, defs map[string]*schema) *schema {
	object := &schema{Type: []string{"object"}, Properties: map[string]*schema{}, Others: json.RawMessage("false")}
	for name, index := range fieldsOf(t) {
		object.Properties[name] = describeType(t.FieldByIndex(index).Type, defs)
	}
	return object
}

func describeType(t reflect.Type, defs map[string]*schema) *schema {
	if t.Kind() == reflect.Pointer && t != zoneType {
		t = t.Elem()
	}
	variable := &schema{Ref: "#/$defs/variable"}
	readsText := reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) || t == zoneType || t == reflect.TypeFor[time.Duration]()
	var forms []*schema
	switch zero := reflect.Zero(t); {
	case choices[t] != nil:
		forms = []*schema{{Enum: choices[t]}, variable}
	case readsText || t.Kind() == reflect.String:
		forms = []*schema{{Type: []string{"string", "number", "boolean"}, Examples: examples[t]}}
	case t.Kind() == reflect.Bool:
		forms = []*schema{{Type: []string{"boolean"}}, variable}
	case zero.CanInt():
		forms = []*schema{{Type: []string{"integer"}}, variable}
	case zero.CanFloat():
		forms = []*schema{{Type: []string{"number"}}, variable}
	}
	switch {
	case t.Kind() == reflect.Slice:
		item := describeType(t.Elem(), defs)
		forms = append(forms, &schema{Type: []string{"array"}, Items: item}, item)
	case t.Kind() == reflect.Map:
		values, _ := json.Marshal(describeType(t.Elem(), defs))
		forms = append(forms, &schema{Type: []string{"object"}, Others: values})
	case t.Kind() == reflect.Struct && len(fieldsOf(t)) > 0:
		if _, described := defs[t.Name()]; !described {
			defs[t.Name()] = nil // a type may hold itself
			defs[t.Name()] = describeFields(t, defs)
		}
		forms = append(forms, &schema{Ref: "#/$defs/" + t.Name()})
	}
	if len(forms) == 1 {
		return forms[0]
	}
	return &schema{AnyOf: forms}
}
