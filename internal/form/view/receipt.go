package view

import (
	"cmp"
	"html/template"
	"time"

	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/jobs/sms"
	"github.com/weir/weir/internal/web/page"
	"github.com/weir/weir/internal/web/reply"
)

// A Receipt is what the API gives for a reference, and what pages are drawn from.
type Receipt struct {
	Reference   string          `json:"reference"`
	Address     string          `json:"receipt"`
	Status      registry.Status `json:"status"`
	Reason      string          `json:"reason,omitempty"`
	ReceivedAt  string          `json:"received_at,omitempty"`
	Provisional bool            `json:"provisional,omitempty"`
	Resent      bool            `json:"resent,omitempty"`
	Corrected   bool            `json:"corrected,omitempty"`
	Applied     *bool           `json:"applied,omitempty"` // false or absent
	Detail      string          `json:"detail,omitempty"`
	SMS         sms.State       `json:"sms,omitempty"`
	SMSIn       int64           `json:"sms_in,omitempty"`
	Page        Wording         `json:"page"`
	registry.Result

	arrival time.Time
}

// Wording is what a page says about a status. receipt.js has the same type.
type Wording struct {
	Status      string `json:"status"`
	Reason      string `json:"reason,omitempty"`
	Result      string `json:"result,omitempty"`
	Advice      string `json:"advice,omitempty"`
	Answer      string `json:"answer,omitempty"` // the link by which a winner answers
	SMS         string `json:"sms,omitempty"`
	MaySend     bool   `json:"may_send,omitempty"`
	ResendAfter int64  `json:"resend_after,omitempty"`
	Pending     bool   `json:"pending,omitempty"`
}

// Describe puts a row's status into words. A zero ReceivedAt is left out.
func (p *Pages) Describe(s Speaker, row registry.Receipt) Receipt {
	status := row.Status
	awaitsChecks := status == registry.Checking || (status == registry.Received && p.HasSteps)
	receipt := Receipt{
		Reference: row.Reference, Address: p.Address(row.Reference), Status: status, Reason: row.Reason,
		// Said to everyone, since a rival claim can pass the checks too.
		Provisional: status == registry.Accepted && (p.Unique != registry.NoUnique || len(p.AlsoUnique) > 0),
		Page: Wording{
			Status: s.Say("status." + string(status)), Reason: s.show(row.Reason), Advice: p.advice(s, status),
			Pending: awaitsChecks || status == registry.Unconfirmed,
		},
	}
	receipt.describeResult(s, row.Result)
	if !row.ReceivedAt.IsZero() {
		receipt.ReceivedAt = row.ReceivedAt.Format(registry.TimeLayout)
		receipt.arrival = row.ReceivedAt.In(p.zone())
	}
	return receipt
}

func (p *Pages) advice(s Speaker, status registry.Status) string {
	switch {
	case status == registry.Dismissed:
		return "" // the status says what to do
	case status == registry.Withdrawn:
		return s.Say("withdrawn")
	case status == registry.Rejected:
		return s.Say("rejected")
	case status == registry.Unconfirmed:
		return s.Say("must_confirm")
	case p.ByDraw:
		return s.Say("keep") + "\n" + s.Say("draw_later")
	}
	return s.Say("keep")
}

// DescribeSMS adds how far the code of an unconfirmed registration has come.
func (r *Receipt) DescribeSMS(s Speaker, progress sms.Progress) {
	r.SMS = progress.State
	r.Page.MaySend = progress.State != sms.Waiting
	r.Page.ResendAfter = reply.Seconds(progress.ResendAfter)
	switch {
	case progress.State == sms.Waiting && progress.In > 0:
		r.SMSIn = reply.Seconds(progress.In)
		r.Page.SMS = s.SayWait("sms_in", max(progress.In, time.Minute))
	case progress.State == sms.Waiting:
		r.Page.SMS = s.Say("sms_delayed")
	case progress.CodeValid:
		r.Page.SMS = s.Say("sms_sent")
	case progress.State == sms.Sent:
		r.Page.SMS = s.Say("sms_expired")
	case progress.State == sms.Failed:
		r.Page.SMS = s.Say("sms_failed")
	default:
		r.Page.SMS = s.Say("sms_none")
	}
}

// zone is that of the form's own times or, if it has none, the server's. A script changes it to the visitor's.
func (p *Pages) zone() *time.Location {
	if at := cmp.Or(p.Schedule.Opens, p.Schedule.Closes); !at.IsZero() {
		return at.Location()
	}
	return time.Local
}

type receiptData struct {
	Speaker
	Receipt
	Title, URL, OwnURL string
	Time               template.HTML
	Another            link
	Verify             bool
	// Error is why a code was refused.
	Error, ResendWait string
	Script            scriptSettings
}

func (p *Pages) receiptData(s Speaker, receipt Receipt) receiptData {
	data := receiptData{
		Speaker: s, Receipt: receipt, Title: p.title(s), Verify: p.Verifies,
		Time:    timeElement(receipt.arrival),
		URL:     p.Address(receipt.Reference) + s.Query(),
		OwnURL:  p.ownAddress(receipt.Reference, AnswersRoute) + s.Query(),
		Another: link{Text: s.Say("another"), URL: p.Origin + p.Path + s.Query()},
	}
	if wait := receipt.Page.ResendAfter; wait > 0 {
		data.ResendWait = s.SayWait("resend_in", time.Duration(wait)*time.Second)
	}
	return data
}

// ReceiptPage shows a receipt, with the reason why a code was refused if one was.
func (p *Pages) ReceiptPage(s Speaker, receipt Receipt, codeError string) page.Document {
	data := p.receiptData(s, receipt)
	data.Error = codeError
	data.Script = scriptSettings{Words: s.words(receiptScriptWords), Receipts: p.Address(""), Receipt: &receipt}
	shown := document(s, "receipt-page", s.Say("receipt"), receipt.Address, data)
	// A page that asks for a code is not refreshed, as that would empty its field.
	if receipt.Page.Pending && receipt.Page.SMS == "" {
		address := template.HTMLEscapeString(data.URL)
		shown.Head = template.HTML(`<noscript><meta http-equiv="refresh" content="60;url=` + address + `"></noscript>`)
	}
	return shown
}
