package form

import (
	"context"
	"net/http"

	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/jobs/sms"
	"github.com/weir/weir/internal/web/page"
)

func (x *exchange) serveFindPage() {
	byCode := x.pages.FindsByCode() && x.provesByCode(nil)
	x.sendPage(http.StatusOK, x.pages.FindPage(x.speaker, byCode, nil, ""))
}

// serveFind gives a reference to whoever has its ID and its proof, or a code. A wrong proof and an unknown ID fail alike.
func (x *exchange) serveFind() {
	e := x.readEntry()
	if e == nil {
		return
	}
	byCode := x.pages.FindsByCode() && x.provesByCode(e)
	finding := inquiry[registry.Receipt]{
		byCode: byCode, asks: x.pages.AsksToFind, codeIsComing: "find_code_is_coming", noMatch: "no_match",
		page:      func(summary string) page.Document { return x.pages.FindPage(x.speaker, byCode, e, summary) },
		subject:   x.Subject,
		holder:    func(values []string) (sms.Holder, error) { return x.holder(values), nil },
		withProof: x.register.FindByProof,
		withCode:  x.findByPhone,
	}
	row, isProved := finding.prove(x, e)
	if isProved {
		x.sendReceipt(http.StatusOK, x.describe(row))
	}
}

// findByPhone leaves the holder's code live, to confirm the registration with.
func (f *Form) findByPhone(ctx context.Context, holder sms.Holder) (registry.Receipt, error) {
	return f.register.FindByPhone(ctx, holder.Subject, f.Fields[f.Verify.Field].Name, holder.Number)
}
