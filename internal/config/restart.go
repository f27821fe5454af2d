package config

import (
	"maps"
	"reflect"
	"slices"

	"github.com/goccy/go-yaml/ast"
)

// NeedsRestartFor lists the top-level fields that differ in next and that a reload cannot apply.
func (f *File) NeedsRestartFor(next *File) (fields []string) {
	reloadable := fieldsOf(reflect.TypeFor[LimitSettings]())
	for _, name := range slices.Sorted(maps.Keys(fieldsOf(reflect.TypeFor[File]()))) {
		if reloadable[name] == nil && name != "upstream" && name != "proxy" && name != "tls" && f.sections[name] != next.sections[name] {
			fields = append(fields, name)
		}
	}
	return fields
}

// sectionsOf returns the text of each top-level field, without comments.
func sectionsOf(root ast.Node) map[string]string {
	sections := map[string]string{}
	if mapping, ok := root.(*ast.MappingNode); ok {
		for _, entry := range mapping.Values {
			sections[fieldName(entry.Key.GetToken().Value)] = entry.Value.String()
		}
	}
	return sections
}
