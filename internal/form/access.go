package form

import (
	"errors"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/web/page"
)

// accessLifetime is how long one proof lets a person see, correct and withdraw.
const accessLifetime = 30 * time.Minute

var (
	errNoAccess  = errors.New("the access is missing, has expired, or is for another reference")
	errNeedsCode = errors.New("leaving a draw needs a code to the confirmed phone")
)

func (f *Form) accessSubject(reference string, byCode bool) string {
	subject := f.Name + "\x00" + reference + "\x00"
	if byCode {
		subject += "code\x00"
	}
	return subject
}

// grantAccess returns what stands for a proof, or for a code, in the requests that follow it.
func (x *exchange) grantAccess(reference string, byCode bool) string {
	return newToken(x.services.Access, x.accessSubject(reference, byCode), x.request.Now().Add(accessLifetime))
}

func (x *exchange) isAccess(access, reference string, byCode bool) bool {
	return isLiveToken(x.services.Access, access, x.accessSubject(reference, byCode), x.request.Now())
}

// findOwn returns the row that access was given to.
func (x *exchange) findOwn(reference, access string) (registry.Record, error) {
	if !x.isAccess(access, reference, false) && !x.isAccess(access, reference, true) {
		return registry.Record{}, errNoAccess
	}
	return x.findRecord(reference)
}

func hasConfirmedPhone(record registry.Record) bool {
	return gjson.Get(record.Answers, registry.VerifiedKey).Exists()
}

// mayLeave returns errNeedsCode or nil. Once a list is closed for its draw, not even the staff can undo
// a withdrawal or a declining. So a proof, which others may know, is not enough where there is a phone to ask.
func (x *exchange) mayLeave(record registry.Record, access string) error {
	isFinal := record.Result.Outcome != "" || x.register.KnownClosed()
	if isFinal && x.Verify != nil && hasConfirmedPhone(record) && !x.isAccess(access, record.Reference, true) {
		return errNeedsCode
	}
	return nil
}

// findLeaving is findOwn for a withdrawal or a declining.
func (x *exchange) findLeaving(reference, access string) (registry.Record, error) {
	record, err := x.findOwn(reference, access)
	if err != nil {
		return record, err
	}
	return record, x.mayLeave(record, access)
}

// refuseAccess refuses an error from findOwn or findLeaving.
func (x *exchange) refuseAccess(reference string, err error) {
	needsCode := errors.Is(err, errNeedsCode)
	if !needsCode && !errors.Is(err, errNoAccess) {
		x.refuseLookup(reference, err)
		return
	}
	refused := newRefusal(http.StatusForbidden, x.speaker.Say("own_expired"))
	refused.Code = "no_access"
	if needsCode {
		refused.Detail = x.speaker.Say("leave_needs_code")
		refused.Code = "needs_code"
	}
	x.refuse(refused, func() page.Document {
		return x.pages.ProofPage(x.speaker, reference, needsCode, nil, refused.Detail)
	})
}
