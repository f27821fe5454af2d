package config

import (
	"slices"
	"strings"

	"github.com/weir/weir/internal/form"
	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/form/registry"
)

// FormNamed returns the form of this name, or nil.
func (f *File) FormNamed(name string) *Form {
	for i := range f.Forms {
		if f.Forms[i].Name == name {
			return &f.Forms[i]
		}
	}
	return nil
}

// FormAt returns the form that is served at a path, or nil.
func (f *File) FormAt(path string) *Form {
	for i := range f.Forms {
		if strings.TrimSuffix(f.Forms[i].Path, "/") == strings.TrimSuffix(path, "/") {
			return &f.Forms[i]
		}
	}
	return nil
}

// ReadDefinition reads the files of options that the form names, with labels in the languages of pages.
func (f *Form) ReadDefinition(pages Pages) (definition form.Definition, err error) {
	definition = form.Definition{
		Form: registry.Form{
			Name: f.Name, Unique: f.Index(f.Unique), Proof: f.indexes(f.Proof),
			ByDraw: f.ByDraw(), HasSteps: len(f.Steps) > 0, Verifies: f.Verify != nil,
			PublishesUpdates: slices.ContainsFunc(f.Steps, func(s Step) bool { return s.Updates }),
		},
		Path: f.Path, Challenge: f.Challenge,
	}
	for _, set := range f.AlsoUnique {
		definition.AlsoUnique = append(definition.AlsoUnique, f.indexes(set))
	}
	for i := range f.Fields {
		read, err := f.readField(&f.Fields[i], definition.Fields, pages)
		if err != nil {
			return definition, err
		}
		definition.Fields = append(definition.Fields, read)
	}
	if v := f.Verify; v != nil {
		definition.Contact = v.Field
		definition.Verify = &form.Verification{Field: f.Index(v.Field), Text: v.Text, LateText: v.LateText, Origin: v.Origin}
	}
	return f.Reload(definition)
}

// readField returns a field with its options and its rules, given the fields before it.
func (f *Form) readField(question *FormField, earlier []field.Field, pages Pages) (field.Field, error) {
	var parent *field.Field
	if question.Has("depends_on") {
		parent = &earlier[f.Index(question.DependsOn)]
	}
	read, err := question.field(parent)
	if parent != nil {
		read.DependsOn = new(f.Index(parent.Name))
	}
	if err == nil && question.OptionsFile() != "" {
		read.Options, err = question.readOptionsFile(pages, parent)
	}
	if err == nil && question.When != nil {
		read.When, err = f.readCondition(question.When, earlier)
	}
	return read, err
}
