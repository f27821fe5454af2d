package field

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/weir/weir/internal/csvfile"
	"github.com/weir/weir/internal/web/language"
)

// englishNames are further headers for the built-in languages' labels.
var englishNames = map[language.Code]string{
	language.Arabic: "arabic", language.French: "french", language.English: "english",
}

// labelHeaders returns the headers under which each language's labels are found unasked.
func labelHeaders(texts *language.Catalogue) map[language.Code][]string {
	headers := map[language.Code][]string{"": {"label", "name"}}
	for _, l := range texts.Languages {
		code := string(l.Code)
		headers[l.Code] = []string{code, "label_" + code, "name_" + code, cmp.Or(englishNames[l.Code], l.Name), l.Name}
	}
	return headers
}

// columnsHelp ends every error that a setting can mend.
const columnsHelp = "name them beside options, as in columns: {value: id, label: {fr: nom, ar: nom_ar}}"

// Columns name an options file's columns. What is left empty goes by its usual names.
type Columns struct {
	Value          string
	Labels, Groups language.Text
	// Parent holds each option's answer to ParentField, the choice that these depend on. That is nil if there is none.
	Parent      string
	ParentField *Field
	// Texts has the languages whose labels are looked for. It is nil for the built-in ones.
	Texts *language.Catalogue
}

// textColumns are the places, in a row, of one text's languages.
type textColumns map[language.Code]int

func (columns textColumns) read(row []string) language.Text {
	text := language.Text{}
	for code, column := range columns {
		text[code] = row[column]
	}
	return text
}

func findNamed(rows *csvfile.Reader, names language.Text) (textColumns, error) {
	columns := textColumns{}
	for _, code := range slices.Sorted(maps.Keys(names)) {
		name := names[code]
		if name == "" {
			continue
		}
		columns[code] = rows.Column(name)
		if columns[code] < 0 {
			return nil, fmt.Errorf("no column is called %q; the columns are %q", name, rows.Columns)
		}
	}
	return columns, nil
}

// findParent returns -1 for options that depend on nothing.
func findParent(rows *csvfile.Reader, named Columns) (int, error) {
	if named.ParentField == nil {
		return -1, nil
	}
	name := cmp.Or(named.Parent, named.ParentField.Name)
	column := rows.Column(name)
	if column < 0 {
		return -1, fmt.Errorf("depends_on needs a column called %q, and the columns are %q; "+
			"name another beside options, as in columns: {parent: province_id}", name, rows.Columns)
	}
	return column, nil
}

// ReadParent reads the answer under which an option of a dependent choice is offered.
func (f *Field) ReadParent(typed string) (string, error) {
	parent, _ := f.Read(typed)
	if parent == "" {
		return "", fmt.Errorf("%q is not an option of %s", typed, f.Name)
	}
	return parent, nil
}

func findLabels(rows *csvfile.Reader, named Columns, value, parent int) (textColumns, error) {
	columns, err := findNamed(rows, named.Labels)
	if err != nil || len(columns) > 0 {
		return columns, err
	}
	for code, names := range labelHeaders(cmp.Or(named.Texts, language.Builtin())) {
		if column := rows.Column(names...); column >= 0 && column != value && column != parent {
			columns[code] = column
		}
	}
	isOther := func(name string) bool {
		return name != "" && name != rows.Columns[value] && (parent < 0 || name != rows.Columns[parent])
	}
	if len(columns) == 0 && slices.ContainsFunc(rows.Columns, isOther) {
		return nil, fmt.Errorf("none of the columns %q holds labels; call them ar, fr, en or label, or %s",
			rows.Columns, columnsHelp)
	}
	return columns, nil
}

// ReadOptions reads a CSV file with a value column and a column of labels per language.
func ReadOptions(file io.Reader, named Columns) (*Options, error) {
	valueNames := []string{"value", "code"}
	if named.Value != "" {
		valueNames = []string{named.Value}
	}
	rows, err := csvfile.NewReader(file, valueNames...)
	if missing, ok := errors.AsType[*csvfile.NoHeaderError](err); ok && len(missing.Found) > 0 {
		return nil, fmt.Errorf("the file needs a column called %q, and its columns are %.40q; %s",
			missing.Wanted, missing.Found, columnsHelp)
	}
	if err != nil {
		return nil, err
	}
	value := rows.Column(valueNames...)
	parent, parentErr := findParent(rows, named)
	labels, labelsErr := findLabels(rows, named, value, parent)
	groups, groupsErr := findNamed(rows, named.Groups)
	if err := cmp.Or(parentErr, labelsErr, groupsErr); err != nil {
		return nil, err
	}
	options := &Options{}
	for {
		row, err := rows.Next()
		switch {
		case errors.Is(err, io.EOF) && len(options.List) == 0:
			return nil, errors.New("there are no options below the header")
		case errors.Is(err, io.EOF):
			return options, nil
		case err != nil:
			return nil, err
		}
		option := Option{Value: row[value], Labels: labels.read(row)}
		if parent >= 0 {
			option.Parent, err = named.ParentField.ReadParent(row[parent])
			if err != nil {
				return nil, fmt.Errorf("line %d: %w", rows.Line(), err)
			}
		}
		if err := options.addInGroup(option, groups.read(row)); err != nil {
			return nil, fmt.Errorf("line %d: %w", rows.Line(), err)
		}
		// A note or a total below the table must not become an option.
		if len(labels) > 0 && options.List[len(options.List)-1].Labels.In("") == "" {
			return nil, fmt.Errorf("line %d: the option %q has no label; give it one, or remove the line",
				rows.Line(), option.Value)
		}
	}
}
