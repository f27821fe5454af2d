package form

import (
	"fmt"
	"net/http"
	"time"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/form/registry"
)

func (f *Form) erase(r *http.Request, none admin.Nothing) (map[string]int, error) {
	record, err := f.serveRecord(r, none)
	if err != nil {
		return nil, err
	}
	return f.erased(1, f.register.Erase(r.Context(), record.Reference))
}

func (f *Form) erasePerson(r *http.Request, answers map[string]string) (map[string]int, error) {
	unique, err := f.readSought(f.Unique, answers)
	if err != nil {
		return nil, err
	}
	references, err := f.register.ErasePerson(r.Context(), unique)
	admin.Concern(r, references...)
	return f.erased(len(references), err)
}

func (f *Form) erased(count int, err error) (map[string]int, error) {
	if err == nil {
		f.services.Log.Info("erased", "form", f.Name, "rows", count)
	}
	return map[string]int{"erased": count}, err
}

func (f *Form) serveRetention(r *http.Request, _ admin.Nothing) (registry.Retention, error) {
	return f.register.Retention(r.Context())
}

type retentionRequest struct {
	Losers   string `json:"losers"`
	Everyone string `json:"everyone"`
	// AtOnce allows a new date that has already passed, which would otherwise be taken for a typo.
	AtOnce bool `json:"at_once"`
}

func (f *Form) setRetention(r *http.Request, given retentionRequest) (registry.Retention, error) {
	kept, err := f.register.Retention(r.Context())
	if err != nil {
		return kept, err
	}
	losers, err := given.read("losers", given.Losers, kept.Losers)
	if err != nil {
		return kept, err
	}
	everyone, err := given.read("everyone", given.Everyone, kept.Everyone)
	if err != nil {
		return kept, err
	}
	if err := f.register.SetRetention(r.Context(), losers, everyone); err != nil {
		return kept, err
	}
	admin.Note(r, fmt.Sprintf("the losers': %s; everyone's: %s", dateOrNever(losers), dateOrNever(everyone)))
	return f.register.Retention(r.Context())
}

// read returns one of the request's dates, or the zero time for none.
func (q retentionRequest) read(name, text string, kept time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	date, err := time.Parse(time.RFC3339, text)
	switch {
	case err != nil || date.Unix() <= 0:
		return date, admin.Mistake("%s: write a time with its zone, like 2030-01-31T00:00:00+01:00", name)
	case date.Before(time.Now()) && !date.Equal(kept) && !q.AtOnce:
		return date, admin.Mistake(`%s: that time has passed; to erase now, and for good, add "at_once": true`, name)
	}
	return date, nil
}

func dateOrNever(date time.Time) string {
	if date.IsZero() {
		return "never"
	}
	return date.Format(time.RFC3339)
}
