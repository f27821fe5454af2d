package main

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/weir/weir/internal/config"
)

// A section is one mapping. One that is used in several places is described once, under its shortest path.
type section struct {
	title    string
	path     []string
	settings []setting
}

type setting struct {
	path    []string
	field   reflect.StructField
	meaning string
	// fallback says what holds if the setting is left out. It is empty if nothing does.
	fallback string
	// inner is nil unless the value can be a mapping of settings.
	inner *section
}

// sections returns the mapping that root reads, without the settings that it embeds from shared, and those under it.
func (s *source) sections(title string, root, shared reflect.Type) []*section {
	byType := map[reflect.Type]*section{root: {title: title}}
	for queue := []reflect.Type{root}; len(queue) > 0; queue = queue[1:] {
		owner := queue[0]
		outer := byType[owner]
		for _, field := range settingsOf(owner) {
			if owner.Field(field.Index[0]).Type == shared {
				continue
			}
			path := slices.Concat(outer.path, []string{field.Tag.Get("yaml")})
			inner := elementOf(field.Type)
			if byType[inner] == nil && len(settingsOf(inner)) > 0 {
				byType[inner] = &section{title: titleOf(inner, path), path: path}
				queue = append(queue, inner)
			}
			meaning, fallback, _ := strings.Cut(s.describe(owner, field), " Default: ")
			fallback = strings.TrimSuffix(fallback, ".")
			outer.settings = append(outer.settings, setting{
				path: path, field: field, meaning: meaning, fallback: fallback, inner: byType[inner],
			})
		}
	}
	return byType[root].withInner()
}

func titleOf(mapping reflect.Type, path []string) string {
	if mapping == reflect.TypeFor[config.Match]() {
		return "match" // it belongs to no one feature
	}
	return strings.Join(path, ".")
}

// withInner lists the section, and then each of those under it.
func (s *section) withInner() []*section {
	all := []*section{s}
	for _, setting := range s.settings {
		if setting.inner != nil && slices.Equal(setting.inner.path, setting.path) {
			all = append(all, setting.inner.withInner()...)
		}
	}
	return all
}

func settingsOf(t reflect.Type) []reflect.StructField {
	if t.Kind() != reflect.Struct {
		return nil
	}
	isNoSetting := func(field reflect.StructField) bool { return field.Tag.Get("yaml") == "" }
	return slices.DeleteFunc(reflect.VisibleFields(t), isNoSetting)
}

// elementOf looks through pointers and lists.
func elementOf(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	return t
}

func checkDescribed(sections []*section) error {
	var faults []error
	for _, section := range sections {
		for _, setting := range section.settings {
			if setting.meaning == "" || strings.HasPrefix(setting.meaning, "Default: ") {
				faults = append(faults, fmt.Errorf("%s has no description; write a comment above its field, %s",
					strings.Join(setting.path, "."), setting.field.Name))
			}
		}
	}
	return errors.Join(faults...)
}

func writeSections(page *strings.Builder, sections []*section) {
	for _, section := range sections {
		fmt.Fprintf(page, "\n### %s\n", section.title)
		writeTableHead(page, "Setting", "Value", "Default", "Meaning")
		for _, s := range section.settings {
			writeRow(page, quoted(s.field.Tag.Get("yaml")), valueOf(s.field.Type, s.inner), s.fallback, s.meaning)
		}
	}
}

func (s *section) link() string {
	return fmt.Sprintf("[%s](#%s)", s.title, strings.ReplaceAll(s.title, ".", ""))
}
