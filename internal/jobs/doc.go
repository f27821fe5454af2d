// Package jobs takes registrations through their forms' steps, on River.
//
// A row is its own outbox: the relay gives it a job in the transaction that marks
// it as being checked. A job ends by deleting itself in the transaction that stores
// its result and queues what follows. So of two runs of one job only the first to
// finish counts, and nothing is left to prune.
//
// # Pace
//
// Workers divide each step's concurrency among themselves through leases in the database, and each part carries its
// share of the rate. So they need no Redis, and a step with a concurrency of 1 runs on one worker at a time.
//
// In a rush, each worker starts only 64 of a form's registrations a second, and as many notices. That is while its
// process's submissions wait for the database or for the CPU or, for registrations, while more than 2,000 a second
// arrive on all nodes. Codes never give way. An idle queue is looked at once a second.
//
// # Failures
//
// Only a step's own failures are attempts. A dead worker or database spends none, and a result is held until the
// database takes it. A check that was under way cannot undo a correction or a decision. On SIGTERM no new call
// starts, and those under way get the server's shutdown timeout. Jobs hold no answers.
//
// # Notices
//
// One person's notice overtakes those of a recheck of everyone. A notice that is no longer true when its turn comes
// is dropped.
//
// # Metrics
//
// The gauges are the same on every node. A scrape gets the last reading and starts the next, at most every 5 s.
package jobs
