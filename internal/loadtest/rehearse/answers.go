package rehearse

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nyaruka/phonenumbers"
	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/form"
	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/loadtest/report"
)

// plenty is more answers than any crowd needs.
const plenty = 1e18

// A question has count valid answers, all different, and value gives each.
type question struct {
	form.RehearsalField
	count uint64
	value func(n uint64) string
	// offset keeps its answers apart from those of the other fields that it is unique among.
	offset uint64
	// when and parent are the indexes of the fields that its rules read, or -1.
	when, parent int
	under        map[string][]string // its options, by the parent's answer
}

func newQuestion(described form.RehearsalField, fields []form.RehearsalField, people int) question {
	index := func(name string) int {
		return slices.IndexFunc(fields, func(f form.RehearsalField) bool { return f.Name == name })
	}
	q := question{RehearsalField: described, when: index(described.When), parent: index(described.DependsOn)}
	sharers := max(len(q.UniqueAmong), 1)
	q.count, q.value = inventor(described, uint64(people*sharers))
	q.offset = q.count / uint64(sharers) * uint64(max(slices.Index(q.UniqueAmong, q.Name), 0))
	if q.parent >= 0 {
		q.Identifies = false // some parents may have one option
		q.under = map[string][]string{}
		for i, parent := range q.Parents {
			q.under[parent] = append(q.under[parent], q.Options[i])
		}
	}
	return q
}

// answer returns the nth answer, given the earlier ones. It is empty if the field is not asked.
func (q *question) answer(n uint64, earlier []string) string {
	if q.when >= 0 && !slices.Contains(q.In, earlier[q.when]) {
		return ""
	}
	// The multiplier is a prime above every count, so no two answers meet.
	high, low := bits.Mul64((n+q.offset)%q.count+1, 11400714819323198549)
	if q.parent < 0 {
		return q.value(bits.Rem64(high, low, q.count))
	}
	options := q.under[earlier[q.parent]]
	if len(options) == 0 {
		return ""
	}
	return options[low>>32%uint64(len(options))]
}

// answers invents a valid form for each person, the same every time they send it.
type answers []question

func newAnswers(fields []form.RehearsalField, people int) (answers, error) {
	all := make(answers, len(fields))
	combinations := 1.0
	var names []string
	for i, described := range fields {
		all[i] = newQuestion(described, fields, people)
		if all[i].count == 0 {
			return nil, fmt.Errorf("no answer can be made up for the field %s", described.Name)
		}
		if all[i].Identifies {
			combinations *= float64(all[i].count)
			names = append(names, described.Name)
		}
	}
	if combinations < float64(people) {
		return nil, fmt.Errorf("%s can tell only %s made-up people apart, and the crowd with its bots is %s",
			strings.Join(names, " and "), report.Number(combinations), report.Count(people))
	}
	return all, nil
}

// appendJSON spreads people over each field's range, as a real crowd is: IDs in
// order would flatter the database's index.
func (a answers) appendJSON(out []byte, person int32) []byte {
	identity := uint64(person)
	given := make([]string, 0, 16)
	out = append(out, '{')
	for i := range a {
		q := &a[i]
		n := uint64(person)
		if q.Identifies {
			n = identity
			identity = identity / q.count
		}
		given = append(given, q.answer(n, given))
		if given[i] == "" {
			continue
		}
		if i > 0 {
			out = append(out, ',')
		}
		out = append(gjson.AppendJSONString(out, q.Name), ':')
		out = gjson.AppendJSONString(out, given[i])
	}
	return append(out, '}')
}

func inventor(f form.RehearsalField, people uint64) (count uint64, value func(uint64) string) {
	switch f.Type {
	case field.Digits:
		return numbered("", cmp.Or(f.Length, min(cmp.Or(f.MaxLength, 12), 12)))
	case field.Phone:
		return phones(f.Region, people)
	case field.Email:
		return plenty, func(n uint64) string { return "person" + strconv.FormatUint(n, 10) + "@rehearsal.invalid" }
	case field.Number:
		return numbers(f.Min, f.Max)
	case field.Date:
		return dates(f.Min, f.Max)
	case field.Choice:
		return uint64(len(f.Options)), func(n uint64) string { return f.Options[n] }
	case field.Checkbox:
		return 1, func(uint64) string { return "true" }
	}
	const name, digits = "تجربة ", 9
	if f.MaxLength == 0 || f.MaxLength >= len(name)+digits {
		return numbered(name, digits)
	}
	return numbered("", f.MaxLength)
}

func numbered(prefix string, digits int) (uint64, func(uint64) string) {
	zeros := strings.Repeat("0", digits)
	return uint64(min(math.Pow10(digits), plenty)), func(n uint64) string {
		text := strconv.FormatUint(n, 10)
		return prefix + zeros[len(text):] + text
	}
}

// phones varies the end of the region's example of a mobile number: as many digits
// as there must be, and as the form's own reader accepts.
func phones(region string, people uint64) (count uint64, value func(uint64) string) {
	region = cmp.Or(region, "DZ")
	example := cmp.Or(phonenumbers.GetExampleNumberForType(region, phonenumbers.MOBILE),
		phonenumbers.GetExampleNumber(region))
	if example == nil {
		return 0, nil
	}
	whole := phonenumbers.Format(example, phonenumbers.E164)
	reader := field.Field{Type: field.Phone, Region: region}
	for digits := 0; digits < len(phonenumbers.GetNationalSignificantNumber(example)) && count < people; digits++ {
		prefix := whole[:len(whole)-digits]
		for digit := range 10 {
			number := prefix + strings.Repeat(strconv.Itoa(digit), digits)
			if read, _ := reader.Read(number); read != number {
				return count, value
			}
		}
		count, value = 1, func(uint64) string { return whole }
		if digits > 0 {
			count, value = numbered(prefix, digits)
		}
	}
	return count, value
}

// numbers counts up from the lower bound, or down from the upper, in ones.
func numbers(least, most string) (uint64, func(uint64) string) {
	start := cmp.Or(least, most, "0")
	direction := int64(1)
	count := uint64(1e9)
	from, _ := new(big.Rat).SetString(start)
	if least == "" && most != "" {
		direction = -1
	} else if to, bounded := new(big.Rat).SetString(most); bounded {
		span, _ := to.Sub(to, from).Float64()
		count = uint64(min(span+1, 1e9))
	}
	_, fraction, _ := strings.Cut(start, ".")
	return count, func(n uint64) string {
		offset := big.NewRat(direction*int64(n), 1)
		return field.Decimal(offset.Add(offset, from).FloatString(len(fraction)))
	}
}

func dates(earliest, latest string) (uint64, func(uint64) string) {
	const years, daySeconds = 50, 24 * 60 * 60
	to, _ := time.Parse(time.DateOnly, cmp.Or(latest, "2000-01-01"))
	from := to.AddDate(-years, 0, 0)
	if earliest != "" {
		from, _ = time.Parse(time.DateOnly, earliest)
		if latest == "" {
			to = from.AddDate(years, 0, 0)
		}
	}
	count := uint64((to.Unix()-from.Unix())/daySeconds + 1)
	return count, func(n uint64) string { return from.AddDate(0, 0, int(n)).Format(time.DateOnly) }
}
