package form

import (
	"cmp"
	"encoding/base64"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/form/entry"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/jobs/sms"
	"github.com/weir/weir/internal/web/reply"
)

const maxKeyLength = 255

var errLongKey = errors.New("the Idempotency-Key is longer than 255 bytes")

func (x *exchange) submit() Result {
	isRehearsal, err := x.rehearsing(x.request)
	if err != nil {
		reply.Write(x.w, x.r, http.StatusForbidden, err.Error())
		return Invalid
	}
	key := strings.Trim(x.request.Header.Get("Idempotency-Key"), `"`)
	if len(key) > maxKeyLength {
		x.refuseUnreadable(errLongKey)
		return Invalid
	}
	e := x.readEntry()
	if e == nil {
		return Invalid
	}
	var untimely error
	if !isRehearsal {
		untimely = x.outOfTime(e.Values, x.request.Now(), x.request.Pass.Joined)
	}
	if !isRehearsal && !e.IsValid() {
		if outcome, found := x.findEarlier(e, key); found {
			x.acknowledge(outcome)
			return Resent
		}
	}
	// After closing, a valid submission goes on, as it may be a resend.
	if untimely != nil && (!e.IsValid() || !errors.Is(untimely, registry.ErrClosed)) {
		return x.refuseEntry(e, untimely)
	}
	if !e.IsValid() {
		x.refuseInvalid(e)
		return Invalid
	}
	submission := registry.Submission{
		Values: e.Values, Language: string(x.speaker.Language.Code), Key: key,
		Rehearsal: isRehearsal && !x.isStandIn, // all of a stand-in's rows are apart already
	}
	outcome, err := x.admit(e, submission, untimely)
	if errors.Is(err, sms.ErrNoCode) && x.asksToSend("code_if_needed") {
		return x.sendCodeFor(e)
	}
	if err != nil {
		return x.refuseEntry(e, err)
	}
	x.acknowledge(outcome)
	switch {
	case isRehearsal:
		return Rehearsed
	case outcome.Resent:
		return Resent
	case outcome.Status == registry.Unconfirmed:
		return Unconfirmed
	case outcome.Rival:
		return Rival
	}
	return Registered
}

// admit takes a valid submission past the sender's limit and the challenge, and stores it.
// With a reason to refuse it, only a resend succeeds.
func (x *exchange) admit(e *entry.Entry, submission registry.Submission, reason error) (registry.Outcome, error) {
	charge, err := x.spendAllowance(x.limits.submissions, e.Solution)
	if err != nil {
		return registry.Outcome{}, err
	}
	if x.Challenge {
		proof, err := x.services.Challenger.VerifyAt(e.Solution, x.request.Now())
		if err != nil && !errors.Is(err, challenge.ErrExpired) {
			return registry.Outcome{}, cmp.Or(reason, err)
		}
		reason = cmp.Or(reason, err)
		submission.Solution = solutionID(proof)
	}
	outcome, err := x.storeOnce(e, submission, reason)
	if isOutage(err) {
		refund(charge) // retrying through an outage must not use up a cybercafé's allowance
	}
	return outcome, err
}

// storeOnce lets identical submissions that are in flight together share one
// write and one charge, so that none is refused before the first is stored.
func (x *exchange) storeOnce(e *entry.Entry, submission registry.Submission, reason error) (registry.Outcome, error) {
	identity := x.sender() + "\x00" + e.Code + "\x00" + x.r.URL.RawQuery + "\x00" +
		strconv.FormatBool(submission.Rehearsal) + submission.Key + "\x00" + strings.Join(submission.Values, "\x00")
	isFirst := false
	shared, err, _ := x.inFlight.Do(identity, func() (any, error) {
		isFirst = true
		return x.store(e, submission, reason)
	})
	outcome := shared.(registry.Outcome)
	outcome.Resent = outcome.Resent || !isFirst
	return outcome, err
}

// store writes the row. Over the ID's limit, without its code, or with any other
// reason to refuse it, an exact resend still gets its reference.
func (x *exchange) store(e *entry.Entry, submission registry.Submission, reason error) (registry.Outcome, error) {
	var idCharge, lateCharge weir.Check
	if reason == nil {
		idCharge, reason = x.spendOnID(x.Subject(submission.Values))
	}
	if reason == nil && x.Verify != nil && !submission.Rehearsal {
		lateCharge, reason = x.checkPhone(e, &submission)
	}
	submission.ResendOnly = reason != nil
	outcome, err := x.register.Submit(submission, time.Now())
	if submission.ResendOnly && errors.Is(err, registry.ErrNotFound) {
		err = reason
	}
	if err != nil || outcome.Resent {
		refund(lateCharge)
	}
	if err == nil && x.Verify != nil && !submission.Rehearsal {
		err = x.followUp(submission, outcome)
	}
	// Being asked for a code is a step of the way, and no guess at a proof.
	if isOutage(err) || errors.Is(reason, sms.ErrNoCode) {
		refund(idCharge)
	}
	return outcome, err
}

// solutionID starts with the expiry, so that the index of spent solutions grows at one end.
func solutionID(proof challenge.Proof) string {
	return strconv.FormatInt(proof.Expires.Unix(), 36) + base64.RawURLEncoding.EncodeToString(proof.ID[:9])
}

// releaseSession tells a room in front that it can let the next person in.
var releaseSession = []string{"release"}

// acknowledge is the same for a registration and for a rival claim.
func (x *exchange) acknowledge(outcome registry.Outcome) {
	x.w.Header()["Weir-Session"] = releaseSession
	isNews := outcome.Status == registry.Received && !outcome.Resent
	if !isNews || reply.WantsPage(x.r) || strings.Contains(x.r.URL.RawQuery, "lang=") {
		x.sendReceipt(http.StatusAccepted, x.describeOutcome(outcome))
		return
	}
	// A program needs no wording for the usual case, and so small a reply is quicker to encode.
	reply.JSON(x.w, x.r, http.StatusAccepted, struct {
		Reference string          `json:"reference"`
		Address   string          `json:"receipt"`
		Status    registry.Status `json:"status"`
	}{outcome.Reference, x.pages.Address(outcome.Reference), outcome.Status})
}
