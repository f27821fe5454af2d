package field

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weir/weir/internal/table"
)

// labelColumns are the headers that hold each language's labels.
var labelColumns = map[string][]string{
	"":   {"label", "name"},
	"ar": {"ar", "label_ar", "name_ar", "arabic", "العربية"},
	"fr": {"fr", "label_fr", "name_fr", "french", "français"},
	"en": {"en", "label_en", "name_en", "english"},
}

// ReadOptions reads a CSV file with a value column and a column of labels per language.
func ReadOptions(file io.Reader) (*Options, error) {
	rows, err := table.NewReader(file, "value", "code")
	if err != nil {
		return nil, err
	}
	value, columns := rows.Column("value", "code"), map[string]int{}
	for language, names := range labelColumns {
		if column := rows.Column(names...); column >= 0 {
			columns[language] = column
		}
	}
	if len(columns) == 0 && slices.ContainsFunc(rows.Columns, func(name string) bool { return name != "" && name != rows.Columns[value] }) {
		return nil, fmt.Errorf("none of the columns %q holds labels; call them ar, fr, en or label", rows.Columns)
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
		option := Option{Value: row[value], Labels: Words{}}
		for language, column := range columns {
			option.Labels[language] = row[column]
		}
		if err := options.Add(option); err != nil {
			return nil, fmt.Errorf("line %d: %w", rows.Line(), err)
		}
		// A note or a total below the table must not become an option.
		if len(columns) > 0 && options.List[len(options.List)-1].Labels.In("") == "" {
			return nil, fmt.Errorf("line %d: the option %q has no label; give it one, or remove the line", rows.Line(), option.Value)
		}
	}
}
