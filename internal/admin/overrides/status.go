package overrides

import (
	"net/netip"
	"slices"
	"time"

	"github.com/weir/weir/internal/clientaddr"
)

// A Status is what bans and the file's lists say of a client, whatever its counters say.
type Status struct {
	// Exempt means that the allow list has it.
	Exempt bool `json:"exempt,omitempty"`
	// BannedAs is the address, range or key whose ban covers the client for longest.
	BannedAs string `json:"banned_as,omitempty"`
	// BannedUntil is zero if the deny list has it.
	BannedUntil time.Time `json:"banned_until,omitzero"`
}

// KeyStatus returns the status of a key's value under a rule.
func (l *Limits) KeyStatus(rule, key string) Status {
	hash := HashKey(key)
	for _, ban := range l.Bans() {
		if ban.Rule == rule && ban.KeyHash == hash {
			return Status{BannedAs: ban.Client, BannedUntil: ban.Until}
		}
	}
	return Status{}
}

// RangeStatus returns what holds for a whole range, or one address. As in the engine,
// an allowed range wins over a ban only if it is narrower.
func (l *Limits) RangeStatus(client netip.Prefix) Status {
	l.mu.Lock()
	allow, deny := l.configured.Allow, l.configured.Deny
	l.mu.Unlock()
	covers := func(p netip.Prefix) bool { return p.Bits() <= client.Bits() && p.Contains(client.Addr()) }
	allowedBits := -1
	for _, allowed := range allow {
		if covers(allowed) {
			allowedBits = max(allowedBits, allowed.Bits())
		}
	}
	bars := func(p netip.Prefix) bool { return covers(p) && p.Bits() >= allowedBits }
	if i := slices.IndexFunc(deny, bars); i >= 0 {
		return Status{BannedAs: deny[i].String()}
	}
	for _, ban := range slices.Backward(l.Bans()) {
		banned, err := clientaddr.ParsePrefix(ban.Client)
		if ban.KeyHash == "" && err == nil && bars(banned) {
			return Status{BannedAs: ban.Client, BannedUntil: ban.Until}
		}
	}
	return Status{Exempt: allowedBits >= 0}
}
