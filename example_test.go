package weir_test

import (
	"context"
	"fmt"
	"time"

	"github.com/weir/weir"
)

func Example() {
	limiter := weir.Must(weir.New(weir.PerMinute(2)))
	for range 3 {
		decision, _ := limiter.Allow(context.Background(), "user-1")
		fmt.Println(decision.Allowed, decision.Remaining, decision.RetryAfter.Round(10*time.Second))
	}
	// Output:
	// true 1 0s
	// true 0 0s
	// false 0 30s
}

func ExampleAllowAll() {
	ctx := context.Background()
	perUser := weir.Must(weir.New(weir.PerHour(1)))
	overall := weir.Must(weir.New(weir.PerHour(10)))
	for range 5 {
		_, _ = weir.AllowAll(ctx, weir.Check{Limiter: perUser, Key: "user-1"}, weir.Check{Limiter: overall})
	}
	left, _ := overall.Peek(ctx, "")
	fmt.Println("refusals spent nothing:", left.Remaining)
	// Output: refusals spent nothing: 9
}

func ExampleLimiter_Refund() {
	ctx := context.Background()
	logins := weir.Must(weir.New(weir.Limit{Count: 5, Period: time.Hour, Algorithm: weir.SlidingLog}))

	attempt, _ := logins.Allow(ctx, "user-1")
	if passwordIsRight := true; attempt.Allowed && passwordIsRight {
		_ = logins.Refund(ctx, "user-1", 1, attempt)
	}
	left, _ := logins.Peek(ctx, "user-1")
	fmt.Println(left.Remaining)
	// Output: 5
}

func ExampleLimiter_Acquire() {
	exports := weir.Must(weir.New(weir.AtOnce(1)))
	first, release, _ := exports.Acquire(context.Background(), "user-1")
	defer release()
	second, _, _ := exports.Acquire(context.Background(), "user-1")
	fmt.Println(first.Allowed, second.Allowed)
	// Output: true false
}
