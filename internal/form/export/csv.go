package export

import (
	"bufio"
	"encoding/csv"
	"io"
	"regexp"

	"github.com/weir/weir/internal/csvfile"
	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/form/registry"
)

func writeRawCSV(out io.Writer, form *registry.Form, records Records) error {
	return writeCSV(out, form, records, func(_ *field.Field, value string) string { return value })
}

// byteOrderMark is how Excel knows UTF-8.
const byteOrderMark = "\ufeff"

func writeGuardedCSV(out io.Writer, form *registry.Form, records Records) error {
	if _, err := io.WriteString(out, byteOrderMark); err != nil {
		return err
	}
	return writeCSV(out, form, records, guard)
}

func writeCSV(out io.Writer, form *registry.Form, records Records, spell func(*field.Field, string) string) error {
	table := csv.NewWriter(bufio.NewWriterSize(out, bufferSize))
	cells := header(form)
	if err := table.Write(cells); err != nil {
		return err
	}
	for record, err := range records {
		if err != nil {
			return err
		}
		cells = appendCells(cells[:0], form, record)
		answers := cells[len(ownColumns):]
		for i, value := range answers {
			answers[i] = spell(fieldAt(form, i), value)
		}
		if err := table.Write(cells); err != nil {
			return err
		}
	}
	table.Flush()
	return table.Error()
}

// guard leaves a number for the spreadsheet to compute with, and keeps any other answer as text.
func guard(f *field.Field, value string) string {
	if isExactNumber(f, value) {
		return value
	}
	return csvfile.Guard(value)
}

var decimal = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)

// isExactNumber looks at the value too, as the field may once have been of another type.
func isExactNumber(f *field.Field, value string) bool {
	return f.Type == field.Number && len(value) <= csvfile.SpreadsheetDigits && decimal.MatchString(value)
}
