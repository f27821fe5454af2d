package export

import (
	"archive/zip"
	"fmt"
	"io"
	"strconv"

	"github.com/klauspost/compress/flate"
	"github.com/xuri/excelize/v2"

	"github.com/weir/weir/internal/form/registry"
)

// maxSheetRows leaves a row of each sheet for its header.
const maxSheetRows = excelize.TotalRows - 1

type workbook struct{ rowsPerSheet int }

// write stores every answer but a number as text, which no spreadsheet evaluates or rounds.
func (w workbook) write(out io.Writer, form *registry.Form, records Records) error {
	file := excelize.NewFile()
	defer file.Close()
	sheets, rows := 1, 0
	sheet, err := startSheet(file, form, sheets)
	if err != nil {
		return err
	}
	var cells []string
	for record, err := range records {
		if err != nil {
			return err
		}
		if rows == w.rowsPerSheet {
			if err := sheet.Flush(); err != nil {
				return err
			}
			sheets, rows = sheets+1, 0
			if sheet, err = startSheet(file, form, sheets); err != nil {
				return err
			}
		}
		rows++
		cells = appendCells(cells[:0], form, record)
		if err := sheet.SetRow("A"+strconv.Itoa(rows+1), typed(form, cells)); err != nil {
			return err
		}
	}
	if err := sheet.Flush(); err != nil {
		return err
	}
	// The library would first gather the whole archive in memory.
	file.SetZipWriter(func(io.Writer) excelize.ZipWriter { return newArchive(out) })
	return file.Write(io.Discard)
}

// newArchive uses a quicker compressor than the standard one.
func newArchive(out io.Writer) *zip.Writer {
	archive := zip.NewWriter(out)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.DefaultCompression) })
	return archive
}

func startSheet(file *excelize.File, form *registry.Form, number int) (*excelize.StreamWriter, error) {
	name := fmt.Sprint("Sheet", number)
	if _, err := file.NewSheet(name); err != nil {
		return nil, err
	}
	sheet, err := file.NewStreamWriter(name)
	if err != nil {
		return nil, err
	}
	names := header(form)
	const width = 24
	if err := sheet.SetColWidth(1, len(names), width); err != nil {
		return nil, err
	}
	return sheet, sheet.SetRow("A1", typed(form, names))
}

func typed(form *registry.Form, cells []string) []any {
	row := make([]any, len(cells))
	for i, cell := range cells {
		row[i] = cell
		if answer := i - len(ownColumns); answer >= 0 && isExactNumber(fieldAt(form, answer), cell) {
			row[i], _ = strconv.ParseFloat(cell, 64)
		}
	}
	return row
}
