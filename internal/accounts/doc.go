// Package accounts keeps the API keys that an operator issues, and the accounts that they belong to.
//
// Every node has all of them in memory, so a request costs no lookup. They are stored as lines in a
// journal: a file, and with several nodes also a Redis stream. A node merges what it reads from
// either, and writes back to each what it lacks. So a node can start while Redis is away, and a Redis
// that comes back empty is filled again.
//
// Lines merge in any order: a revocation always wins, and so does an account's later version. Each node waits for
// new lines on a connection of its own.
//
// A node that cannot read Redis goes on believing the keys that it knows. It cannot tell being cut off from an
// outage, in which nobody can revoke anything, and refusing would make every outage of Redis one of the whole API.
// It says so in its log and metrics, and tries again four times a second. [Options.FailClosed] makes the other choice.
//
// A key is 130 random bits, and only its SHA-256 is stored. Names and labels are not encrypted, so that changing
// the secret cannot lose keys.
//
// # Stored format
//
// The journal is keys.v1 in the data folder, and the stream "weir:keys:v1", which never expires. record.go
// describes its lines, and package lines their checksums.
//
// Use is in usage/DAY.WRITER.v1, which usage/sheet.go describes. In Redis, "weir:{usage}:v1:DAY" is a hash of each
// writer's version, and "weir:{usage}:v1:DAY:WRITER" is that writer's sheet. Both are kept for 400 days.
package accounts
