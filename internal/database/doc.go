// Package database opens SQLite or PostgreSQL with durable commits and small
// pools, and keeps the schema up to date.
//
// SQLite has one writer and four readers, a write-ahead log and synchronous=FULL. Open changes nothing and fails if
// the file is empty, or if its log holds writes while the file is missing, has a damaged header or is a restored
// backup. SQLite would discard that log, or mix it into the wrong file.
//
// On PostgreSQL each commit is flushed, even if synchronous_commit is off. There are no named statements, session
// settings or session locks, so PgBouncer can pool by transaction. Submissions are stored by the function
// weir_insert.
//
// Migrations run in one transaction under a lock, so a crash leaves nothing half done.
//
// # Tables
//
//   - weir_schema: the migrations applied.
//   - weir_forms: each form's id, its name, and the field that it is unique_by.
//   - weir_registrations: one row for each registration or rival claim.
//   - weir_values: which row holds each further unique value, by its digest.
//   - weir_updates: the registrations whose change has yet to reach the steps that take updates.
//   - weir_history, weir_notices, weir_retention: who changed what; who is still to be told; when answers are
//     erased.
//   - weir_blocks: which blocks of 1,024 rows have changed. Triggers keep it, so that counts read only those.
//   - weir_draws, weir_lists: each draw's seal and summary; its sealed list.
//   - weir_places, weir_place_changes: winners, reserves and those left out; what has happened to their places.
//   - weir_workers: each live worker's lease, and its share of each step's concurrency.
//   - weir_codes, weir_letters: one-time codes, and those that wait to be sent, encrypted.
//   - weir_sms_days, weir_sms_queue: the messages paid for on each day; the counts and the gateway's state.
//   - weir_rehearsals, weir_rehearsal_*: when rehearsals end; their codes.
//   - river_*: the jobs that are unfinished or have failed. These are made when workers are first needed.
//
// # Columns of weir_registrations
//
//   - id: the order stored, with gaps.
//   - received_at: Unix time in milliseconds.
//   - form: the id in weir_forms.
//   - reference: unique over all forms.
//   - subject: the unique answer as it is compared, or a digest if it is long or the form has none.
//   - rival: empty for the registration, and otherwise a digest. It is unique with subject and form.
//   - request_key, solution: a digest of the Idempotency-Key; the challenge that was spent. Each is unique or null.
//   - status: unconfirmed, received, checking, accepted, rejected, dismissed or withdrawn.
//   - reason, decided: why it was rejected; whether the verdict is the staff's.
//   - run, earlier: how often the row has entered its steps; how far it had come before.
//   - language: the visitor's.
//   - answers: a JSON object of strings, as text.
package database
