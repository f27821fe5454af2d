package config

import (
	"strings"

	"github.com/weir/weir/internal/form"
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
			Name: f.Name, Unique: f.Index(f.Unique),
			ByDraw: f.ByDraw(), HasSteps: len(f.Steps) > 0, Verifies: f.Verify != nil,
		},
		Path: f.Path, Title: f.Title, Intro: f.Intro,
		Challenge: f.Challenge, PerID: f.Limits.PerID,
		PerAddress: form.AddressRate{Rate: f.Limits.PerAddress, Shared: !f.Limits.Has("per_address")},
	}
	for _, name := range f.Proof {
		definition.Proof = append(definition.Proof, f.Index(name))
	}
	for _, question := range f.Fields {
		read, err := question.field()
		if err != nil {
			return definition, err
		}
		if question.OptionsFile() != "" {
			if read.Options, err = question.readOptionsFile(pages); err != nil {
				return definition, err
			}
		}
		definition.Fields = append(definition.Fields, read)
	}
	if v := f.Verify; v != nil {
		definition.Contact = v.Field
		definition.Verify = &form.Verification{
			Field: f.Index(v.Field), Text: v.Text, PerNumber: v.PerNumber, PerID: v.PerID,
			PerAddress: form.AddressRate{Rate: v.PerAddress, Shared: !v.Has("per_address")},
			LateText:   v.LateText, Origin: v.Origin,
		}
	}
	definition.Schedule, err = f.Schedule(definition.Fields)
	return definition, err
}
