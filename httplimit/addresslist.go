package httplimit

import (
	"net/netip"
	"slices"
)

type standing uint8

const (
	unlisted standing = iota
	allowed
	denied
)

// addressList costs one lookup for each prefix length in use, however long it is.
type addressList struct {
	ranges  map[netip.Prefix]standing
	lengths []int // longest first
}

func newAddressList(allow, deny []netip.Prefix) addressList {
	list := addressList{ranges: map[netip.Prefix]standing{}}
	add := func(prefixes []netip.Prefix, s standing) {
		for _, prefix := range prefixes {
			list.ranges[prefix.Masked()] = s
			list.lengths = append(list.lengths, prefix.Bits())
		}
	}
	add(allow, allowed)
	add(deny, denied)
	slices.SortFunc(list.lengths, func(a, b int) int { return b - a })
	list.lengths = slices.Clone(slices.Compact(list.lengths))
	return list
}

func (l addressList) standing(addr netip.Addr) standing {
	for _, bits := range l.lengths {
		if prefix, err := addr.Prefix(bits); err == nil && l.ranges[prefix] != unlisted {
			return l.ranges[prefix]
		}
	}
	return unlisted
}
