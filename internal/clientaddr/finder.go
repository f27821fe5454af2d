// Package clientaddr finds out who sent a request, behind any trusted proxies.
package clientaddr

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/weir/weir/internal/stage"
)

// DefaultHeader is where a trusted proxy names the client, unless a Finder says otherwise.
const DefaultHeader = "X-Forwarded-For"

// With fewer ranges than this, trying each is quicker than looking any up.
const minIndexedRanges = 64

var nat64 = netip.MustParsePrefix("64:ff9b::/96")

// A Finder has the settings that httplimit.Clients documents. The zero value believes no header.
type Finder struct {
	TrustedProxies     []netip.Prefix
	Header             string
	IPv4Bits, IPv6Bits int

	trusted List
}

// Indexed returns a copy that stays quick with thousands of TrustedProxies, which must then not change.
func (f *Finder) Indexed() Finder {
	indexed := *f
	indexed.Header = http.CanonicalHeaderKey(f.Header)
	indexed.trusted = List{}
	if len(f.TrustedProxies) >= minIndexedRanges {
		indexed.trusted = NewList(f.TrustedProxies, nil)
	}
	return indexed
}

// Validate reports a prefix length that no address has.
func (f *Finder) Validate() error {
	if f.IPv4Bits < 0 || f.IPv4Bits > 32 || f.IPv6Bits < 0 || f.IPv6Bits > 128 {
		return fmt.Errorf("clients cannot be grouped by /%d and /%d: IPv4 has 32 bits and IPv6 128",
			f.IPv4Bits, f.IPv6Bits)
	}
	return nil
}

// A Client is the sender of a request.
type Client struct {
	Addr netip.Addr
	// text is the address's usual spelling, if the request already held it.
	text string
	// bits is how much of the address makes one client.
	bits int
}

// Key returns the same text for every address that counts as one client.
func (c Client) Key() string { return c.KeyIn(nil) }

// KeyIn is Key, but makes a range's text in texts, unless that is nil.
func (c *Client) KeyIn(texts *stage.Texts) string {
	if c.bits == c.Addr.BitLen() {
		if c.text == "" {
			return c.Addr.String()
		}
		return c.text
	}
	key := netip.PrefixFrom(c.Addr, c.bits).Masked().AppendTo(make([]byte, 0, 48))
	if texts == nil {
		return string(key)
	}
	return texts.Text(key)
}

// Find returns the nearest hop that is not a trusted proxy. Hops beyond it, which
// the client may have made up, are never read.
func (f *Finder) Find(r *stage.Request) (client Client) {
	f.FindInto(&client, r)
	return client
}

// FindInto is Find without the cost of copying a Client.
func (f *Finder) FindInto(client *Client, r *stage.Request) {
	f.parsePeer(client, r.RemoteAddr)
	if len(f.TrustedProxies) > 0 && f.trusts(client.Addr) {
		f.followHops(client, &r.Header)
	}
}

// Address is Find's address, for a handler.
func (f *Finder) Address(r *http.Request) netip.Addr { return f.findSender(r).Addr }

// Key is Find's key, for a handler.
func (f *Finder) Key(r *http.Request) string { return f.findSender(r).Key() }

func (f *Finder) findSender(r *http.Request) Client {
	return f.Find(&stage.Request{RemoteAddr: r.RemoteAddr, Header: *stage.HeaderOf(r.Header)})
}

// TrustsPeer reports whether a request's direct sender is a trusted proxy.
func (f *Finder) TrustsPeer(remoteAddr string) bool {
	if len(f.TrustedProxies) == 0 {
		return false
	}
	var peer Client
	f.parsePeer(&peer, remoteAddr)
	return f.trusts(peer.Addr)
}

func (f *Finder) trusts(addr netip.Addr) bool {
	if !f.trusted.IsEmpty() {
		return f.trusted.Lookup(addr) == Allowed
	}
	for _, prefix := range f.TrustedProxies {
		if prefix.Contains(addr) {
			return true
		}
	}
	return false
}

// followHops replaces a trusted proxy by the client that it names.
func (f *Finder) followHops(client *Client, header *stage.Header) {
	name := http.CanonicalHeaderKey(cmp.Or(f.Header, DefaultHeader))
	for _, rest := range slices.Backward(header.Values(name)) {
		for rest != "" {
			comma := strings.LastIndexByte(rest, ',')
			hop := strings.TrimSpace(rest[comma+1:])
			rest = rest[:max(comma, 0)]
			if hop == "" {
				continue
			}
			if name == "Forwarded" {
				hop = forwardedFor(hop)
			}
			next := f.Parse(hop)
			if !next.Addr.IsValid() {
				return
			}
			*client = next
			if !f.trusts(client.Addr) {
				return
			}
		}
	}
}

func (f *Finder) parsePeer(client *Client, remoteAddr string) {
	if remoteAddr == "@" { // a Unix socket
		remoteAddr = "127.0.0.1"
	}
	f.parse(client, remoteAddr)
}

func forwardedFor(element string) string {
	for pair := range strings.SplitSeq(element, ";") {
		if name, value, _ := strings.Cut(strings.TrimSpace(pair), "="); strings.EqualFold(name, "for") {
			return strings.Trim(value, `"`)
		}
	}
	return ""
}

// Parse reads an address with or without brackets, a port or a zone. Any other text gives an invalid Addr.
func (f *Finder) Parse(hop string) (client Client) {
	f.parse(&client, hop)
	return client
}

func (f *Finder) parse(client *Client, hop string) {
	if bracketed, ok := strings.CutPrefix(hop, "["); ok {
		hop, _, _ = strings.Cut(bracketed, "]")
	} else if colon := strings.IndexByte(hop, ':'); colon >= 0 && strings.IndexByte(hop[colon+1:], ':') < 0 {
		hop = hop[:colon]
	}
	addr, _ := netip.ParseAddr(hop)
	if !addr.Is4() {
		hop = "" // IPv6 has many spellings
		addr = addr.WithZone("").Unmap()
		if nat64.Contains(addr) {
			bytes := addr.As16()
			addr = netip.AddrFrom4([4]byte(bytes[12:]))
		}
	}
	client.Addr = addr
	client.text = hop
	if addr.Is4() {
		client.bits = cmp.Or(f.IPv4Bits, 32)
	} else {
		client.bits = cmp.Or(f.IPv6Bits, 56)
	}
}
