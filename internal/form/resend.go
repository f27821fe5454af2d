package form

import (
	"errors"
	"time"

	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/form/entry"
	"github.com/weir/weir/internal/form/registry"
)

// findEarlier looks for a row with the very answers of an entry that the form refuses. The form may have
// changed since they were taken, and their sender must not be told that nothing was registered.
func (x *exchange) findEarlier(e *entry.Entry, key string) (outcome registry.Outcome, found bool) {
	submission := registry.Submission{Values: make([]string, len(x.Fields)), Key: key, Others: e.Unknown, ResendOnly: true}
	for i := range x.Fields {
		submission.Values[i] = x.Fields[i].ReadLoosely(e.Typed[i])
	}
	if e.IsGarbled() || !x.CanProve(submission.Values) {
		return outcome, false
	}
	if x.Challenge {
		proof, err := x.services.Challenger.VerifyAt(e.Solution, x.request.Now())
		if err != nil && !errors.Is(err, challenge.ErrExpired) {
			return outcome, false
		}
		submission.Solution = solutionID(proof)
	}
	// This has its own allowance, so that slips cost nobody a submission and guesses are still bounded.
	if _, err := x.spendAllowance(x.limits.earlier, e.Solution); err != nil {
		return outcome, false
	}
	outcome, err := x.register.Submit(submission, time.Now())
	return outcome, err == nil
}
