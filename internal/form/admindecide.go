package form

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/form/registry"
)

const maxStaffReason = 500

// grounds are why the staff make a change.
type grounds struct {
	Reason string `json:"reason"`
}

func (g grounds) act(r *http.Request, needsReason bool) (registry.Act, error) {
	isGap := func(letter rune) bool { return unicode.IsSpace(letter) || unicode.IsControl(letter) }
	reason := strings.Join(strings.FieldsFunc(g.Reason, isGap), " ")
	switch {
	case reason == "" && needsReason:
		return registry.Act{}, admin.Mistake("reason: say why, for the history")
	case utf8.RuneCountInString(reason) > maxStaffReason:
		return registry.Act{}, admin.Mistake("reason: it may have at most %d characters", maxStaffReason)
	}
	return registry.Act{By: cmp.Or(admin.Caller(r).Name, admin.TokenHolder.Name), Reason: reason, At: time.Now()}, nil
}

// A decision is a change to the row that the path names.
type decision struct {
	apply       func(r *registry.Register, ctx context.Context, reference string, act registry.Act) (registry.Record, error)
	needsReason bool
}

func (d decision) serve(f *Form, r *http.Request, given grounds) (registry.Record, error) {
	record, err := f.serveRecord(r, admin.Nothing{})
	if err != nil {
		return record, err
	}
	act, err := given.act(r, d.needsReason)
	if err != nil {
		return record, err
	}
	return d.apply(f.register, r.Context(), record.Reference, act)
}

//nolint:revive // it has the shape of a method of Register
func waive(r *registry.Register, ctx context.Context, reference string, act registry.Act) (registry.Record, error) {
	if _, err := r.Waive(reference, act); err != nil {
		return registry.Record{}, err
	}
	return r.Find(ctx, reference)
}

type staffCorrection struct {
	Answers map[string]json.RawMessage `json:"answers"`
	Reason  string                     `json:"reason"`
}

func (f *Form) correctForStaff(r *http.Request, given staffCorrection) (registry.Record, error) {
	if len(given.Answers) == 0 {
		return registry.Record{}, admin.Mistake(`answers: name those to change, as in {%q: "..."}`, f.Fields[0].Name)
	}
	changes := map[string]string{}
	for name, raw := range given.Answers {
		answer := gjson.ParseBytes(raw)
		if answer.Type == gjson.JSON {
			return registry.Record{}, admin.Mistake("%s: an answer is a text, a number, true, false or null", name)
		}
		changes[name] = answer.String()
		if answer.Type == gjson.Number {
			changes[name] = answer.Raw // with every digit
		}
	}
	amend := func(stored []string) ([]string, error) { return f.Amend(stored, changes) }
	correct := func(_ *registry.Register, ctx context.Context, reference string, act registry.Act) (registry.Record, error) {
		return f.register.Correct(ctx, reference, registry.Correction{Act: act, Amend: amend})
	}
	return decision{correct, true}.serve(f, r, grounds{given.Reason})
}

func (f *Form) waiveAll(r *http.Request, given grounds) (map[string]int64, error) {
	act, err := given.act(r, false)
	if err != nil {
		return nil, err
	}
	count, err := f.register.WaiveAll(r.Context(), act)
	admin.Note(r, fmt.Sprintf("%d let in without a code", count))
	return map[string]int64{"waived": count}, err
}

func (f *Form) recheckAll(r *http.Request, given grounds) (map[string]int64, error) {
	act, err := given.act(r, false)
	if err != nil {
		return nil, err
	}
	// A caller who tires of waiting must not leave half the list under the old rules.
	count, err := f.register.RecheckAll(context.WithoutCancel(r.Context()), act)
	admin.Note(r, fmt.Sprintf("%d sent back to the first step", count))
	return map[string]int64{"rechecked": count}, err
}
