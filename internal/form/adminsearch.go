package form

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/form/registry"
)

type recordList struct {
	Records []registry.Record `json:"records"`
	Next    int64             `json:"next,omitempty"`
}

type searchRequest struct {
	Text string `json:"text"`
}

// search reads one text as a reference, any unique answer and a phone number, and finds the rows of each.
func (f *Form) search(r *http.Request, request searchRequest) (recordList, error) {
	records := []registry.Record{}
	reference, isUsable := registry.ParseReference(request.Text)
	if isUsable {
		record, err := f.register.Find(r.Context(), reference)
		if err == nil {
			records = append(records, record)
		} else if !errors.Is(err, registry.ErrNotFound) {
			return recordList{}, err
		}
	}
	for i := range f.Fields {
		if !f.isSearchable(i) && !f.isAlsoUnique(i) {
			continue
		}
		value, fault := f.Fields[i].Read(request.Text)
		if fault != nil || value == "" {
			continue
		}
		isUsable = true
		found, err := f.searchField(r.Context(), i, value)
		if err != nil {
			return recordList{}, err
		}
		for _, record := range found {
			if !slices.Contains(records, record) {
				records = append(records, record)
			}
		}
	}
	if !isUsable {
		return recordList{}, admin.Mistake("the text is not a whole reference, ID or phone number")
	}
	return listed(r, records), nil
}

func (f *Form) isSearchable(i int) bool { return i == f.Unique || f.Fields[i].Type == field.Phone }

func (f *Form) isAlsoUnique(i int) bool {
	return slices.ContainsFunc(f.AlsoUnique, func(set []int) bool { return slices.Contains(set, i) })
}

// searchField also finds, for example, the registration that names someone as a spouse.
func (f *Form) searchField(ctx context.Context, i int, value string) ([]registry.Record, error) {
	holders, err := f.register.Holders(ctx, i, value)
	if err != nil || !f.isSearchable(i) {
		return holders, err
	}
	found, err := f.withAnswer(ctx, i, value)
	if err != nil && !errors.Is(err, registry.ErrNotFound) {
		return nil, err
	}
	return append(found, holders...), nil
}

func (f *Form) withAnswer(ctx context.Context, i int, value string) ([]registry.Record, error) {
	if i == f.Unique {
		return f.register.Person(ctx, value, adminPage)
	}
	records, err := f.register.WithPhone(ctx, value, adminPage)
	if err == nil && len(records) == 0 {
		return nil, registry.ErrNotFound
	}
	return records, err
}

// concern names, for the audit log, the rows whose answers a reply shows.
func concern(r *http.Request, records ...registry.Record) {
	for _, record := range records {
		admin.Concern(r, record.Reference)
	}
}

func listed(r *http.Request, records []registry.Record) recordList {
	concern(r, records...)
	return recordList{Records: records}
}

// lookUpPerson finds by the unique field or, without that, by a phone field.
func (f *Form) lookUpPerson(r *http.Request, answers map[string]string) (recordList, error) {
	by := f.Unique
	if names := slices.Collect(maps.Keys(answers)); len(names) == 1 {
		if i := f.Index(names[0]); i >= 0 && f.isSearchable(i) {
			by = i
		}
	}
	value, err := f.readSought(by, answers)
	if err != nil {
		return recordList{}, err
	}
	records, err := f.withAnswer(r.Context(), by, value)
	return listed(r, records), err
}

func (f *Form) readSought(i int, answers map[string]string) (string, error) {
	if i == registry.NoUnique {
		return "", admin.Mistake("this form has no unique field; use the reference")
	}
	sought := &f.Fields[i]
	typed, given := answers[sought.Name]
	if !given {
		return "", admin.Mistake(`send JSON like {%q: "..."}`, sought.Name)
	}
	value, fault := sought.Read(typed)
	if fault != nil {
		return "", admin.Mistake("%s: %w", sought.Name, fault)
	}
	return value, nil
}

type history struct {
	Record registry.Record  `json:"record"`
	Events []registry.Event `json:"history"`
}

func (f *Form) serveHistory(r *http.Request, none admin.Nothing) (h history, err error) {
	h.Record, err = f.serveRecord(r, none)
	if err == nil {
		h.Events, err = f.register.History(r.Context(), h.Record)
	}
	return h, err
}
