package sms

import (
	"fmt"
	"strings"

	"github.com/weir/weir/internal/database"
)

// A cellKind says how a column is read from a row of JSON.
type cellKind int

const (
	asText cellKind = iota
	asNumber
	asBytes // from hexadecimal
	asFlag  // from 0 or 1
	asSum   // a number that is added to the stored one
)

// An upsert writes any number of rows in one statement. Its first column is the key.
type upsert struct {
	columns string
	kinds   []cellKind
}

var (
	holdersUpsert = upsert{holderColumns, []cellKind{
		asText, asBytes, asNumber, asNumber, asNumber, asNumber, asFlag,
	}}
	lettersUpsert = upsert{letterColumns, []cellKind{
		asText, asNumber, asText, asText, asBytes, asText, asNumber, asNumber, asNumber, asNumber, asNumber,
	}}
	daysUpsert  = upsert{"day, used", []cellKind{asText, asSum}}
	inboxUpsert = upsert{"place, sealed", []cellKind{asNumber, asBytes}}
)

func (u upsert) add(writes *database.Writes, db *database.DB, table string, rows [][]any) {
	if len(rows) == 0 {
		return
	}
	columns := strings.Split(u.columns, ", ")
	var cells, updates []string
	for i, column := range columns {
		cell, update := fmt.Sprint("value ->> ", i), "excluded."+column
		switch u.kinds[i] {
		case asNumber:
			cell = "CAST(" + cell + " AS bigint)"
		case asSum:
			cell = "CAST(" + cell + " AS bigint)"
			update += " + " + table + "." + column
		case asBytes:
			cell = db.Pick("decode("+cell+", 'hex')", "unhex("+cell+")")
		case asFlag:
			cell = "CAST(" + cell + " AS bigint) = 1"
		}
		cells = append(cells, cell)
		updates = append(updates, column+" = "+update)
	}
	source, list := db.Rows("$1", rows)
	// Without a WHERE, SQLite would read ON CONFLICT as part of a join.
	statement := fmt.Sprintf(`INSERT INTO %s (%s) SELECT %s FROM %s WHERE true ON CONFLICT (%s) DO UPDATE SET %s`,
		table, u.columns, strings.Join(cells, ", "), source, columns[0], strings.Join(updates[1:], ", "))
	writes.Add(statement, list)
}
