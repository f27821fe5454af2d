// Package store is where an operator's changes and the audit log are kept, for
// every node to see: files on one node, and Redis for several.
//
// On one node the files are bans.v1.json, shadow.v1.json, staff.v1.json, sessions.v1.json and audit.v1.jsonl, in the
// data folder. The audit log keeps its last 16 to 32 MiB. In Redis everything is encrypted with the secret.
//
// In a fleet each value has a version, and a removal is a version too: see versioned.go. Every node keeps the
// latest that it has seen in files of the same names, in the folder redis-copy, and puts back what Redis lacks. So
// a removal is lost only with Redis and the folder of every node that saw it. A node's audit.v1.jsonl there has
// its own entries.
//
// While Redis is away, what was in force stays. Admin calls are still carried out, and up to 10,000 audit entries
// wait in the node's memory. A command warns that it was not recorded.
package store
