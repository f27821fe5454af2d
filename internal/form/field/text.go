package field

import (
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/weir/weir/internal/digits"
)

// joiners are invisible, but part of the spelling of Persian and Indic names.
const joiners = "\u200c\u200d"

const tatweel = "\u0640"

// tidy removes what cannot be seen, and gives digits, accents and spaces one form.
func tidy(text string) string {
	if isTidyASCII(text) || isTidyWords(text) {
		return text
	}
	text = strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case strings.ContainsRune(joiners, r):
			return r
		case unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector,
			unicode.Other_Default_Ignorable_Code_Point, unicode.Noncharacter_Code_Point):
			return -1
		}
		return r
	}, text)
	return strings.Join(strings.Fields(norm.NFC.String(digits.ToASCII(text))), " ")
}

func isTidyASCII(text string) bool {
	previous := byte(' ')
	for i := range len(text) {
		c := text[i]
		if c < ' ' || c > '~' || (c == ' ' && previous == ' ') {
			return false
		}
		previous = c
	}
	return previous != ' '
}

// isTidyWords reports whether text is letters in their composed form, with one space between words, as most names are.
func isTidyWords(text string) bool {
	previous := ' '
	for _, r := range text {
		isLatin := ('A' <= r && r <= 'z') || ('À' <= r && r <= 'ÿ')
		isArabic := '\u0621' <= r && r <= '\u064a'
		if !isLatin && !isArabic && (r != ' ' || previous == ' ') {
			return false
		}
		previous = r
	}
	return previous != ' '
}

// fold makes tidy text that reads the same equal. Stored rows are indexed by
// its result, so a change here needs a migration.
func fold(text string) string {
	if isTidyASCII(text) {
		return strings.ToLower(text)
	}
	text = strings.ReplaceAll(withoutJoiners(norm.NFKC.String(text)), tatweel, "")
	return strings.Join(strings.Fields(cases.Fold().String(strings.ReplaceAll(text, "’", "'"))), " ")
}

func withoutJoiners(text string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(joiners, r) {
			return -1
		}
		return r
	}, text)
}

// without removes dashes, joiners and the given separators.
func without(text, separators string) string {
	return strings.Map(func(r rune) rune {
		if isDigit(r) {
			return r
		}
		if strings.ContainsRune(separators, r) || strings.ContainsRune(joiners, r) || unicode.Is(unicode.Dash, r) {
			return -1
		}
		return r
	}, text)
}

// Code returns a code as it was meant, whatever spaces, dashes, marks, digits
// and letter case it was typed with.
func Code(typed string) string { return strings.ToUpper(without(tidy(typed), " .")) }

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func allDigits(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return !isDigit(r) })
}
