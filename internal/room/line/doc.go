// Package line decides who goes into a waiting room, and when.
//
// The line is a state machine fed by a journal of commands. Each node applies
// the same entries to its own copy, so the rules exist once, whether the journal
// is a file or Redis, and neither a waiting person nor one inside waits for any I/O.
// Memory follows the people inside and at the door. Someone waiting takes one bit,
// unless the room gives one place to each account.
//
// A place is a number and a position is a subtraction. The shuffle is a keyed permutation, so it needs no list.
// Only joining, each ticket's first poll, the last few polls and changes to a session are written to the journal. A
// node is at most a quarter of a second behind it.
//
// # Admission
//
// No span of time gets more admissions than the rate allows plus the burst, and the burst is not used while there
// is a line. Places are called a few seconds ahead, and each admission is kept for the lowest place that is still
// polling. People who poll together are each booked an instant, evenly spaced and up to four seconds ahead. A
// booking holds a seat, and a pause or a lower rate does not cancel it. Someone who is late for theirs goes
// straight in.
//
// A person is passed over about three seconds after their poll was due. A new ticket's first poll is due within ten
// seconds. One that misses it is passed over without a wait, and is left out of the estimates and poll times of
// those behind it, though not of their positions. Tickets that are abandoned later are found out only at the front,
// and those behind a block of them come back at their next poll.
//
// The estimate comes from the rate, the capacity, the mean stay and the share of people who turn out to have left.
// In a full room it follows when the seats will free.
//
// # Accounts
//
// The line keeps an unkeyed digest of each account. When an account's turn is over, it can join again at the back.
// A ticket does not work with another account's key. Tickets from before the room had accounts stay good.
//
// # Failures
//
//   - Sessions and holds stand still while the journal is down.
//   - After kill -9 in a flood, up to 31 numbers are skipped.
//   - If the clock steps, the line keeps its pace, and a room that has opened stays open.
//   - One wrong byte is mended from its checksum at the next start, and the damaged file is kept as
//     NAME.line.damaged.
//   - Entries that cannot be read are skipped, with every number that they could have held. Some who were inside
//     may be called again. With Redis, a running node puts the whole line back.
//   - The file holds the snapshot twice. If both are lost the node does not start, and with Redis the line is on
//     hold.
package line
