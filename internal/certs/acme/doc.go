// Package acme gets a certificate from an authority that speaks RFC 8555, and renews it. Nodes that share
// a store share the certificate: one of them orders it, and any of them can answer the authority's challenge.
//
// The certificate has a P-256 key. The authority checks each name on port 443 or, if plain HTTP is
// redirected, on port 80, and after a failure the other port is tried. A failed order is tried again after 10
// s, and then ever more slowly, down to every 15 minutes.
//
// Each node keeps its own copy in acme/v1 in its data folder. So it can start while Redis is down, and
// refills a Redis that comes back empty.
//
// The client is golang.org/x/crypto/acme, whose module is in the build anyway. certmagic would bring its own
// logger, a DNS stack, and OCSP to turn off.
package acme
