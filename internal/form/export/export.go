package export

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/form/registry"
)

// Records is a stream of rows, which ends at its first error.
type Records = iter.Seq2[registry.Record, error]

// A Writer writes records in one format.
type Writer func(out io.Writer, form *registry.Form, records Records) error

// ownColumns come before the fields.
var ownColumns = []string{"reference", "received_at", "status", "language"}

const bufferSize = 256 << 10

// For returns the writer of a format. raw turns off the guards that a CSV file
// needs in a spreadsheet.
func For(format string, raw bool) (Writer, error) {
	switch {
	case format == "csv" && raw:
		return writeRawCSV, nil
	case format == "csv":
		return writeGuardedCSV, nil
	case format == "jsonl":
		return writeJSONLines, nil
	case format == "xlsx":
		return workbook{rowsPerSheet: maxSheetRows}.write, nil
	}
	return nil, fmt.Errorf("unknown format %q; use csv, jsonl or xlsx", format)
}

func writeJSONLines(out io.Writer, _ *registry.Form, records Records) error {
	buffered := bufio.NewWriterSize(out, bufferSize)
	for record, err := range records {
		if err != nil {
			return err
		}
		if _, err := buffered.Write(append(record.AppendJSON(buffered.AvailableBuffer()), '\n')); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

func header(form *registry.Form) []string {
	var names []string
	for _, name := range ownColumns {
		if form.Index(name) >= 0 {
			name = "_" + name // no field's name starts so
		}
		names = append(names, name)
	}
	for _, f := range form.Fields {
		names = append(names, f.Name)
	}
	if form.Verifies {
		names = append(names, registry.VerifiedKey)
	}
	if form.HasSteps {
		names = append(names, "_reason")
	}
	if form.ByDraw {
		names = append(names, "_result", "_reserve_place", "_place_accepted", "_accept_by")
	}
	return names
}

var plainText = &field.Field{Type: field.Text}

// fieldAt returns the field of a column after ownColumns. Those after the form's own are text.
func fieldAt(form *registry.Form, i int) *field.Field {
	if i < len(form.Fields) {
		return &form.Fields[i]
	}
	return plainText
}

// appendCells appends a record's cells in the order of header.
func appendCells(cells []string, form *registry.Form, record registry.Record) []string {
	receivedAt := record.ReceivedAt.Format(registry.TimeLayout)
	cells = append(cells, record.Reference, receivedAt, string(record.Status), record.Language)
	cells = append(cells, form.Values(record.Answers)...)
	if form.Verifies {
		verified := strconv.FormatBool(gjson.Get(record.Answers, registry.VerifiedKey).Bool())
		if record.Erased() {
			verified = "" // that is no longer known
		}
		cells = append(cells, verified)
	}
	if form.HasSteps {
		cells = append(cells, record.Reason)
	}
	if form.ByDraw {
		cells = appendResult(cells, record.Result)
	}
	return cells
}

func appendResult(cells []string, result registry.Result) []string {
	var place, accepted, acceptBy string
	if result.ReservePlace > 0 {
		place = strconv.Itoa(result.ReservePlace)
	}
	if result.Outcome == registry.Winner {
		accepted = strconv.FormatBool(result.PlaceAccepted)
	}
	if !result.AcceptBy.IsZero() {
		acceptBy = result.AcceptBy.Format(time.RFC3339)
	}
	return append(cells, string(result.Outcome), place, accepted, acceptBy)
}
