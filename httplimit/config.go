package httplimit

import (
	"net/http"
	"net/netip"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/clientaddr"
)

// Config describes a Middleware. Only Rules is needed.
type Config struct {
	// Rules are decided together: a request that one refuses spends no other.
	Rules []Rule
	// Store keeps the counters. The default is a new weir.Memory.
	Store weir.Store
	// Clients says how to find a client's address.
	Clients Clients

	// Exempt requests skip every rule. They are matched strictly.
	Exempt []Match
	// Allow lists addresses that skip every rule, and Deny addresses that get
	// 403. Where both cover an address the narrower range wins, then Deny.
	Allow, Deny []netip.Prefix

	// Headers chooses the RateLimit headers. Nil means Draft6, and an empty list none.
	Headers []Style
	// Origins may read a refusal even when they send credentials. Any origin may
	// read one when it sends none.
	Origins []string
	// OnRefuse, if set, writes the reply to a refused request, whose Retry-After
	// and RateLimit headers are already set.
	OnRefuse func(http.ResponseWriter, *http.Request, Refusal)

	// MaxFieldBody is the largest body that ByField reads. The default is 64 KiB.
	MaxFieldBody int64
	// MaxDelayed caps the requests held by a Delay or a leaky bucket; more get
	// 503. The default is 10,000.
	MaxDelayed int64

	// InContext lets handlers call FromContext and Settle. It costs a copy of each request.
	InContext bool
}

// Clients says how to find who sent a request: the nearest hop that is not a trusted proxy.
// Hops beyond it, which the client may have made up, are never read. The zero value believes no header.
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
}

// Address returns the client's address.
func (c *Clients) Address(r *http.Request) netip.Addr { return c.finder().Address(r) }

// Key returns the same text for every address that counts as one client.
func (c *Clients) Key(r *http.Request) string { return c.finder().Key(r) }

// ParsePrefix reads an address or a CIDR range, for the lists in Config and Clients.
func ParsePrefix(text string) (netip.Prefix, error) { return clientaddr.ParsePrefix(text) }

// A Style is one way of telling clients about their limits. The IETF draft keeps
// changing its syntax, so styles go by its numbers. Legacy can be sent beside one draft.
type Style string

const (
	// Legacy is X-RateLimit-Limit, -Remaining and -Reset, the last in Unix seconds.
	Legacy Style = "legacy"
	// Draft6 is RateLimit-Limit, -Remaining, -Reset and -Policy.
	Draft6 Style = "draft-6"
	// Draft7 is "RateLimit: limit=20, remaining=7, reset=41" and RateLimit-Policy.
	Draft7 Style = "draft-7"
	// Draft8 lists every rule, as `RateLimit: "login";r=7;t=41`. Drafts 9 to 11 are the same.
	Draft8 Style = "draft-8"
	// Draft12 lists every rule, as `RateLimit: "login";a=7;w=41`.
	Draft12 Style = "draft-12"
)
