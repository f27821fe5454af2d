package usage

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/accounts/lines"
)

// A sheet is summed anew when it is this many times its summed size, and this much more.
const (
	maxGrowth  = 4
	slackBytes = 256 << 10
)

// An item is what is counted: an account's spending under a rule or, without one, its requests.
type item struct{ account, rule string }

// A sheetID names one process's counts for one day. Only that process writes them, so
// a copy can be stored any number of times, and the sum of all sheets is exact.
type sheetID struct{ day, writer string }

// A sheet's text is lines of an ACCOUNT and pairs of RULE and AMOUNT, which add up. After
// each batch of them comes a line with only the version, which grows.
type sheet struct {
	sheetID
	// text is only added to or replaced, so a slice of it can be kept.
	text    []byte
	version int64
	// summedBytes is the text's length when it last had one line for each account, and summedAt the version then.
	summedBytes int
	summedAt    int64
}

func (s *sheet) addPending(counts *ledger) {
	before := len(s.text)
	s.text = counts.appendPending(s.text)
	if len(s.text) > before {
		s.endBatch()
	}
}

func (s *sheet) endBatch() {
	s.version++
	s.text = lines.Append(s.text, strconv.FormatInt(s.version, 10))
}

func (s *sheet) isWasteful() bool { return len(s.text) > maxGrowth*s.summedBytes+slackBytes }

// sum leaves one line for each account.
func (s *sheet) sum(counts *ledger) {
	if s.summedAt == s.version {
		return
	}
	s.text = counts.appendWritten(make([]byte, 0, len(s.text)))
	s.endBatch()
	s.summedBytes = len(s.text)
	s.summedAt = s.version
}

func (s *sheet) each(add func(counted item, amount int64)) error {
	for fields := range lines.Read(s.text) {
		if len(fields)%2 == 0 {
			return s.damaged()
		}
		for pair := range slices.Chunk(fields[1:], 2) {
			amount, err := strconv.ParseInt(pair[1], 10, 64)
			if err != nil {
				return s.damaged()
			}
			add(item{account: fields[0], rule: pair[0]}, amount)
		}
	}
	return nil
}

// storedSheet leaves out a last batch that a crash cut short. The first is always stored whole.
func storedSheet(id sheetID, text []byte) (s sheet, err error) {
	s = sheet{sheetID: id, text: lines.Whole(text)}
	for len(s.text) > 0 {
		start := bytes.LastIndexByte(s.text[:len(s.text)-1], '\n') + 1
		for fields := range lines.Read(s.text[start:]) {
			if fields == nil {
				return sheet{}, id.damaged()
			}
			if len(fields) == 1 {
				s.version, err = strconv.ParseInt(fields[0], 10, 64)
				return s, err
			}
		}
		s.text = s.text[:start]
	}
	return sheet{}, id.damaged()
}

func (id sheetID) damaged() error { return fmt.Errorf("%s is damaged", id.fileName()) }

const fileSuffix = ".v1"

func (id sheetID) fileName() string { return id.day + "." + id.writer + fileSuffix }

func parseFileName(name string) (id sheetID, isSheet bool) {
	name, hasSuffix := strings.CutSuffix(name, fileSuffix)
	day, writer, hasWriter := strings.Cut(name, ".")
	return sheetID{day: day, writer: writer}, hasSuffix && hasWriter && len(day) == len(DayFormat)
}
