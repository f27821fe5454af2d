package form

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/form/field"
)

// busyWork is the price of a request beyond the free allowance, in plain challenges.
const busyWork = 4

// perSolution is what one solution of busyWork buys: enough for a person to correct
// an answer, ask for a code and mistype it. A refused submission spends no solution,
// so without this bound one solution would buy any number of guesses.
var perSolution = weir.Rate{Count: 6, Period: challenge.Lifetime}

// perReference bounds the codes that a receipt can ask for, as that takes no solution.
var perReference = weir.Rate{Count: 5, Period: 24 * time.Hour}

// perCorrected bounds a person's corrections, as each runs the checks again and adds to the history.
var perCorrected = weir.Rate{Count: 10, Period: 24 * time.Hour}

// An AddressRate is how often one address may do something.
type AddressRate struct {
	weir.Rate
	// Shared makes room for the thousands of people who may be behind one carrier's
	// address: each holder of a room's pass is counted apart, and beyond the rate a
	// harder challenge is the price. Otherwise the rate is a hard limit.
	Shared bool
}

// limits are all of one form's.
type limits struct {
	submissions allowance
	earlier     allowance // for invalid answers, which are looked for among the rows
	id          *weir.Limiter
	corrections *weir.Limiter
	lookups     *weir.Limiter // nil for no limit

	// These are charged for each code, if the form verifies.
	codes                             allowance
	codeNumber, codeID, codeReference *weir.Limiter
}

// An allowance counts one kind of request against its sender, by an AddressRate.
type allowance struct {
	address *weir.Limiter
	// pass and solution are nil for a hard limit.
	pass, solution *weir.Limiter
}

func (f *Form) buildLimits(namePrefix string) (firstErr error) {
	newLimiter := func(kind string, rate weir.Rate) *weir.Limiter {
		limit := rate.Limit()
		limit.Name = namePrefix + "form-" + f.Name + "-" + kind
		limiter, err := weir.New(limit, weir.WithStore(f.services.Limits))
		firstErr = cmp.Or(firstErr, err)
		return limiter
	}
	newAllowance := func(prefix string, perAddress AddressRate, perPass weir.Rate) allowance {
		a := allowance{address: newLimiter(prefix+"address", perAddress.Rate)}
		if perAddress.Shared {
			a.pass = newLimiter(prefix+"pass", perPass)
			a.solution = newLimiter(prefix+"solution", perSolution)
		}
		return a
	}
	f.limits.submissions = newAllowance("", f.PerAddress, f.PerAddress.Rate)
	f.limits.earlier = newAllowance("earlier-", f.PerAddress, f.PerAddress.Rate)
	f.limits.id = newLimiter("id", f.PerID)
	f.limits.corrections = newLimiter("corrections", perCorrected)
	// A reference cannot be guessed, so by default a guesser must not cost their neighbours their receipts.
	if !f.PerAddress.Shared {
		f.limits.lookups = newLimiter("receipts", f.PerAddress.Rate)
	}
	if v := f.Verify; v != nil {
		f.limits.codes = newAllowance("code-", v.PerAddress, v.PerID) // a pass is one person, with one ID
		f.limits.codeNumber = newLimiter("code-number", v.PerNumber)
		f.limits.codeID = newLimiter("code-id", v.PerID)
		f.limits.codeReference = newLimiter("code-reference", perReference)
	}
	return firstErr
}

// overLimit is a limit's refusal.
type overLimit struct {
	limiter *weir.Limiter
	wait    time.Duration
	// cause is set if a code was refused, and codeValid if an earlier one still works.
	cause     field.Cause
	codeValid bool
}

func (o *overLimit) Error() string { return "over the limit " + o.limiter.Meter().Limit.Name }

// spend charges a key. It refuses with an *overLimit.
func spend(ctx context.Context, limiter *weir.Limiter, key string) (weir.Check, error) {
	decision, err := limiter.Allow(ctx, key)
	if err == nil && !decision.Allowed {
		err = &overLimit{limiter: limiter, wait: decision.RetryAfter}
	}
	return weir.Check{Limiter: limiter, Key: key, Decision: decision}, err
}

// refund gives back the charges that were made. A failure only leaves them spent.
func refund(charges ...weir.Check) { _ = weir.RefundAll(context.Background(), charges...) }

func (x *exchange) address() string {
	if x.foundAddress == "" {
		x.foundAddress = x.services.Clients.Find(x.request).Key()
	}
	return x.foundAddress
}

// sender names who sent the request: the holder of a room's pass or, without one, an address.
func (x *exchange) sender() string {
	if pass := x.request.Pass; pass.Key != "" {
		return pass.Room + "." + pass.Key
	}
	return x.address()
}

// spendAllowance charges the sender. solution may be empty. It refuses with an *overLimit or a challenge.TooEasy.
func (x *exchange) spendAllowance(a allowance, solution string) (weir.Check, error) {
	if a.solution == nil {
		return spend(x.r.Context(), a.address, x.address())
	}
	limiter := a.address
	if x.request.Pass.Key != "" {
		limiter = a.pass
	}
	charge, err := spend(x.r.Context(), limiter, x.sender())
	over, isSpent := errors.AsType[*overLimit](err)
	if !isSpent {
		return charge, err
	}
	price := challenge.TooEasy{Work: busyWork}
	if !x.Challenge {
		price.Wait = over.wait // this form's callers need not be able to solve
	}
	proof, err := x.services.Challenger.VerifyAt(solution, x.request.Now())
	if err != nil || proof.Work < busyWork {
		return weir.Check{}, price
	}
	charge, err = spend(x.r.Context(), a.solution, base64.RawURLEncoding.EncodeToString(proof.ID[:]))
	if _, isSpent := errors.AsType[*overLimit](err); isSpent {
		return charge, price
	}
	return charge, err
}

// spendOnID charges a try at a subject. Others may be waiting on the result, so it outlives its own request.
func (x *exchange) spendOnID(subject string) (weir.Check, error) {
	// A digest, to keep IDs out of the limits' store.
	key := sha256.Sum256([]byte(x.sender() + "\x00" + subject))
	return spend(context.Background(), x.limits.id, hex.EncodeToString(key[:12]))
}
