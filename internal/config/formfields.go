package config

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/web/language"
)

const maxFieldLength = 10_000

var formFieldName = regexp.MustCompile(`^[A-Za-z][\w-]{0,63}$`)

// fieldSettings lists the types that each setting is for.
var fieldSettings = []struct {
	name  string
	types []field.Type
}{
	{"length", []field.Type{field.Digits}},
	{"max_length", []field.Type{field.Text, field.Digits}},
	{"region", []field.Type{field.Phone}},
	{"min", []field.Type{field.Number, field.Date}},
	{"max", []field.Type{field.Number, field.Date}},
	{"options", []field.Type{field.Choice}},
	{"columns", []field.Type{field.Choice}},
	{"depends_on", []field.Type{field.Choice}},
	{"age", []field.Type{field.Date}},
}

// A FormField is one question.
type FormField struct {
	Source
	// What the answer is sent and stored under: Latin letters, digits, `-` and `_`.
	Name string `yaml:"name"`
	// One of `text`, `digits`, `phone`, `email`, `number`, `date`, `choice` and `checkbox`.
	Type field.Type `yaml:"type"`
	// The question. It may hold links, written as in Markdown. Default: made from the name.
	Label language.Text `yaml:"label"`
	// Shown under the field. It may hold links too.
	Hint language.Text `yaml:"hint"`
	// Lets the answer be blank, or a box be unticked. Default: `false`.
	Optional bool `yaml:"optional"`
	// The exact number of digits.
	Length int `yaml:"length"`
	// The most characters of text or digits, up to 10,000. Default: `200`.
	MaxLength int `yaml:"max_length"`
	// The two-letter country of phone numbers that are typed without a calling code.
	Region string `yaml:"region"`
	// The least number, or the earliest date.
	Min string `yaml:"min"`
	// The greatest number, or the latest date.
	Max string `yaml:"max"`
	// A choice's answers: a list, or the name of a CSV file of up to 5,000.
	Options FormOptions `yaml:"options"`
	// The columns of that file, if they are not `value`, `label` or language codes.
	Columns OptionColumns `yaml:"columns"`
	// An earlier choice, whose answer selects which of these options are offered.
	DependsOn string `yaml:"depends_on"`
	// Asks the field only after certain answers to an earlier one. Default: it is always asked.
	When *When `yaml:"when"`
	// Bounds a date of birth by the age on a given day.
	Age *Age `yaml:"age"`
}

// OptionColumns name the columns of an options file whose header has other names than Weir's.
type OptionColumns struct {
	Source
	// The column of what is stored. Default: the one called value, or code.
	Value string `yaml:"value"`
	// The column of what is shown. Default: the one called label, or each language's code.
	Label language.Text `yaml:"label"`
	// The column that tells options with one label apart, as its province does a commune.
	Group language.Text `yaml:"group"`
	// The column of the answer under which each option is offered. Default: the name in `depends_on`.
	Parent string `yaml:"parent"`
}

// FormOptions are a list of options, or the name of a file of them.
type FormOptions []FormOption

// A FormOption is one answer that a choice offers.
type FormOption struct {
	Source
	// What is stored.
	Value string `yaml:"value"`
	// What is shown. Default: the value.
	Label language.Text `yaml:"label"`
	// The answer to the field in `depends_on` under which the option is offered.
	Parent string `yaml:"parent"`

	isFile bool
}

// UnmarshalText reads a file's name.
func (o *FormOptions) UnmarshalText(text []byte) error {
	*o = FormOptions{{Value: string(text), isFile: true}}
	return nil
}

// UnmarshalText lets the value stand for the whole option.
func (o *FormOption) UnmarshalText(text []byte) error {
	o.Value = string(text)
	return nil
}

// OptionsFile returns the path of the file that lists the options, if there is one.
func (f *FormField) OptionsFile() string {
	if len(f.Options) != 1 || !f.Options[0].isFile {
		return ""
	}
	return string(f.Resolve(f.Options[0].Value))
}

// readOptionsFile returns the options in OptionsFile.
func (f *FormField) readOptionsFile(pages Pages, parent *field.Field) (*field.Options, error) {
	texts, err := pages.Catalogue()
	if err != nil {
		return nil, err
	}
	file, err := os.Open(f.OptionsFile())
	if err != nil {
		return nil, f.Errorf("options", "%w; name a CSV file, or write a list like [a, b]", err)
	}
	defer file.Close()
	columns := field.Columns{
		Value: f.Columns.Value, Labels: f.Columns.Label, Groups: f.Columns.Group, Texts: texts,
		Parent: f.Columns.Parent, ParentField: parent,
	}
	options, err := field.ReadOptions(file, columns)
	if err != nil {
		return nil, f.Errorf("options", "%s: %w", f.OptionsFile(), err)
	}
	return options, nil
}

// field checks the field and returns it, less the options in its OptionsFile.
// parent is the field that it depends on. Without it, the options' parents are not read.
func (f *FormField) field(parent *field.Field) (field.Field, error) {
	settings := field.Field{
		Name: f.Name, Type: f.Type, Optional: f.Optional, Label: f.Label, Hint: f.Hint,
		Length: f.Length, MaxLength: f.MaxLength, Region: strings.ToUpper(f.Region),
	}
	if err := f.check(); err != nil {
		return settings, err
	}
	err := cmp.Or(f.readBounds(&settings), f.readAge(&settings), f.readOptions(&settings, parent))
	return settings, err
}

func (f *FormField) check() error {
	switch {
	case !formFieldName.MatchString(f.Name):
		return f.Errorf("name", `a field needs one, of Latin letters, digits, "-" and "_"; what people read goes in label`)
	case f.Name == "altcha":
		return f.Errorf("name", "altcha carries the challenge's solution; choose another name")
	case !slices.Contains(field.Types, f.Type):
		return f.Errorf("type", "the field %q needs one of %v", f.Name, field.Types)
	}
	for _, setting := range fieldSettings {
		if f.Has(setting.name) && !slices.Contains(setting.types, f.Type) {
			return f.Errorf(setting.name, "it is for fields of type %v, and %q is of type %s", setting.types, f.Name, f.Type)
		}
	}
	length := cmp.Or(f.Length, f.MaxLength)
	switch {
	case f.Has("length") && f.Has("max_length"):
		return f.Errorf("length", "give it or max_length, not both")
	case (f.Has("length") || f.Has("max_length")) && (length < 1 || length > maxFieldLength):
		return f.Errorf("", "a field's length must be from 1 to %d", maxFieldLength)
	case f.Has("region") && !field.KnownRegion(strings.ToUpper(f.Region)):
		return f.Errorf("region", "%q is not a country's two-letter code, like DZ", f.Region)
	case f.Type == field.Choice && len(f.Options) == 0:
		return f.Errorf("options", "a choice needs a list like [a, b], or the name of a CSV file")
	case f.Has("columns") && f.OptionsFile() == "":
		return f.Errorf("columns", "it names the columns of a CSV file, and options is a list")
	case f.Columns.Has("parent") && !f.Has("depends_on"):
		return f.Columns.Errorf("parent", "it needs depends_on beside options")
	}
	return nil
}

func (f *FormField) readBounds(settings *field.Field) error {
	unbounded := field.Field{Type: f.Type, Optional: true}
	read := func(name, text string, into *string) error {
		if !f.Has(name) {
			return nil
		}
		value, fault := unbounded.Read(text)
		*into = value
		if fault != nil {
			return f.Errorf(name, "%q: %v; write a number like 1500 or 12.5, and a date like 1990-07-25", text, fault)
		}
		return nil
	}
	if err := cmp.Or(read("min", f.Min, &settings.Min), read("max", f.Max, &settings.Max)); err != nil {
		return err
	}
	if settings.Min != "" && settings.Max != "" && settings.Compare(settings.Min, settings.Max) > 0 {
		return f.Errorf("min", "it is above max")
	}
	return nil
}

func (f *FormField) readOptions(settings *field.Field, parent *field.Field) error {
	if f.Type != field.Choice || f.OptionsFile() != "" {
		return nil
	}
	settings.Options = &field.Options{}
	for _, option := range f.Options {
		if (option.Parent != "") != f.Has("depends_on") {
			return f.Errorf("options", "with depends_on, and only then, each has a parent, as in {value: b, parent: a}")
		}
		read := field.Option{Value: option.Value, Labels: option.Label}
		var err error
		if parent != nil {
			read.Parent, err = parent.ReadParent(option.Parent)
		}
		if err := cmp.Or(err, settings.Options.Add(read)); err != nil {
			return option.Wrap("options", err)
		}
	}
	return nil
}
