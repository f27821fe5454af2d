package sms

import (
	"hash/maphash"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/nyaruka/phonenumbers"
)

// Regions are the two-letter codes of the countries that may be texted.
type Regions []string

// Allow reports whether a number in E.164 form may be a mobile in one of the regions.
// Where a numbering plan does not tell mobiles from fixed lines, both pass.
//
// The library's list of ranges ages faster than a deployed binary. So a number that it
// does not know passes if it is as long as the country's mobiles and starts as some do.
func (r Regions) Allow(number string) bool {
	parsed, err := phonenumbers.Parse(number, "")
	if err != nil {
		return false
	}
	switch phonenumbers.GetNumberType(parsed) {
	case phonenumbers.MOBILE, phonenumbers.FIXED_LINE_OR_MOBILE:
		return slices.Contains(r, phonenumbers.GetRegionCodeForNumber(parsed))
	case phonenumbers.UNKNOWN:
		return slices.ContainsFunc(r, func(region string) bool { return isNearMobiles(parsed, region) })
	}
	return false
}

// isNearMobiles reports whether changing a number's second and third digits can make it a known mobile.
func isNearMobiles(number *phonenumbers.PhoneNumber, region string) bool {
	national := phonenumbers.GetNationalSignificantNumber(number)
	if int(number.GetCountryCode()) != phonenumbers.GetCountryCodeForRegion(region) || len(national) < 4 {
		return false
	}
	for digits := 100; digits < 200; digits++ {
		neighbour, err := strconv.ParseUint(national[:1]+strconv.Itoa(digits)[1:]+national[3:], 10, 64)
		if err != nil {
			return false
		}
		candidate := &phonenumbers.PhoneNumber{CountryCode: number.CountryCode, NationalNumber: &neighbour}
		isMobile := phonenumbers.GetNumberType(candidate) == phonenumbers.MOBILE
		if isMobile && phonenumbers.GetRegionCodeForNumber(candidate) == region {
			return true
		}
	}
	return false
}

// mobiles remembers the latest numbers that some Regions allowed, as each is asked about several times.
type mobiles struct {
	regions Regions
	seed    maphash.Seed
	allowed [1 << 14]atomic.Uint64 // hashes, each in the place that it names
}

func newMobiles(regions Regions) *mobiles {
	return &mobiles{regions: regions, seed: maphash.MakeSeed()}
}

func (m *mobiles) allow(number string) bool {
	hash := maphash.String(m.seed, number)
	place := &m.allowed[hash%uint64(len(m.allowed))]
	if place.Load() == hash {
		return true
	}
	isAllowed := m.regions.Allow(number)
	if isAllowed {
		place.Store(hash)
	}
	return isAllowed
}
