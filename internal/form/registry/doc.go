// Package registry stores registrations: one row each, acknowledged only once
// it is committed.
//
// A row's subject is its unique answer. One row per subject, the registration,
// has an empty rival column. Any other row of that subject is a rival claim,
// and holds a digest of its proof there. So one unique index allows one
// registration per subject and one claim per proof. A row whose phone is not yet
// confirmed is neither: it holds a digest of all its answers there.
//
// # Writes
//
// Submissions that arrive during one commit share the next, up to 512, and a lone one is written at once. A steady
// stream waits up to 50 ms, to go in batches of 16. If the database refuses a row, the batch is split until that row
// fails alone. A submission fails at once if the database refuses connections or 8,192 are waiting, and within 3 s if
// the database does not reply, or 9 s while the process is short of CPU. After that, one submission at a time tries it.
//
// # References
//
// A reference is 12 random characters of Crockford's base 32. The first two are shared by about a thousand
// consecutive references, and the other 50 bits are its own. Case, spaces and dashes do not matter, O is read as 0,
// and I and L as 1.
//
// # Counts
//
// Counts and searches by phone use a copy of the rows in each node's memory: a byte for each, 2 more for each
// choice and 6 for each phone. A node reads every row once after it starts, and then only the blocks that have
// changed.
//
// Package database describes the tables.
package registry
