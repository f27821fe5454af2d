package httplimit

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
)

// Clients finds out who sent a request. The zero value believes no header.
type Clients struct {
	// TrustedProxies may name the client in Header. A peer on a Unix socket counts
	// as 127.0.0.1.
	TrustedProxies []netip.Prefix
	// Header is the one header that is read: X-Forwarded-For (the default),
	// Forwarded, or one that holds an address, such as X-Real-IP.
	Header string
	// IPv4Bits and IPv6Bits say how much of an address makes one client. The
	// defaults are 32 and 56.
	IPv4Bits, IPv6Bits int

	trusted addressList
}

// With fewer ranges than this, trying each is quicker than looking any up.
const minIndexedRanges = 64

// Indexed returns a copy that stays quick with thousands of TrustedProxies, which
// must then not change. New does this by itself.
func (c *Clients) Indexed() Clients {
	indexed := *c
	if indexed.trusted = (addressList{}); len(c.TrustedProxies) >= minIndexedRanges {
		indexed.trusted = newAddressList(c.TrustedProxies, nil)
	}
	return indexed
}

var nat64 = netip.MustParsePrefix("64:ff9b::/96")

func (c *Clients) validate() error {
	if c.IPv4Bits < 0 || c.IPv4Bits > 32 || c.IPv6Bits < 0 || c.IPv6Bits > 128 {
		return fmt.Errorf("clients cannot be grouped by /%d and /%d: IPv4 has 32 bits and IPv6 128", c.IPv4Bits, c.IPv6Bits)
	}
	return nil
}

// Address returns the client's address: the nearest hop that is not a trusted
// proxy. Hops beyond it, which the client may have made up, are never read.
func (c *Clients) Address(r *http.Request) netip.Addr {
	addr, _ := c.find(r)
	return addr
}

// Key returns the same text for every address that counts as one client.
func (c *Clients) Key(r *http.Request) string {
	addr, text := c.find(r)
	return c.group(addr, text, nil)
}

// FromTrustedProxy reports whether the request's direct sender is trusted.
func (c *Clients) FromTrustedProxy(r *http.Request) bool {
	if len(c.TrustedProxies) == 0 {
		return false
	}
	peer, _ := peerOf(r)
	return c.trusts(peer)
}

func (c *Clients) trusts(addr netip.Addr) bool {
	if c.trusted.ranges != nil {
		return c.trusted.standing(addr) == allowed
	}
	for _, prefix := range c.TrustedProxies {
		if prefix.Contains(addr) {
			return true
		}
	}
	return false
}

func (c *Clients) group(addr netip.Addr, text string, texts *texts) string {
	bits := cmp.Or(c.IPv6Bits, 56)
	if addr.Is4() {
		bits = cmp.Or(c.IPv4Bits, 32)
	}
	switch {
	case bits != addr.BitLen():
		return texts.of(netip.PrefixFrom(addr, bits).Masked().AppendTo(make([]byte, 0, 48)))
	case text == "":
		return addr.String()
	default:
		return text
	}
}

// find also returns the address's usual spelling if the request already holds it.
func (c *Clients) find(r *http.Request) (addr netip.Addr, text string) {
	addr, text = peerOf(r)
	if !c.trusts(addr) {
		return addr, text
	}
	name := cmp.Or(c.Header, "X-Forwarded-For")
	standard := strings.EqualFold(name, "Forwarded")
	lines := r.Header.Values(name)
	for i := len(lines) - 1; i >= 0; i-- {
		for rest := lines[i]; rest != ""; {
			comma := strings.LastIndexByte(rest, ',')
			hop := strings.TrimSpace(rest[comma+1:])
			if rest = rest[:max(comma, 0)]; hop == "" {
				continue
			}
			if standard {
				hop = forwardedFor(hop)
			}
			next, nextText := parseHop(hop)
			if !next.IsValid() {
				return addr, text
			}
			if addr, text = next, nextText; !c.trusts(addr) {
				return addr, text
			}
		}
	}
	return addr, text
}

func peerOf(r *http.Request) (netip.Addr, string) {
	if r.RemoteAddr == "@" {
		return parseHop("127.0.0.1")
	}
	return parseHop(r.RemoteAddr)
}

func forwardedFor(element string) string {
	for pair := range strings.SplitSeq(element, ";") {
		if name, value, _ := strings.Cut(strings.TrimSpace(pair), "="); strings.EqualFold(name, "for") {
			return strings.Trim(value, `"`)
		}
	}
	return ""
}

// parseHop reads an address with or without brackets, a port or a zone.
func parseHop(hop string) (netip.Addr, string) {
	if bracketed, ok := strings.CutPrefix(hop, "["); ok {
		hop, _, _ = strings.Cut(bracketed, "]")
	} else if colon := strings.IndexByte(hop, ':'); colon >= 0 && strings.IndexByte(hop[colon+1:], ':') < 0 {
		hop = hop[:colon]
	}
	addr, _ := netip.ParseAddr(hop)
	if addr.Is4() {
		return addr, hop
	}
	if addr = addr.WithZone("").Unmap(); nat64.Contains(addr) {
		bytes := addr.As16()
		addr = netip.AddrFrom4([4]byte(bytes[12:]))
	}
	return addr, ""
}

// ParsePrefix reads an address or a CIDR range, for the lists in Config and Clients.
func ParsePrefix(text string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(text)
	if addr, addrErr := netip.ParseAddr(text); addrErr == nil && !strings.Contains(text, "/") { // a zone would swallow the length
		prefix, err = netip.PrefixFrom(addr, addr.BitLen()), nil
	}
	if err != nil {
		return prefix, fmt.Errorf("%q is not an address or a range such as 10.0.0.0/8", text)
	}
	if prefix.Addr().Is4In6() && prefix.Bits() >= 96 {
		prefix = netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-96)
	}
	return prefix.Masked(), nil
}
