// Package redisstore shares limits between processes through Redis 7 or Valkey:
// a single server, Sentinel or Cluster.
//
//	store, err := redisstore.Open(redisstore.Options{URL: "redis://127.0.0.1:6379"})
//	limiter, err := weir.New(weir.Limit{Name: "api", Count: 100, Period: time.Minute}, weir.WithStore(store))
//
// Decisions are made on Redis's clock, and are exact unless a limit has a Lease. A
// group of checks is atomic, except on a Cluster when its keys differ: those are
// decided in turn, and refunded if a later one refuses. Concurrent decisions share
// round trips, a client known to be over its limit is refused without one, and
// while Redis is away each limit follows its weir.FailureMode.
//
// # Round trips
//
// A lone decision goes to Redis at once. Those that arrive while a call is in flight share the next, which
// starts early once 24 are waiting. On a Cluster, keys spread over 64 slots, all limits on one client key
// share a slot, and calls are shared only within a slot. If Redis's clock steps back, the step counts as no
// time.
//
// A log costs Redis several commands for each decision, and time in proportion to the entries that expire
// together.
//
// # Leases
//
// Unused quota goes back after [LeaseTime], or when its window ends. When no whole block is left, the key is
// decided exactly. With N nodes, up to N blocks may be refused while nodes hold them unused, and any span of
// time may see that many that were charged just before it.
//
// # Outages
//
// Three failed calls in a row open a circuit breaker, one for each slot of a Cluster. A background probe
// closes it when Redis accepts writes again within the time-out. Under weir.FailOpen, a cost that could never
// fit is still refused.
//
// What a node admits or settles meanwhile under a lasting limit is charged to Redis before the breaker
// closes. These debts are kept in memory, up to 32 MiB, and the log counts any beyond that. A call that timed
// out may still have run, so it is never sent again. It leaves a receipt in Redis, from which the node learns
// whether to charge it.
//
// # Stored format
//
// A counter's key looks like "weir:{37}api:b:Zk3…". It has the prefix, a slot tag, the limit's name, a letter
// for the stored form, and 128 bits of a SHA-256 over the salt and the client's key. Every counter expires
// soon after it would be as good as new. Numbers are little-endian doubles.
//
//   - b, either bucket: the time, the debt, and the two units that it was counted in. While overdrawn, also
//     its capacity.
//   - f and s, a fixed and a sliding window: the window's end, its count, and the last window's count. While
//     overdrawn, also what it owes.
//   - l, a sliding log or places in flight: a sorted set of times and costs, and the total. What is owed lies
//     in the future, and its member ends in "d".
//
// There are three other kinds of key:
//
//   - "weir:{00}#salt:1:…" holds the salt, sealed under one secret, until it has been unused for 400 days.
//     The salt comes from the first secret ever used. Running nodes write it again within ten seconds if
//     Redis loses it.
//   - "weir:{00}#first-used:NAME" holds, for 400 days, when the search for a limit's former counters began.
//   - "weir:{NN}#receipt:…" holds the number of a node's last call, until it has been unused for a day.
//
// A key with no counter starts from a copy of those under its limit's former names: see weir.WithFormerNames.
// If Redis held no salt when a node first came with several secrets, the counter is also looked for under
// each of them. The search costs a round trip when a node first sees a key, and ends an hour after the last
// such counter must have expired.
package redisstore
