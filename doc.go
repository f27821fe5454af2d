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
package weir
