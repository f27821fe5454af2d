package weir

import (
	"errors"
	"math"
	"time"
)

// A Decision is a limit's answer, and its state just after.
type Decision struct {
	// Allowed reports whether the cost fitted. It is false with every error.
	Allowed bool
	// Limit is what an unused key can spend at once.
	Limit int64
	// Remaining is what this key can still spend now.
	Remaining int64
	// ResetAfter is the time until the key is as good as new.
	ResetAfter time.Duration
	// RetryAfter is, for a refusal, the time until the same cost fits if nothing
	// else is spent. It is Never for a cost that cannot fit.
	RetryAfter time.Duration
	// Delay is how long a LeakyBucket's caller must wait before going ahead.
	Delay time.Duration
	// Stamp lets the store recognise the charge in a refund. It is zero if
	// nothing was charged.
	Stamp int64
}

// Never is the RetryAfter of a cost above the limit's capacity.
const Never = time.Duration(math.MaxInt64)

var (
	// ErrUnavailable means that a shared store is unreachable and fails closed.
	ErrUnavailable = errors.New("weir: the store is unavailable")
	// ErrTooManyKeys means that a Memory store has no room for a new key without
	// pardoning another that has spent over half its allowance.
	ErrTooManyKeys = errors.New("weir: too many keys are near their limit; raise MaxKeys")
	// ErrNeverFits means that Wait was given a cost above the limit's capacity.
	ErrNeverFits = errors.New("weir: the cost is above the limit's capacity")
)

// tighterThan puts refusals first, then the longer wait, then less remaining.
func (d *Decision) tighterThan(other *Decision) bool {
	if d.Allowed != other.Allowed {
		return other.Allowed
	}
	return d.RetryAfter > other.RetryAfter || (d.RetryAfter == other.RetryAfter && d.Remaining < other.Remaining)
}
