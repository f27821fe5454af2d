// Package csvfile reads CSV files as people and spreadsheets save them, and guards text that a spreadsheet will open.
package csvfile

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// headerSearchBytes is how far into a file the header may be.
const headerSearchBytes = 16 << 10

const separators = ",;\t|"

// A Reader gives the rows below a header.
type Reader struct {
	// Columns are the header's names, in lower case with "_" for spaces and hyphens.
	Columns []string

	csv        *csv.Reader
	linesAbove int
}

// NoHeaderError means that no line has a column that the file needs.
type NoHeaderError struct {
	Wanted string
	// Found is the line that looks most like a header. It may be a row of data, such
	// as an API key, so only a caller whose files hold no secret may show it.
	Found []string
}

func (e *NoHeaderError) Error() string {
	return fmt.Sprintf("no header row: the file needs a column called %q", e.Wanted)
}

// NewReader finds the header: the first line that has one of the given column
// names, between commas, semicolons, tabs or bars. Lines above it are titles.
func NewReader(file io.Reader, anyOf ...string) (*Reader, error) {
	text := bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), headerSearchBytes)
	top, err := text.Peek(headerSearchBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if bytes.ContainsRune(top, '\r') && !bytes.ContainsRune(top, '\n') {
		return NewReader(macLines{text}, anyOf...)
	}
	var offset, number int
	missing := &NoHeaderError{Wanted: anyOf[0]}
	for line := range bytes.Lines(top) {
		offset += len(line)
		number++
		if columns, separator := readHeader(line, anyOf); columns != nil {
			for i, name := range columns {
				if name != "" && slices.Index(columns, name) < i {
					return nil, fmt.Errorf("line %d: there are two columns called %q", number, name)
				}
			}
			_, _ = text.Discard(offset)
			return &Reader{Columns: columns, csv: newCSV(text, separator), linesAbove: number}, nil
		}
		missing.consider(line)
	}
	return nil, missing
}

// consider keeps the first of the lines with the most cells.
func (e *NoHeaderError) consider(line []byte) {
	for _, separator := range separators {
		cells, _ := newCSV(bytes.NewReader(line), separator).Read()
		cells = slices.DeleteFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) == "" })
		if len(cells) > len(e.Found) {
			e.Found = cells
		}
	}
}

// macLines reads a file whose lines end in CR, as Excel's "CSV (Macintosh)" has them.
type macLines struct{ io.Reader }

func (m macLines) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

func newCSV(text io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(text)
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.ReuseRecord = true
	reader.TrimLeadingSpace = separator != '\t'
	return reader
}

func readHeader(line []byte, anyOf []string) (best []string, separator rune) {
	for _, candidate := range separators {
		cells, _ := newCSV(bytes.NewReader(line), candidate).Read()
		found := false
		for i, cell := range cells {
			cells[i] = columnName(cell)
			found = found || slices.ContainsFunc(anyOf, func(name string) bool { return columnName(name) == cells[i] })
		}
		if found && len(cells) > len(best) {
			best = cells
			separator = candidate
		}
	}
	return best, separator
}

func columnName(written string) string {
	return strings.Join(strings.Fields(strings.ToLower(strings.ReplaceAll(written, "-", " "))), "_")
}

// Column returns the index of the first of these names that the header has, or -1.
func (r *Reader) Column(names ...string) int {
	for _, name := range names {
		if i := slices.Index(r.Columns, columnName(name)); i >= 0 {
			return i
		}
	}
	return -1
}

// Next returns the next row that is not empty, or io.EOF. The row has one trimmed
// cell for each column, and the next call reuses it.
func (r *Reader) Next() ([]string, error) {
	for {
		row, err := r.csv.Read()
		if parseErr, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, fmt.Errorf("line %d: %w", r.linesAbove+parseErr.StartLine, parseErr.Err)
		}
		if err != nil {
			return nil, err
		}
		filled := 0
		for i, cell := range row {
			if !utf8.ValidString(cell) {
				return nil, fmt.Errorf("line %d: the text is not UTF-8; save the file as CSV UTF-8", r.Line())
			}
			row[i] = strings.TrimSpace(cell)
			if row[i] != "" {
				filled = i + 1
			}
		}
		if filled > len(r.Columns) {
			return nil, fmt.Errorf("line %d: %d cells under a header of %d; put quotes around text that has a %q",
				r.Line(), filled, len(r.Columns), r.csv.Comma)
		}
		if filled > 0 {
			for len(row) < len(r.Columns) {
				row = append(row, "")
			}
			return row[:len(r.Columns)], nil
		}
	}
}

// Line returns the line of the row that Next last read.
func (r *Reader) Line() int {
	line, _ := r.csv.FieldPos(0)
	return r.linesAbove + line
}
