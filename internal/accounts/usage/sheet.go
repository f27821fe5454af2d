package usage

import (
	"bytes"
	"errors"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/accounts/lines"
)

// A sheet is summed anew when it has grown by its own size and this much.
const slackBytes = 256 << 10

var errDamaged = errors.New("a line is damaged")

// An item is what is counted: an account's spending under a rule or, without one, its requests.
type item struct{ account, rule string }

// A sheetID names one process's counts for one day. Only that process writes them, so
// a copy can be stored any number of times, and the sum of all sheets is exact.
type sheetID struct{ day, writer string }

// A sheet's text is lines of ACCOUNT, RULE and AMOUNT, which add up. After each
// batch of them comes a line with only the version, which grows.
type sheet struct {
	sheetID
	// text is only added to or replaced, so a slice of it can be kept.
	text    []byte
	version int64
	// summedBytes is the text's length when it last had one line for each item, and summedAt the version then.
	summedBytes int
	summedAt    int64
}

func (s *sheet) add(amounts map[item]int64) {
	for item, amount := range amounts {
		s.text = lines.Append(s.text, item.account, item.rule, strconv.FormatInt(amount, 10))
	}
	s.version++
	s.text = lines.Append(s.text, strconv.FormatInt(s.version, 10))
}

func (s *sheet) isWasteful() bool { return len(s.text) > 2*s.summedBytes+slackBytes }

// sum leaves one line for each item.
func (s *sheet) sum() {
	if s.summedAt == s.version {
		return
	}
	totals := map[item]int64{}
	_ = addUp(totals, s.text) // this process wrote it
	s.text = make([]byte, 0, len(s.text)/2)
	s.add(totals)
	s.summedBytes = len(s.text)
	s.summedAt = s.version
}

func addUp(totals map[item]int64, text []byte) error {
	for fields := range lines.Read(text) {
		if len(fields) == 1 {
			continue
		}
		if len(fields) != 3 {
			return errDamaged
		}
		amount, err := strconv.ParseInt(fields[2], 10, 64)
		if err != nil {
			return errDamaged
		}
		totals[item{account: fields[0], rule: fields[1]}] += amount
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
