package field

import (
	"cmp"
	"math/big"
	"regexp"
	"strings"
)

const maxNumberLength = 40

var (
	// The Arabic separators each have one meaning, so they are never ambiguous.
	numberSigns     = strings.NewReplacer("−", "-", "٬", " ", "'", " ", "’", " ", "،", ",")
	ambiguousNumber = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
	numberLayouts   = []*regexp.Regexp{
		regexp.MustCompile(`^(\d*|\d{1,3}(?: \d{3})+)(?:[.,٫](\d+))?$`),
		regexp.MustCompile(`^(\d{1,3}(?:,\d{3})+)(?:[.٫](\d+))?$`),
		regexp.MustCompile(`^(\d{1,3}(?:\.\d{3})+)(?:[,٫](\d+))?$`),
	}
)

// readNumber returns a decimal without grouping or needless zeros.
func (f *Field) readNumber(text string) (string, *Fault) {
	if allDigits(text) && (text[0] != '0' || text == "0") && len(text) <= maxNumberLength {
		return f.withinBounds(text)
	}
	text, negative := strings.CutPrefix(numberSigns.Replace(withoutJoiners(text)), "-")
	if !negative {
		text = strings.TrimPrefix(text, "+")
	}
	if ambiguousNumber.MatchString(text) {
		return "", &Fault{Cause: AmbiguousNumber}
	}
	if text == "" || len(text) > maxNumberLength {
		return "", &Fault{Cause: NotNumber}
	}
	for _, layout := range numberLayouts {
		parts := layout.FindStringSubmatch(text)
		if parts == nil {
			continue
		}
		value := cmp.Or(strings.TrimLeft(without(parts[1], " .,"), "0"), "0")
		if fraction := strings.TrimRight(parts[2], "0"); fraction != "" {
			value += "." + fraction
		}
		if negative && value != "0" {
			value = "-" + value
		}
		return f.withinBounds(value)
	}
	return "", &Fault{Cause: NotNumber}
}

// Decimal respells a number from JSON or YAML, where a point is always the
// decimal point, so that Read does not find it ambiguous.
func Decimal(literal string) string { return strings.Replace(literal, ".", "٫", 1) }

// Compare orders two canonical values of a Number or Date field.
func (f *Field) Compare(a, b string) int {
	if f.Type == Date {
		return strings.Compare(a, b)
	}
	if allDigits(a) && allDigits(b) {
		return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
	}
	x, _ := new(big.Rat).SetString(a)
	y, _ := new(big.Rat).SetString(b)
	return x.Cmp(y)
}

func (f *Field) withinBounds(value string) (string, *Fault) {
	if f.Min != "" && f.Compare(value, f.Min) < 0 {
		return "", &Fault{Cause: BelowMin, Bound: f.Min}
	}
	if f.Max != "" && f.Compare(value, f.Max) > 0 {
		return "", &Fault{Cause: AboveMax, Bound: f.Max}
	}
	return value, nil
}
