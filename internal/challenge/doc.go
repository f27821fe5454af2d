// Package challenge asks for an ALTCHA proof of work, and accepts each one once.
//
// The server picks a secret counter and derives one cheap key from it. The client
// gets half of that key and tries counters until it has the rest. The signature
// covers the parameters and the whole key, so checking a solution, good or bad,
// is one HMAC and never a derivation.
//
// # Work
//
// Issuing costs one derivation of 250 PBKDF2 rounds, and stores nothing. For each unit of work the client does up
// to 12,000 of them, and 6,000 on average. A challenge of N units, from 1 to 32, is accepted wherever N or less is
// asked. On a busy node the greater of the two rises applies. With the difficulty, the total stops at 160 times the
// default, so that a phone can finish in time.
//
// # Spending
//
// Each challenge names the record of used solutions that it belongs to: the node's memory, or Redis. If that record
// is lost, so are its challenges, so a restart allows no second use. A form records the solution in its database
// instead. A reload keeps every solution good, and every used one used. While Redis is unreachable, a solution
// works only on the node that issued it. A node remembers four million solutions at a time, and answers 503 beyond
// that.
//
// # The solver
//
// It uses all of a device's cores. Without HTTPS, browsers withhold Web Crypto, so it falls back on fast-sha256,
// which is pinned in scripts/refresh-thirdparty and has its licence in internal/web/thirdparty.
package challenge
