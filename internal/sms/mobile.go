package sms

import (
	"slices"

	"github.com/nyaruka/phonenumbers"
)

// Regions are the two-letter codes of the countries that may be texted.
type Regions []string

// Allow reports whether a number in E.164 form is a mobile in one of the regions.
// Where a numbering plan does not tell mobiles from fixed lines, both pass.
func (r Regions) Allow(number string) bool {
	parsed, err := phonenumbers.Parse(number, "")
	if err != nil || !slices.Contains(r, phonenumbers.GetRegionCodeForNumber(parsed)) {
		return false
	}
	kind := phonenumbers.GetNumberType(parsed)
	return kind == phonenumbers.MOBILE || kind == phonenumbers.FIXED_LINE_OR_MOBILE
}
