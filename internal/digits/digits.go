// Package digits reads decimal digits of any script.
package digits

import (
	"regexp"
	"strings"
	"unicode"
)

// ToASCII replaces every decimal digit in text by its ASCII form.
func ToASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII || !unicode.IsDigit(r) {
			return r
		}
		// Unicode keeps digits in runs from zero to nine, some of them adjacent.
		zero := r
		for unicode.IsDigit(zero - 1) {
			zero--
		}
		return '0' + (r-zero)%10
	}, text)
}

var (
	grouped    = regexp.MustCompile(`^\d{1,3}([,_ ]\d{3})+$`)
	separators = strings.NewReplacer(",", "", "_", "", " ", "")
)

// Ungroup turns a whole number such as "1,000,000" into plain digits, and leaves any other text alone.
func Ungroup(number string) string {
	if grouped.MatchString(number) {
		return separators.Replace(number)
	}
	return number
}
