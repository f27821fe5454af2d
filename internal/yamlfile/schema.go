package yamlfile

import (
	"encoding"
	"encoding/json"
	"reflect"
	"time"
)

type schema struct {
	Dialect    string             `json:"$schema,omitempty"`
	Title      string             `json:"title,omitempty"`
	Meaning    string             `json:"description,omitempty"`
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

// Hints are what a schema tells an editor beyond the shape of each setting.
type Hints struct {
	// Choices are all the values that a type allows, and Examples show what they look like.
	Choices, Examples map[reflect.Type][]string
	// Describe explains one setting of a struct.
	Describe func(owner reflect.Type, setting reflect.StructField) string
}

// Schema returns a JSON Schema of the files that decode into Settings. It knows the shape
// of each setting, but not the checks between them.
func Schema[Settings any](title string, hints Hints) []byte {
	b := schemaBuilder{hints, map[string]*schema{"variable": {Type: []string{"string"}, Pattern: `\$\{`}}}
	root := b.describeFields(reflect.TypeFor[Settings]())
	root.Dialect = "https://json-schema.org/draft/2020-12/schema"
	root.Title = title
	root.Defs = b.defs
	text, _ := json.MarshalIndent(root, "", " ") // strings and lists always encode
	return append(text, '\n')
}

type schemaBuilder struct {
	Hints
	defs map[string]*schema
}

func (b schemaBuilder) describeFields(t reflect.Type) *schema {
	object := &schema{Type: []string{"object"}, Properties: map[string]*schema{}, Others: json.RawMessage("false")}
	for name, index := range fieldsOf(t) {
		setting := t.FieldByIndex(index)
		setting.Index = index
		object.Properties[name] = b.describeType(setting.Type)
		object.Properties[name].Meaning = b.Describe(t, setting)
	}
	return object
}

func (b schemaBuilder) describeType(t reflect.Type) *schema {
	if t.Kind() == reflect.Pointer && t != zoneType {
		t = t.Elem()
	}
	variable := &schema{Ref: "#/$defs/variable"}
	readsText := reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) ||
		t == zoneType || t == reflect.TypeFor[time.Duration]()
	var forms []*schema
	zero := reflect.Zero(t)
	switch {
	case b.Choices[t] != nil:
		forms = []*schema{{Enum: b.Choices[t]}, variable}
	case readsText || t.Kind() == reflect.String:
		forms = []*schema{{Type: []string{"string", "number", "boolean"}, Examples: b.Examples[t]}}
	case t.Kind() == reflect.Bool:
		forms = []*schema{{Type: []string{"boolean"}}, variable}
	case zero.CanInt():
		forms = []*schema{{Type: []string{"integer"}}, variable}
	case zero.CanFloat():
		forms = []*schema{{Type: []string{"number"}}, variable}
	}
	switch {
	case t.Kind() == reflect.Slice:
		item := b.describeType(t.Elem())
		forms = append(forms, &schema{Type: []string{"array"}, Items: item}, item)
	case t.Kind() == reflect.Map:
		values, _ := json.Marshal(b.describeType(t.Elem()))
		forms = append(forms, &schema{Type: []string{"object"}, Others: values})
	case t.Kind() == reflect.Struct && len(fieldsOf(t)) > 0:
		if _, described := b.defs[t.Name()]; !described {
			b.defs[t.Name()] = nil // a type may hold itself
			b.defs[t.Name()] = b.describeFields(t)
		}
		forms = append(forms, &schema{Ref: "#/$defs/" + t.Name()})
	}
	if len(forms) == 1 {
		return forms[0]
	}
	return &schema{AnyOf: forms}
}
