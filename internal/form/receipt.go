package form

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/form/view"
	"github.com/weir/weir/internal/web/page"
	"github.com/weir/weir/internal/web/reply"
)

// These carry to a receipt's own address what only the reply to a POST knows.
const (
	noteQuery   = "note"
	postedQuery = "posted"
)

// serveReceipt shows a row's receipt and status, or a page that asks for the reference.
func (x *exchange) serveReceipt(typed string) {
	query := x.r.URL.Query()
	typed = cmp.Or(typed, query.Get("reference"))
	if typed == "" && reply.WantsPage(x.r) {
		x.sendPage(http.StatusOK, x.pages.LookupPage(x.speaker, "", ""))
		return
	}
	row, err := x.findReceipt(typed)
	if err != nil {
		x.refuseLookup(typed, err)
		return
	}
	receipt := x.describe(row)
	if !reply.WantsPage(x.r) {
		reply.JSON(x.w, x.r, http.StatusOK, receipt)
		return
	}
	if query.Has(postedQuery) {
		// No script has emptied the form, which the browser has by now put aside for whoever presses Back.
		x.w.Header().Set("Clear-Site-Data", `"cache"`)
	}
	note := query.Get(noteQuery)
	receipt.Resent = note == "resent" || note == "unapplied"
	receipt.Corrected = note == "corrected"
	if note == "unapplied" {
		receipt.Applied = new(false)
	}
	x.sendPage(http.StatusOK, x.pages.ReceiptPage(x.speaker, receipt, ""))
}

// sendReceipt answers a POST. A browser gets the page itself, so that no further request can
// cost it the reference, and then moves to the receipt's address, which can be reloaded.
func (x *exchange) sendReceipt(status int, receipt view.Receipt) {
	if !reply.WantsPage(x.r) {
		reply.JSON(x.w, x.r, status, receipt)
		return
	}
	address := receipt.Address + x.speaker.Query() + "&" + postedQuery
	switch {
	case receipt.Applied != nil:
		address += "&" + noteQuery + "=unapplied"
	case receipt.Corrected:
		address += "&" + noteQuery + "=corrected"
	case receipt.Resent:
		address += "&" + noteQuery + "=resent"
	}
	x.w.Header().Set("Refresh", "0; url="+address)
	x.sendPage(status, x.pages.ReceiptPage(x.speaker, receipt, ""))
}

func (x *exchange) findReceipt(typed string) (registry.Receipt, error) {
	reference, ok := registry.ParseReference(typed)
	if !ok {
		return registry.Receipt{}, registry.ErrNotFound
	}
	if x.limits.lookups == nil {
		return x.register.Receipt(reference)
	}
	charge, err := spend(x.r.Context(), x.limits.lookups, x.address())
	if err != nil {
		return registry.Receipt{}, err
	}
	row, err := x.register.Receipt(reference)
	if !errors.Is(err, registry.ErrNotFound) {
		refund(charge) // only guessing is limited
	}
	return row, err
}

func (x *exchange) refuseLookup(typed string, err error) {
	refused := newRefusal(http.StatusNotFound, x.speaker.Say("not_found"))
	if !errors.Is(err, registry.ErrNotFound) {
		refused = x.explain(err, "later")
	}
	x.refuse(refused, func() page.Document { return x.pages.LookupPage(x.speaker, typed, refused.Detail) })
}

// describe puts a row's status into words, and that of its SMS if it waits for one.
func (x *exchange) describe(row registry.Receipt) view.Receipt {
	receipt := x.pages.Describe(x.speaker, row)
	if row.Status != registry.Unconfirmed || x.Verify == nil || row.Result.Outcome != "" {
		return receipt
	}
	if progress, err := x.lateProgress(row.Reference); err == nil {
		receipt.DescribeSMS(x.speaker, progress)
	} else {
		receipt.Page.SMS = x.speaker.Say("code_awaited") // the reference matters more, and the page asks again
	}
	return receipt
}

func (x *exchange) describeOutcome(outcome registry.Outcome) view.Receipt {
	row := registry.Receipt{Reference: outcome.Reference, Status: outcome.Status, Reason: outcome.Reason}
	if outcome.Resent && x.register.KnownClosed() {
		stored, _ := x.register.Receipt(row.Reference) // the reference matters more than its result
		row.Result = stored.Result
	}
	receipt := x.describe(row)
	receipt.Resent = outcome.Resent
	if outcome.Unapplied {
		receipt.Applied = new(false)
		receipt.Detail = x.speaker.Say("unapplied")
	}
	return receipt
}
