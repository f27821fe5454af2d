// Package lines is the text in which keys and their use are stored: fields separated by
// tabs, and then their CRC-32C. An operator can search it, and damage costs only its own line.
package lines

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"iter"
	"strings"
)

const sumDigits = 2 * crc32.Size

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	escaper    = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`)
	unescaper  = strings.NewReplacer(`\\`, `\`, `\t`, "\t", `\n`, "\n")
)

// Append adds a line of one or more fields.
func Append(text []byte, fields ...string) []byte {
	start := len(text)
	for _, field := range fields {
		if needsEscapes(field) {
			field = escaper.Replace(field)
		}
		text = append(text, field...)
		text = append(text, '\t')
	}
	return append(appendSum(text, text[start:]), '\n')
}

// needsEscapes is several times faster than the escaper on a short field.
func needsEscapes(field string) bool {
	for _, c := range []byte(field) {
		if c == '\\' || c == '\t' || c == '\n' {
			return true
		}
	}
	return false
}

func appendSum(text, body []byte) []byte {
	var sum [crc32.Size]byte
	binary.BigEndian.PutUint32(sum[:], crc32.Checksum(body, castagnoli))
	return hex.AppendEncode(text, sum[:])
}

// Whole returns text without a last line that is still being written, or that a crash cut short.
func Whole(text []byte) []byte { return text[:bytes.LastIndexByte(text, '\n')+1] }

// Read yields the fields of each whole line, or nil for one that is damaged. The slice is
// used again, and a field that is kept should be cloned, as it holds on to its line.
func Read(text []byte) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		var fields []string
		sum := make([]byte, 0, sumDigits)
		for line := range bytes.Lines(Whole(text)) {
			end := len(line) - 1 - sumDigits
			if end < 1 || !bytes.Equal(appendSum(sum, line[:end]), line[end:len(line)-1]) {
				if !yield(nil) {
					return
				}
				continue
			}
			fields = split(fields[:0], string(line[:end-1]))
			if !yield(fields) {
				return
			}
		}
	}
}

func split(fields []string, body string) []string {
	hasEscapes := strings.Contains(body, `\`)
	for field := range strings.SplitSeq(body, "\t") {
		if hasEscapes {
			field = unescaper.Replace(field)
		}
		fields = append(fields, field)
	}
	return fields
}
