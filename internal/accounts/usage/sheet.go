package usage

import (
	"bytes"
	"errors"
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

var errDamaged = errors.New("a line is damaged")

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

func addUp(totals map[item]int64, text []byte) error {
	for fields := range lines.Read(text) {
		if len(fields)%2 == 0 {
			return errDamaged
		}
		for pair := range slices.Chunk(fields[1:], 2) {
			amount, err := strconv.ParseInt(pair[1], 10, 64)
			if err != nil {
				return errDamaged
			}
			totals[item{account: fields[0], rule: pair[0]}] += amount
		}
	}
	return nil
}

// finished returns a stored text up to its last version, leaving out a batch that a crash cut short.
func finished(text []byte) (whole []byte, version int64) {
	text = lines.Whole(text)
	for len(text) > 0 {
		start := bytes.LastIndexByte(text[:len(text)-1], '\n') + 1
		for fields := range lines.Read(text[start:]) {
			if len(fields) == 1 {
				version, _ = strconv.ParseInt(fields[0], 10, 64)
				return text, version
			}
		}
		text = text[:start]
	}
	return nil, 0
}

const fileSuffix = ".v1"

func (id sheetID) fileName() string { return id.day + "." + id.writer + fileSuffix }

func parseFileName(name string) (id sheetID, isSheet bool) {
	name, hasSuffix := strings.CutSuffix(name, fileSuffix)
	day, writer, hasWriter := strings.Cut(name, ".")
	return sheetID{day: day, writer: writer}, hasSuffix && hasWriter && len(day) == len(DayFormat)
}
