package admin

import (
	"net/http"
	"slices"
)

// A draft is what a handler has told the audit log so far.
type draft struct {
	note       string
	references []string
	values     map[string]string
}

type draftKey struct{}

// draftOf returns one that nobody reads if the call is not recorded.
func draftOf(r *http.Request) *draft {
	if d, ok := r.Context().Value(draftKey{}).(*draft); ok {
		return d
	}
	return &draft{values: map[string]string{}}
}

// Concern names the registrations that a call read or changed. Give references that were
// read from the database: what was typed may be a person's ID, and the log cannot be erased.
func Concern(r *http.Request, references ...string) {
	d := draftOf(r)
	for _, reference := range references {
		if reference != "" && !slices.Contains(d.references, reference) {
			d.references = append(d.references, reference)
		}
	}
}

// Fill gives the value of {name} in the call's Action. It must be no answer, key or free text.
func Fill(r *http.Request, name, value string) { draftOf(r).values[name] = value }

// Note adds a detail after the sentence. It must be no answer, key or free text.
func Note(r *http.Request, note string) { draftOf(r).note = note }
