package form

import (
	"net/http"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/form/registry"
)

// contest is a claim beside what it disputes.
type contest struct {
	Claim registry.Record `json:"claim"`
	// Registration is nil if it has been withdrawn or erased. Upholding the claim displaces the Others too.
	Registration *registry.Record  `json:"registration"`
	Others       []registry.Record `json:"others,omitempty"`
	// Shared names the claim's fields whose unique values the registration has too.
	Shared []string `json:"shared,omitempty"`
}

type contestList struct {
	Claims []contest `json:"claims"`
	Next   int64     `json:"next,omitempty"`
}

func (f *Form) serveClaims(r *http.Request, _ admin.Nothing) (list contestList, err error) {
	after, err := admin.After(r)
	if err != nil {
		return list, err
	}
	var claims []registry.Record
	switch r.URL.Query().Get("status") {
	case "", "open":
		claims, err = f.register.OpenClaims(r.Context(), after, adminPage)
	case string(registry.Dismissed):
		claims, err = f.register.DismissedClaims(r.Context(), after, adminPage)
	default:
		err = admin.Mistake("status: it must be open or dismissed")
	}
	if err != nil {
		return list, err
	}
	list.Claims = make([]contest, len(claims))
	for i, claim := range claims {
		list.Claims[i].Claim = claim
		disputed, err := f.register.Disputed(r.Context(), claim)
		if err != nil {
			return list, err
		}
		concern(r, claim)
		concern(r, disputed...)
		if len(disputed) > 0 {
			list.Claims[i] = contest{claim, &disputed[0], disputed[1:], f.register.Shared(claim, disputed[0])}
		}
	}
	list.Next = nextPage(claims)
	return list, nil
}

func nextPage(records []registry.Record) int64 {
	if len(records) < adminPage {
		return 0
	}
	return records[adminPage-1].ID
}

func (f *Form) serveUnconfirmed(r *http.Request, _ admin.Nothing) (recordList, error) {
	after, err := admin.After(r)
	if err != nil {
		return recordList{}, err
	}
	records, err := f.register.Unconfirmed(r.Context(), after, adminPage)
	concern(r, records...)
	return recordList{records, nextPage(records)}, err
}
