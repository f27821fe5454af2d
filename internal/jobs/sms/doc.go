// Package sms sends text messages within a daily budget, and keeps one-time codes.
// No error or log line of its own holds a number, a text or a gateway's address.
//
// Codes is what a form calls. It puts letters, each the message of one code, in the
// Outbox, which is a few tables that all nodes share. A Sender claims them from there,
// hands them to a Gateway, and settles the result. Every call on the Outbox is a
// function over a ledger: the rows that its batch needs, loaded and saved once.
//
// # The budget
//
// A send that may have gone out is counted. One that waits in a queue, or that the gateway plainly refused, is not.
// Kannel's "202 3: Queued for later delivery" means that its link to the carrier is down. Such a message is not
// sent again: its cost is set aside, and counted once another message gets through.
//
// # Gateways
//
// To Kannel, text outside the GSM alphabet goes as UCS-2. Codes carry a validity, and prompt ones a priority. A
// gateway counts as down after one queued message, 3 failures in a row or 20 refusals in a row. It is then tried
// with one code at a time, from once a second down to once a minute, until one is sent.
//
// # The queue
//
// A prompt code is one that a person waits for at the form. It is dropped if it cannot go within 10 minutes. Late
// codes go in order of arrival. Prompt ones go first, but while late ones are backed up, only enough are granted to
// take a quarter of the rate. The estimate allows for that, for the gateway's measured speed, and for the budget of
// this and later days.
//
// A late code fails if the gateway refuses the number, or fails for about seven hours. A gateway that cannot be
// reached is tried for as long as it takes. While the database has not stored what became of a message, that
// process sends no further code, so a slow database causes no copy.
//
// A number in a range that the list of ranges does not know counts as a mobile if it has the length and the first
// digit of its country's mobiles.
package sms
