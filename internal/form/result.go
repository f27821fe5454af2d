package form

import (
	"errors"
	"slices"

	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/form/registry"
)

// A Result is what became of a submission, as metrics count it.
type Result string

// The results.
const (
	Registered  Result = "registered"
	Resent      Result = "resent"
	Rival       Result = "rival"
	Unconfirmed Result = "unconfirmed"
	Confirmed   Result = "confirmed"
	Opened      Result = "opened"
	Corrected   Result = "corrected"
	Withdrawn   Result = "withdrawn"
	Answered    Result = "answered" // a place was accepted or declined
	Rehearsed   Result = "rehearsed"
	Invalid     Result = "invalid"
	Unsolved    Result = "unsolved"
	OutOfTime   Result = "not_open"
	Unverified  Result = "unverified"
	CodeSent    Result = "code_sent"
	CodeRefused Result = "code_refused"
	Limited     Result = "limited"
	Unavailable Result = "unavailable"
	Failed      Result = "failed"
)

var results = []Result{
	Registered, Resent, Rival, Unconfirmed, Confirmed, Rehearsed, Invalid, Unsolved, OutOfTime,
	Unverified, CodeSent, CodeRefused, Limited, Unavailable, Failed, Opened, Corrected, Withdrawn, Answered,
}

var unsolvedErrors = []error{
	challenge.ErrMissing, challenge.ErrInvalid, challenge.ErrExpired, challenge.ErrSpent, registry.ErrSolutionSpent,
}

// resultOf sorts an error. One that it does not know is an outage.
func resultOf(err error) Result {
	_, limited := errors.AsType[*overLimit](err)
	_, early := errors.AsType[tooEarly](err)
	_, tooEasy := errors.AsType[challenge.TooEasy](err)
	switch {
	case limited:
		return Limited
	case early, errors.Is(err, registry.ErrClosed):
		return OutOfTime
	case codeCause(err) != "":
		return Unverified
	case tooEasy, slices.ContainsFunc(unsolvedErrors, func(known error) bool { return errors.Is(err, known) }):
		return Unsolved
	case errors.Is(err, registry.ErrKeyReused):
		return Invalid
	case errors.Is(err, registry.ErrRefused):
		return Failed
	}
	return Unavailable
}

// isOutage reports whether err is Weir's own failure, and no verdict on the submission.
func isOutage(err error) bool { return err != nil && resultOf(err) == Unavailable }
