package form

import (
	"errors"
	"net/http"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/form/export"
	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/web/language"
)

func (f *Form) serveCounts(r *http.Request, _ admin.Nothing) (registry.Counts, error) {
	total, _, err := f.register.Tally(r.Context(), "")
	return total.Counts(), err
}

// staffLanguage is that of the options' labels: the query's, or the site's own.
func (f *Form) staffLanguage(r *http.Request) language.Code {
	return f.services.Site.Texts.Get(language.Code(r.URL.Query().Get("lang"))).Code
}

func (f *Form) serveTable(r *http.Request, _ admin.Nothing) (export.Table, error) {
	by := r.URL.Query().Get("by")
	if by == "status" && f.Index(by) < 0 {
		by = "" // every table is by status
	}
	total, groups, err := f.register.Tally(r.Context(), by)
	if errors.Is(err, registry.ErrNotAChoice) {
		return export.Table{}, admin.Mistake("by: %w", err)
	}
	table := export.Table{By: by, Total: total, Rows: make([]export.TableRow, len(groups))}
	code := f.staffLanguage(r)
	for i, group := range groups {
		label := f.Fields[f.Index(by)].Options.Label(group.Value, code)
		if group.Retired {
			label = "(no longer offered)"
		} else if group.Value == "" {
			label = "(no answer)"
		}
		table.Rows[i] = export.TableRow{Value: group.Value, Label: label, Counts: group.Tally}
	}
	return table, err
}

func serveTableAsCSV(forms []*Form) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		f := named(forms, r.PathValue("form"))
		if f == nil {
			admin.Fail(w, r, errNoSuchForm)
			return
		}
		table, err := f.serveTable(r, admin.Nothing{})
		if err != nil {
			admin.Fail(w, r, err)
			return
		}
		w.Header().Set("Content-Type", "text/csv; charset=utf-8")
		w.Header().Set("Content-Disposition", `attachment; filename="`+f.Name+`-counts.csv"`)
		_ = table.WriteCSV(w) // it fails only if the caller has gone
	}
}

// A fieldSummary is what the dashboard needs to show an answer, and to correct it.
type fieldSummary struct {
	Name    string          `json:"name"`
	Type    field.Type      `json:"type"`
	Options []optionSummary `json:"options,omitempty"`
}

type optionSummary struct {
	Value string `json:"value"`
	Label string `json:"label"`
}

func (f *Form) serveFields(r *http.Request, _ admin.Nothing) ([]fieldSummary, error) {
	fields := make([]fieldSummary, len(f.Fields))
	code := f.staffLanguage(r)
	for i := range f.Fields {
		question := &f.Fields[i]
		fields[i] = fieldSummary{Name: question.Name, Type: question.Type}
		if question.Type != field.Choice {
			continue
		}
		for _, option := range question.Options.List {
			label := question.Options.Label(option.Value, code)
			fields[i].Options = append(fields[i].Options, optionSummary{option.Value, label})
		}
	}
	return fields, nil
}
