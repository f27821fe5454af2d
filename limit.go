package weir

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Limit says how much one key may spend, and how that is counted.
type Limit struct {
	// Count per Period is the rate. A Count of zero refuses everything.
	Count  int64
	Period time.Duration

	// Name identifies the counters. Limiters with the same name and store share what
	// each key has spent, and each judges it by its own rate. Without a name, a
	// limiter has counters of its own; see UnnamedCounter for how processes share them.
	Name string

	// Algorithm defaults to TokenBucket.
	Algorithm Algorithm

	// Burst is how many a bucket admits at once. The default is Count.
	Burst int64

	// Queue is how many may wait in a LeakyBucket: another way to give a Burst
	// of Queue+1. MaxWait, if set, also refuses whoever would wait longer.
	Queue   int64
	MaxWait time.Duration

	// Zone places the midnight at which a FixedWindow of one day or one Month
	// starts. The default is UTC.
	Zone *time.Location

	// OnFailure overrides what a shared store does while it is unreachable.
	OnFailure FailureMode

	// Lease lets a shared store hand each node quota in blocks of this size,
	// which makes the limit approximate. The default, zero, is exact.
	Lease int64
}

// Month, as the Period of a FixedWindow, is the calendar month. To the other
// algorithms it is a month of average length.
const Month = 2629746 * time.Second

const day = 24 * time.Hour

// PerSecond returns a token bucket of count a second.
func PerSecond(count int64) Limit { return Limit{Count: count, Period: time.Second} }

// PerMinute returns a token bucket of count a minute.
func PerMinute(count int64) Limit { return Limit{Count: count, Period: time.Minute} }

// PerHour returns a token bucket of count an hour.
func PerHour(count int64) Limit { return Limit{Count: count, Period: time.Hour} }

// AtOnce returns a limit on work in flight, for [Limiter.Acquire].
func AtOnce(count int64) Limit {
	return Limit{Count: count, Period: 30 * time.Second, Algorithm: InFlight}
}

// Rate returns the limit's count and period.
func (l Limit) Rate() Rate { return Rate{Count: l.Count, Period: l.Period} }

// FollowsCalendar reports whether the limit's windows start at a midnight, so that it can have a Zone.
func (l Limit) FollowsCalendar() bool {
	return l.Algorithm == FixedWindow && (l.Period == day || l.Period == Month)
}

// Validate reports the first field that makes the limit unusable.
func (l Limit) Validate() error {
	_, err := newMeter(l)
	return err
}

// An Algorithm is a way of counting.
type Algorithm uint8

const (
	// TokenBucket admits Burst at once and refills steadily. Any span of time
	// sees at most Burst more than the rate allows.
	TokenBucket Algorithm = iota
	// LeakyBucket queues arrivals and releases them evenly spaced: an admitted
	// caller must first wait for Decision.Delay, as Limiter.Wait does.
	LeakyBucket
	// FixedWindow admits Count in each period of the clock, so twice Count can
	// pass around the edge between two windows.
	FixedWindow
	// SlidingWindow adds to the current window's count the share of the last
	// window's that still overlaps, as if those had been evenly spread.
	SlidingWindow
	// SlidingLog remembers each admission, and never admits more than Count in
	// any Period. Its memory follows the admissions.
	SlidingLog
	// InFlight admits Count at a time until they are released. Period is how
	// long a place outlives a process that dies holding it.
	InFlight
)

var algorithmNames = []string{"token-bucket", "leaky-bucket", "fixed-window", "sliding-window", "sliding-log", "in-flight"}

func (a Algorithm) String() string { return nameOf(algorithmNames, a) }

// UnmarshalText reads a name such as "sliding-log".
func (a *Algorithm) UnmarshalText(text []byte) error {
	return readName(algorithmNames, "algorithm", text, a)
}

// A FailureMode is what a shared store does while it cannot be reached.
type FailureMode uint8

const (
	// FailDefault leaves the choice to the store.
	FailDefault FailureMode = iota
	// FailLocal goes on limiting in this process alone.
	FailLocal
	// FailOpen admits everything.
	FailOpen
	// FailClosed admits nothing and returns ErrUnavailable.
	FailClosed
)

var failureModeNames = []string{"default", "local", "open", "closed"}

func (f FailureMode) String() string { return nameOf(failureModeNames, f) }

// UnmarshalText reads "local", "open" or "closed".
func (f *FailureMode) UnmarshalText(text []byte) error {
	return readName(failureModeNames, "failure mode", text, f)
}

func nameOf[E ~uint8](names []string, value E) string {
	if int(value) >= len(names) {
		return fmt.Sprintf("unknown(%d)", uint8(value))
	}
	return names[value]
}

func readName[E ~uint8](names []string, what string, text []byte, into *E) error {
	name := strings.NewReplacer("_", "-", " ", "-").Replace(strings.ToLower(strings.TrimSpace(string(text))))
	index := slices.Index(names, name)
	if index < 0 {
		return fmt.Errorf("unknown %s %q; use one of %s", what, text, strings.Join(names, ", "))
	}
	*into = E(index)
	return nil
}
