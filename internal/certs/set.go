// Package certs chooses among a listener's certificates by the name that a client asks for.
package certs

import (
	"crypto/tls"
	"crypto/x509"
	"slices"
	"strings"
	"time"
)

// A Set is a listener's certificates. It never changes, and the zero value is empty.
type Set struct {
	all []*tls.Certificate
	// byName has each name as the certificates write it, with any wildcard.
	byName map[string][]*tls.Certificate
}

// NewSet takes certificates that have their Leaf. The first is for clients that ask for no name that it knows.
func NewSet(certificates ...*tls.Certificate) Set {
	set := Set{all: certificates, byName: map[string][]*tls.Certificate{}}
	for _, certificate := range certificates {
		for _, name := range certificate.Leaf.DNSNames {
			name = strings.ToLower(name)
			set.byName[name] = append(set.byName[name], certificate)
		}
	}
	return set
}

// All returns the certificates in their order.
func (s Set) All() []*tls.Certificate { return s.all }

// For returns the certificates for a name: those that have the name itself, or else a wildcard
// for it, or else the first of the set. It returns none only for an empty set.
func (s Set) For(name string) []*tls.Certificate {
	name = strings.ToLower(name)
	if exact := s.byName[name]; exact != nil {
		return exact
	}
	_, parent, _ := strings.Cut(name, ".")
	if wildcards := s.byName["*."+parent]; wildcards != nil {
		return wildcards
	}
	return s.all[:min(len(s.all), 1)]
}

// Choose returns nil for an empty set. Of several for one name it takes one that the client can use,
// then one that has not expired, and then one without RSA, whose signatures cost the most.
func (s Set) Choose(hello *tls.ClientHelloInfo, now time.Time) (chosen *tls.Certificate) {
	candidates := s.For(hello.ServerName)
	if len(candidates) == 1 {
		return candidates[0]
	}
	var best []int
	for _, candidate := range candidates {
		merits := []int{
			merit(hello.SupportsCertificate(candidate) == nil),
			merit(now.Before(candidate.Leaf.NotAfter)),
			merit(candidate.Leaf.PublicKeyAlgorithm != x509.RSA),
		}
		if slices.Compare(merits, best) > 0 {
			chosen = candidate
			best = merits
		}
	}
	return chosen
}

func merit(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// Covers reports whether any certificate is for this name or address.
func (s Set) Covers(host string) bool {
	return slices.ContainsFunc(s.all, func(c *tls.Certificate) bool { return c.Leaf.VerifyHostname(host) == nil })
}

// FirstExpiry is the zero time for an empty set.
func (s Set) FirstExpiry() (first time.Time) {
	for _, certificate := range s.all {
		if first.IsZero() || certificate.Leaf.NotAfter.Before(first) {
			first = certificate.Leaf.NotAfter
		}
	}
	return first
}
