package config

import (
	"encoding"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"
	"github.com/goccy/go-yaml/ast"
)

// maxNodes stops aliases from multiplying a small file into a huge one.
const maxNodes = 1_000_000

// decoder fills structs from YAML by their `yaml` tags, and keeps each value's line.
//
// A single value stands for a list of one. A type with UnmarshalText reads a
// scalar, and may also be a struct or map that reads a mapping. Embedded structs
// are inline. Field names ignore case, and "-" is "_".
type decoder struct {
	file    string
	anchors map[string]ast.Node
	nodes   int
}

type pair struct {
	key   ast.Node
	name  string
	value ast.Node
}

func (d *decoder) errorAt(node ast.Node, field string, err error) error {
	return Source{file: d.file, line: lineOf(node)}.Wrap(field, err)
}

func lineOf(node ast.Node) int { return node.GetToken().Position.Line }

func (d *decoder) resolve(node ast.Node) (ast.Node, error) {
	for {
		if d.nodes++; d.nodes > maxNodes {
			return nil, d.errorAt(node, "", errors.New("aliases make the file too large, or refer to themselves"))
		}
		switch n := node.(type) {
		case *ast.AnchorNode:
			d.anchors[n.Name.GetToken().Value], node = n.Value, n.Value
		case *ast.TagNode:
			if n.Start.Value != "!!str" {
				return nil, d.errorAt(n, "", errors.New(`a value that starts with "!" needs quotes`))
			}
			node = n.Value
		case *ast.AliasNode:
			if node = d.anchors[n.Value.GetToken().Value]; node == nil {
				return nil, d.errorAt(n, "", errors.New(`this alias has no anchor; a value that starts with "*" needs quotes`))
			}
		default:
			return node, nil
		}
	}
}

func (d *decoder) decode(node ast.Node, field string, into reflect.Value, depth int) error {
	node, err := d.resolve(node)
	if err != nil {
		return err
	}
	if depth > maxDepth {
		return d.errorAt(node, field, errTooDeep)
	}
	kind := into.Kind()
	if node.Type() == ast.NullType {
		if kind == reflect.Slice && into.Type().Elem().Kind() == reflect.Struct {
			return nil // a list whose entries are all commented out
		}
		return d.errorAt(node, field, errors.New("there is no value; give one, check the indentation below, or remove the line"))
	}
	if kind == reflect.Pointer && into.Type() != zoneType {
		into.Set(reflect.New(into.Type().Elem()))
		return d.decode(node, field, into.Elem(), depth)
	}
	_, readsText := into.Addr().Interface().(encoding.TextUnmarshaler)
	sequence, isSequence := node.(*ast.SequenceNode)
	mapping, isMapping := node.(*ast.MappingNode)
	switch {
	case kind == reflect.Slice && (isSequence || !readsText):
		items := []ast.Node{node}
		if isSequence {
			items = sequence.Values
		}
		into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
		for i, item := range items {
			if err := d.decode(item, field, into.Index(i), depth+1); err != nil {
				return err
			}
		}
		return nil
	case isSequence:
		return d.errorAt(node, field, errors.New("one value belongs here, not a list"))
	case isMapping && kind == reflect.Map:
		return d.decodeMap(mapping, into, depth)
	case isMapping && kind == reflect.Struct && len(fieldsOf(into.Type())) > 0:
		return d.decodeStruct(mapping, into, depth)
	case isMapping:
		return d.errorAt(node, field, errors.New(`a plain value belongs here; put quotes around text that has ": " or braces`))
	case !readsText && (kind == reflect.Struct || kind == reflect.Map):
		return d.errorAt(node, field, fmt.Errorf(`"name: value" fields belong here%s`, exampleOf(into.Type())))
	}
	text := node.GetToken().Value
	if literal, ok := node.(*ast.LiteralNode); ok {
		text = literal.Value.Value
	}
	if text, err = expandVariables(text); err == nil {
		err = setScalar(text, into, filepath.Dir(d.file))
	}
	if kind == reflect.Struct {
		setSource(into, Source{file: d.file, line: lineOf(node)})
	}
	return d.errorAt(node, field, err)
}

// pairs lists a mapping's entries, then those merged in with "<<" that it does not override.
func (d *decoder) pairs(mapping *ast.MappingNode, depth int) (own []pair, err error) {
	var merged []pair
	for _, entry := range mapping.Values {
		if !entry.Key.IsMergeKey() {
			own = append(own, pair{entry.Key, entry.Key.GetToken().Value, entry.Value})
			continue
		}
		target, err := d.resolve(entry.Value)
		if err != nil {
			return nil, err
		}
		inner, ok := target.(*ast.MappingNode)
		if !ok || depth > maxDepth {
			return nil, d.errorAt(entry.Key, "", errors.New(`"<<" takes one alias of another mapping`))
		}
		if merged, err = d.pairs(inner, depth+1); err != nil {
			return nil, err
		}
	}
	return append(own, slices.DeleteFunc(merged, func(m pair) bool {
		return slices.ContainsFunc(own, func(p pair) bool { return p.name == m.name })
	})...), nil
}

func (d *decoder) decodeMap(mapping *ast.MappingNode, into reflect.Value, depth int) error {
	pairs, err := d.pairs(mapping, depth)
	if err != nil {
		return err
	}
	into.Set(reflect.MakeMap(into.Type()))
	for _, p := range pairs {
		value := reflect.New(into.Type().Elem()).Elem()
		if err := d.decode(p.value, p.name, value, depth+1); err != nil {
			return err
		}
		into.SetMapIndex(reflect.ValueOf(p.name).Convert(into.Type().Key()), value)
	}
	return nil
}

func (d *decoder) decodeStruct(mapping *ast.MappingNode, into reflect.Value, depth int) error {
	pairs, err := d.pairs(mapping, depth)
	if err != nil {
		return err
	}
	fields, source := fieldsOf(into.Type()), Source{file: d.file, line: lineOf(mapping), lines: map[string]int{}}
	for _, p := range pairs {
		name := fieldName(p.name)
		index, known := fields[name]
		if !known {
			return d.errorAt(p.key, "", unknownField(p.name, slices.Sorted(maps.Keys(fields))))
		}
		if source.Has(name) {
			return d.errorAt(p.key, name, fmt.Errorf("it is already given on line %d", source.lines[name]))
		}
		source.lines[name] = lineOf(p.key)
		if err := d.decode(p.value, name, into.FieldByIndex(index), depth+1); err != nil {
			return err
		}
	}
	setSource(into, source)
	return nil
}

func fieldName(key string) string { return strings.ReplaceAll(strings.ToLower(key), "-", "_") }

func setSource(into reflect.Value, source Source) {
	if field := into.FieldByName("Source"); field.IsValid() && field.Type() == reflect.TypeFor[Source]() {
		field.Set(reflect.ValueOf(source))
	}
}

var knownFields sync.Map

func fieldsOf(t reflect.Type) map[string][]int {
	if fields, known := knownFields.Load(t); known {
		return fields.(map[string][]int)
	}
	fields := map[string][]int{}
	for _, field := range reflect.VisibleFields(t) {
		if name := field.Tag.Get("yaml"); name != "" {
			fields[name] = field.Index
		}
	}
	knownFields.Store(t, fields)
	return fields
}

func exampleOf(t reflect.Type) string {
	if t.Kind() != reflect.Struct {
		return ""
	}
	return ", out of " + strings.Join(slices.Sorted(maps.Keys(fieldsOf(t))), ", ")
}

func unknownField(name string, known []string) error {
	if len(name) > 60 {
		return errors.New("unknown field with a very long name")
	}
	if guess := Closest(fieldName(name), known); guess != "" {
		return fmt.Errorf("unknown field %q; did you mean %q?", name, guess)
	}
	return fmt.Errorf("unknown field %q; check its indentation, or use one of %s", name, strings.Join(known, ", "))
}

// Closest returns the candidate that word is probably a misspelling of, or "".
func Closest(word string, candidates []string) (closest string) {
	best := max(len(word)/3, 2) + 1
	for _, candidate := range candidates {
		if distance := levenshtein.ComputeDistance(word, candidate); distance < best {
			closest, best = candidate, distance
		}
	}
	return closest
}
