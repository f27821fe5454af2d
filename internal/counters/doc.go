// Package counters keeps what clients have spent attached to the right rule through
// edits and restarts: it gives rules' counters lasting names, and on a single node it
// keeps the counters in a file.
//
// A rule without a name keeps its counters when rules are added, removed or moved around it, and when its
// rate or its match is edited.
//
// # On one node
//
// The file limits.v1 holds the limits of an hour or longer: quotas, a rule's bans, and those of forms and
// rooms. It has a salt, and for each key 63 bits of a SHA-256 and its state. That is about 20 bytes, and a
// few more for each entry of a log. A window's debt is stored as its one hit.
//
// Changes are appended twice a second. The file is written anew when it passes twice its last size plus 1
// MiB, and a crash during that also loses the time that it took. A torn or damaged part is skipped, and the
// log says so. One node at a time can have the file.
//
// The file limit-names.v1.json says which counters belong to which rule.
//
// # In Redis
//
// The key "weir:limit-names:v1" holds the same JSON, until it has been unused for 400 days. Running nodes
// write it again within ten seconds if Redis loses it. A node that starts while Redis is away cannot read it,
// so its rules without a name count apart until Redis is back.
package counters
