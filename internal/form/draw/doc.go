// Package draw runs a lottery that anyone can check from its published files.
// docs/draws.md gives the method, which a format number fixes for good.
//
// # The files
//
//   - entries.csv has the columns reference and group. The group is empty without quotas. The rows are sorted, so
//     their order tells nothing.
//   - seal.json has the format (1), the quotas by group, the source of randomness, and the SHA-256 of entries.csv.
//   - draw.json has the SHA-256 of seal.json, the randomness, and the SHA-256 of results.csv.
//   - results.csv has rank, reference, group, place and outcome, for everyone. The place counts within the group.
//     The outcome is winner, reserve or not_drawn.
//   - changes.csv has at, event, reference, group, accept_by and accept_within (in seconds), in the order in which
//     they happened. The event is deadline, promoted, extended, accepted, declined, lapsed, withdrawn, erased or
//     disqualified. The file only grows, so an earlier copy must be the start of a later one.
//
// # The randomness
//
// It is either the signature of a round of drand's quicknet, in lower-case hexadecimal, which is checked against
// that network's public key, or a ceremony's value, reduced to its digits and capital Latin letters, of which it
// needs at least 10.
//
// # Verifying the changes
//
// Each promotion must have a freed place in its group, come in turn, and give the announced time. No place may
// lapse early. An extension, which makes up for a late SMS or an outage, may only move a winner's deadline later.
package draw
