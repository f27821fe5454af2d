// Package weir limits how often each of many clients may do something.
//
//	limiter := weir.Must(weir.New(weir.PerMinute(100)))
//	decision, err := limiter.Allow(ctx, userID)
//	if !decision.Allowed { /* come back after decision.RetryAfter */ }
//
// A [Limit] chooses the rate and the [Algorithm]. Counters live in [Memory]
// unless [WithStore] names another [Store], such as the one in package
// redisstore. [AllowAll] decides several limits together, [Limiter.Wait] and
// [Pool] pace work instead of refusing it, and package httplimit applies limits
// to HTTP servers and clients.
//
// Everything here is safe for concurrent use. Time is counted in microseconds.
//
// # Precision
//
// Buckets keep exact fractions, so no refill is lost to rounding. A rate that is no simple fraction, such as
// 1,031 a minute, runs slow by at most 0.1%, and usually by millionths. Periods go up to ten years, and a
// bucket's rate up to a billion a second. [New] refuses a limit that cannot be kept.
//
// Windows are aligned to the Unix epoch. A [SlidingWindow] counts whole requests, so under a limit of 1 it
// admits one in every two periods: use a [SlidingLog] for tiny limits.
//
// [Memory] uses the monotonic clock. With [MemoryOptions.Clock], [Limiter.Wait] follows that clock, and does
// not fail early for a deadline. Two keys share a counter if their 63-bit hashes collide, which for a new key
// among two million is a chance of 1 in 4 trillion. A large MaxKeys is split evenly over up to 64 shards, and
// each applies its share.
//
// # Refunds
//
// A refund returns only what still counts against the key: nothing once the window has ended, or the bucket
// would have refilled anyway. When a waiting caller leaves a [LeakyBucket], its place goes to the next
// arrival, which may then be released together with the last in line. The average rate holds.
//
// # Changing a limit
//
// A new limit with the same Name keeps what each key has spent. With 20 of 100 spent, a limit of 200 leaves
// 180, and a limit of 10 leaves none. Another algorithm starts afresh, except between the two buckets. A
// window's count lasts to the end of the new limit's window. What a smaller bucket cannot hold first drains
// at the old rate, unless that would take longer than the new bucket needs to fill.
//
// # Debts
//
// [Limiter.Settle] charges a cost even if it does not fit. Under 100 a minute, a key that is charged 250 at
// 0:00 can go on at these times:
//
//   - Either bucket: 1:30.6, as it refills from below empty.
//   - [FixedWindow]: 2:00, with 50 left, as each window pays up to 100.
//   - [SlidingWindow]: 2:30.6, as the window before still counts.
//   - [SlidingLog]: 2:00, with 50 left. The excess is dated in the periods to come, 100 to each, so it is
//     paid at most a period late.
//
// A debt follows a key to another limit of the same name, and is paid at that limit's rate. It stops growing
// at what ten years would pay, and a reset forgives it.
package weir
