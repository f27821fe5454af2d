package export

import (
	"cmp"
	"encoding/csv"
	"io"
	"strconv"

	"github.com/weir/weir/internal/csvfile"
	"github.com/weir/weir/internal/form/registry"
)

// A Table counts a form's rows by status and, if By is set, by their answer to that choice field.
type Table struct {
	By    string         `json:"by,omitempty"`
	Total registry.Tally `json:"total"`
	Rows  []TableRow     `json:"rows"`
}

// A TableRow counts those who gave one answer.
type TableRow struct {
	Value  string         `json:"value"`
	Label  string         `json:"label"`
	Counts registry.Tally `json:"counts"`
}

// WriteCSV writes the table for a spreadsheet. Its lines add up to the total, which has none of its own beside them.
func (t Table) WriteCSV(out io.Writer) error {
	if _, err := io.WriteString(out, byteOrderMark); err != nil {
		return err
	}
	header := []string{csvfile.Guard(cmp.Or(t.By, "value")), "label", "registrations"}
	for _, status := range registry.Standings {
		header = append(header, string(status))
	}
	rows := t.Rows
	if t.By == "" {
		rows = []TableRow{{Label: "(all)", Counts: t.Total}}
	}
	lines := [][]string{header}
	for _, row := range rows {
		line := []string{csvfile.Guard(row.Value), csvfile.Guard(row.Label)}
		line = append(line, strconv.FormatInt(row.Counts.Registrations(), 10))
		for _, count := range row.Counts {
			line = append(line, strconv.FormatInt(count, 10))
		}
		lines = append(lines, line)
	}
	return csv.NewWriter(out).WriteAll(lines)
}
