// Package form answers the requests of registration forms. It reads bodies with package
// entry, keeps rows with registry, sends codes with sms, and makes pages with view.
//
// To follow a registration, read:
//
//	opening.go   the stage that turns away whoever is early or late, before any room
//	routes.go    the stage at the end of the chain, and which handler has which path
//	submit.go    a submission, from its body to its row
//	code.go      proving a phone first; latecode.go, proving it after the reference
//	receipt.go   the reference and its status; find.go, getting a lost one back
//	own.go       opening one's own answers; correct.go, changing or withdrawing them
//	prove.go     taking a proof or a code; access.go, what each then allows
//	refusal.go   what each error is counted as, and what the visitor is told
//
// # Limits
//
// A solution buys one row, on any node and after any restart, because the row records it. A submission that fails
// spends none. Beyond the default allowance of an address, or of a pass behind a room, a submission needs a
// challenge of four times the work, which is good for six tries. A per_address that the operator writes is a hard
// limit instead, and failed look-ups of receipts then have an equal, separate one.
//
// The limit for one ID is counted apart for each pass, or else each address. Wrong tries at a proof count against
// it. A resend of the very same answers gets its reference even when it is spent, so guessing at a whole set of
// answers is bounded by the address's limit alone. A limit whose rate is changed by a reload starts counting
// afresh.
//
// The limits on codes are counted like any other, in Redis or on each node. A refusal by one of them spends neither
// the solution nor another limit.
//
// # Proof
//
// An ID alone opens nothing. An old row has no answer to a field that was added later, so its owner needs only the
// proof that they gave at the time. A person may change the unique value by at most two characters from the one
// that was first submitted, or last set by the staff.
//
// # The link in a late code
//
// Anyone can send any Host with another person's number. So without verify.origin, a link is made only from the
// address that Weir was reached on, or a name in its own certificate. Otherwise the SMS has no link, and a warning
// is logged.
//
// deploy/visitors.openapi.yaml describes the calls.
package form
