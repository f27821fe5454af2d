package form

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/reply"
)

const (
	// RehearsalHeader carries the mark that keeps a submission apart from real ones.
	RehearsalHeader = "Weir-Rehearsal"
	// SolutionPath gives a solved challenge to a request with the mark, so that a
	// generator need not do the work of a million phones.
	SolutionPath = "/_weir/rehearsal/solution"
	// AuditEnd is the last line of a complete list of rehearsed rows.
	AuditEnd = "end"

	maxMarkLife = 72 * time.Hour
)

var errBadMark = errors.New("the " + RehearsalHeader + " mark has expired or is not from this site; " +
	"the admin API gives one")

var errNotWhole = errors.New("this needs the mark of a whole rehearsal that has not expired; the admin API gives one")

// A Rehearsal is what a generator needs to fill in a form.
type Rehearsal struct {
	Form      string           `json:"form"`
	Mark      string           `json:"mark"`
	Challenge bool             `json:"challenge"`
	Fields    []RehearsalField `json:"fields"`
	// Verify names the phone field that gets a code, if any.
	Verify string `json:"verify,omitempty"`
	// Steps counts the form's steps, and DailyBudget is that of the real gateway.
	Steps       int `json:"steps"`
	DailyBudget int `json:"daily_budget"`
}

// A RehearsalField says what a field accepts.
type RehearsalField struct {
	Name string     `json:"name"`
	Type field.Type `json:"type"`
	// Identifies is set on the fields that tell people apart.
	Identifies bool     `json:"identifies,omitempty"`
	Length     int      `json:"length,omitempty"`
	MaxLength  int      `json:"max_length,omitempty"`
	Region     string   `json:"region,omitempty"`
	Min        string   `json:"min,omitempty"`
	Max        string   `json:"max,omitempty"`
	Options    []string `json:"options,omitempty"`
	// The field is asked only if the one that When names has an answer in In.
	When string   `json:"when,omitempty"`
	In   []string `json:"in,omitempty"`
	// Parents are beside Options: the answer to DependsOn under which each is offered.
	DependsOn string   `json:"depends_on,omitempty"`
	Parents   []string `json:"parents,omitempty"`
	// UniqueAmong names the fields, this one included, in all of which a value may be given once.
	UniqueAmong []string `json:"unique_among,omitempty"`
}

// rehearsing reports whether a request has a good mark. A bad one is an error,
// or invented people would be registered as real.
func (f *Form) rehearsing(r *stage.Request) (bool, error) {
	marks := r.Header.Values(RehearsalHeader)
	if marks == nil {
		return false, nil
	}
	if !f.answering(r).isStandIn && !isLiveToken(f.services.Marks, marks[0], "", r.Now()) {
		return false, errBadMark
	}
	return true, nil
}

func (f *Form) serveSolution(w http.ResponseWriter, r *http.Request) {
	if marked, _ := f.rehearsing(stage.View(r)); !marked {
		reply.Write(w, r, http.StatusForbidden, errBadMark.Error())
		return
	}
	w.Header().Set("Cache-Control", "no-store")
	_, _ = io.WriteString(w, f.services.Challenger.Presolved())
}

// startRehearsal finds the form by its path, which is all that a generator knows.
func startRehearsal(forms []*Form) http.HandlerFunc {
	return admin.Reply(func(r *http.Request) (Rehearsal, error) {
		query := r.URL.Query()
		life, err := weir.ParseDuration(query.Get("for"))
		if err != nil || life <= 0 || life > maxMarkLife {
			return Rehearsal{}, admin.Mistake(`"for" is how long the mark lasts: up to 72h`)
		}
		f := indexByPath(forms).at(query.Get("path"))
		if f == nil {
			return Rehearsal{}, admin.NotFound("no form is at this path")
		}
		whole, err := strconv.ParseBool(cmp.Or(query.Get("whole"), "false"))
		if err != nil {
			return Rehearsal{}, admin.Mistake(`"whole" is true or false`)
		}
		described := f.rehearsal(time.Now().Add(life))
		if !whole {
			return described, nil
		}
		described.Mark = newToken(f.services.Marks, wholeSubject, time.Now().Add(life))
		if f.services.Rehearsals != nil {
			err = f.services.Rehearsals.StartRehearsal(r.Context(), f.register, life)
		}
		return described, err
	})
}

func (f *Form) rehearsal(until time.Time) Rehearsal {
	mark := newToken(f.services.Marks, "", until)
	described := Rehearsal{Form: f.Name, Mark: mark, Challenge: f.Challenge, Fields: f.RehearsalFields()}
	described.Steps = f.services.Steps[f.Name]
	if f.Verify != nil {
		described.Verify = f.Fields[f.Verify.Field].Name
		described.DailyBudget = int(f.services.Codes.DailyBudget())
	}
	return described
}

// RehearsalFields says what each field accepts.
func (d *Definition) RehearsalFields() (fields []RehearsalField) {
	for i := range d.Fields {
		fields = append(fields, d.describeField(&d.Fields[i]))
	}
	for _, set := range d.AlsoUnique {
		for _, i := range set {
			for _, j := range set {
				fields[i].UniqueAmong = append(fields[i].UniqueAmong, d.Fields[j].Name)
			}
		}
	}
	identifying := d.Proof
	if d.Unique >= 0 {
		identifying = []int{d.Unique}
	}
	for _, i := range identifying {
		fields[i].Identifies = true
	}
	return fields
}

func (d *Definition) describeField(question *field.Field) RehearsalField {
	described := RehearsalField{
		Name: question.Name, Type: question.Type, Length: question.Length, MaxLength: question.MaxLength,
		Region: question.Region,
	}
	described.Min, described.Max = question.Range()
	if when := question.When; when != nil {
		described.When = d.Fields[when.Field].Name
		described.In = when.In
	}
	if question.Options == nil {
		return described
	}
	for _, option := range question.Options.List {
		described.Options = append(described.Options, option.Value)
		if question.DependsOn != nil {
			described.DependsOn = d.Fields[*question.DependsOn].Name
			described.Parents = append(described.Parents, option.Parent)
		}
	}
	return described
}

func serveRehearsed(forms []*Form) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		f := named(forms, r.PathValue("form"))
		if f == nil {
			admin.Fail(w, r, errNoSuchForm)
		} else if err := f.listRehearsed(w, r); err != nil {
			admin.Fail(w, r, err)
		}
	}
}

// listRehearsed gives each row's reference and a digest of whose it is.
func (f *Form) listRehearsed(w http.ResponseWriter, r *http.Request) error {
	w.Header().Set("Content-Type", "text/plain")
	out := bufio.NewWriter(w)
	for row, err := range f.register.Rehearsed(r.Context()) {
		if err != nil {
			return err
		}
		_, _ = out.WriteString(row.Reference + " " + row.Subject + "\n")
	}
	_, _ = out.WriteString(AuditEnd + "\n")
	_ = out.Flush() // fails only if the client has left
	return nil
}

func (f *Form) purgeRehearsed(r *http.Request, _ admin.Nothing) (map[string]int64, error) {
	count, err := f.register.PurgeRehearsed(r.Context())
	if err == nil && f.services.Rehearsals != nil {
		err = f.services.Rehearsals.PurgeRehearsal(r.Context(), f.register)
	}
	return map[string]int64{"purged": count}, err
}
