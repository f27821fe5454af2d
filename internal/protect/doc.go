// Package protect learns how many requests an upstream can work on at once, and holds it there.
//
// A meter compares replies with what they took when the upstream was at ease, and a controller turns
// its readings into a limit. A gate keeps that limit, with a fair queue for the excess. All of them are
// given the time, so tests drive them against model origins. A Guard is the gate as a stage, and a
// Gauge sets a waiting room's pace from the same readings.
//
// # The baseline
//
// The baseline is a mean for each kind of route, and never a minimum. It rises only on evidence: a lower limit did
// not lower latency, or the load was light. Between 1.1 and 1.7 times the baseline, the limit follows throughput.
// Nodes share nothing, but probe at the same instants of the wall clock.
//
// The tests take -seeds, to try more cases. The noisiest model origins miss their targets on some seeds.
//
// # Hostile clients
//
//   - A flood from one client delays only itself. Many addresses get a turn each, which calls for a room or keys.
//   - Hanging up early neither frees a slot sooner nor counts as slowness. It can shorten the wait of others, but
//     not below 100 ms.
//   - A trickled upload holds a slot only as long as a usual request. Bodies of up to 64 KiB are read before
//     queueing, so the queue holds at most that much for each request.
//   - A client who can make a route slow or fail lowers the limit, until cutting proves useless. If over 90% of
//     replies fail, the limit stays at its minimum.
package protect
