package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/web/language"
)

const maxFields = 100

var (
	formName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)
	formPath = regexp.MustCompile(`^(/[\pL\pN_~-][\pL\pN_~.-]*)*/?$`)

	// A cybercafé's evening fits in the first, and a person's retries in the second.
	defaultPerAddress = weir.Rate{Count: 2000, Period: 10 * time.Minute}
	defaultPerID      = weir.Rate{Count: 10, Period: 10 * time.Minute}
)

// FormSettings are the top-level settings for forms and their database.
type FormSettings struct {
	// A PostgreSQL address, like `postgres://weir:PASSWORD@db.internal/weir`, which several nodes can share. Each opens
	// six connections, unless `?pool_max_conns=N` says otherwise. Default: SQLite in `weir.db` in `data_dir`, for one
	// machine.
	Database string `yaml:"database"`
	// The registration forms that Weir serves and stores.
	Forms []Form `yaml:"forms"`
	// The gateway that sends codes and notices.
	SMS *SMS `yaml:"sms"`
	// With `false`, `weir serve` leaves steps and messages to `weir work`. Default: `true`.
	Workers *bool `yaml:"workers"`
}

// A Form is one registration form. Validate fills in its defaults.
type Form struct {
	Source
	// Lower-case letters, digits, `-` and `_`. Rows are stored under it, so a new name starts an empty list.
	Name string `yaml:"name"`
	// Where the page is, and where it is posted. Default: a slash and the name.
	Path string `yaml:"path"`
	// Where people reach Weir, like `https://apply.example.org`, for the link in a winner's SMS or a late code's.
	// Default: the one under `verify`, or else, for a winner, the first domain in `acme`.
	Origin string `yaml:"origin"`
	// Shown above the fields. Default: "Registration" in the visitor's language.
	Title language.Text `yaml:"title"`
	// Shown above the fields. It may hold links, written as in Markdown.
	Intro language.Text `yaml:"intro"`
	// The field that has one registration per value. Default: none, and only a resend with the same proof is merged.
	Unique string `yaml:"unique"`
	// Further fields whose values only one registration may have. An item that is itself a list allows a value once in
	// all its fields. A later registration with such a value becomes a rival claim.
	AlsoUnique []FieldSet `yaml:"also_unique"`
	// The required fields that a person repeats to get their reference back, or to open their answers. It cannot be the
	// `unique` field alone unless you write that. Default: every field that everyone must answer.
	Proof []string `yaml:"proof"`
	// Asks for a proof of work with each submission. Default: `true`.
	Challenge bool `yaml:"challenge"`
	// How often one sender may submit.
	Limits FormLimits `yaml:"limits"`
	// The questions, up to 100.
	Fields []FormField `yaml:"fields"`
	// What workers do with each registration, in order, up to 20. Each has one of `rules`, `webhook`, `sms`, `rabbitmq`
	// and `redis_stream`.
	Steps []Step `yaml:"steps"`
	// Asks for a one-time code, sent to a phone field. The field's name can stand for the mapping.
	Verify *Verify `yaml:"verify"`
	Opening
}

// FormLimits are the limits that every form has.
type FormLimits struct {
	Source
	// The submissions of one address. A rate that you write is a hard limit. Default: `2000/10m`, for each address or
	// pass, and then a harder challenge.
	PerAddress weir.Rate `yaml:"per_address"`
	// The submissions, and the tries at a proof, of one sender for one `unique` value. Default: `10/10m`.
	PerID weir.Rate `yaml:"per_id"`
}

func (f *File) hasForms() bool { return len(f.Forms) > 0 }

func (f *File) checkForms() error {
	isPostgres := strings.HasPrefix(f.Database, "postgres://") || strings.HasPrefix(f.Database, "postgresql://")
	switch {
	case f.Has("database") && !isPostgres:
		return f.Errorf("database", "it must start with postgres://; for SQLite in data_dir, remove the line")
	case f.hasForms() && f.ForwardAuth != "":
		return f.Errorf("forms", "with forward_auth Weir sees no request's body; serve the forms from a Weir without it")
	}
	for i := range f.Forms {
		form := &f.Forms[i]
		form.fillDefaults()
		if err := form.check(); err != nil {
			return err
		}
		hasGateway := f.SMS != nil
		err := cmp.Or(form.checkOpening(), form.checkSteps(hasGateway), form.checkVerify(hasGateway), form.checkOrigins())
		if err != nil {
			return err
		}
		if form.Verify != nil && form.Fields[form.Index(form.Verify.Field)].When != nil {
			return form.Errorf("verify", "the field %q is not asked of everyone, so some would skip the code",
				form.Verify.Field)
		}
		for _, earlier := range f.Forms[:i] {
			if earlier.Name == form.Name {
				return form.Errorf("name", "another form is called %q", form.Name)
			}
			if strings.TrimSuffix(earlier.Path, "/") == strings.TrimSuffix(form.Path, "/") {
				return form.Errorf("path", "the form %q is at %s too", earlier.Name, form.Path)
			}
		}
	}
	return f.SMS.check()
}

func (f *Form) fillDefaults() {
	f.Path = cmp.Or(f.Path, "/"+f.Name)
	f.Challenge = f.Challenge || !f.Has("challenge")
	f.Limits.PerAddress = cmp.Or(f.Limits.PerAddress, defaultPerAddress)
	f.Limits.PerID = cmp.Or(f.Limits.PerID, defaultPerID)
	if f.Proof == nil {
		for _, field := range f.Fields {
			if !field.Optional && field.When == nil {
				f.Proof = append(f.Proof, field.Name)
			}
		}
	}
}

func (f *Form) check() error {
	switch {
	case !formName.MatchString(f.Name):
		return f.Errorf("name", `a form needs one, of lower-case letters, digits, "-" and "_"`)
	case !formPath.MatchString(f.Path) || strings.HasPrefix(strings.ToLower(f.Path)+"/", "/_weir/"):
		return f.Errorf("path", "%q must be one plain path outside /_weir/, like /apply", f.Path)
	case len(f.Fields) == 0 || len(f.Fields) > maxFields:
		return f.Errorf("fields", "a form needs from 1 to %d, such as {name: full_name, type: text}", maxFields)
	}
	for i := range f.Fields {
		field := &f.Fields[i]
		if _, err := field.field(nil); err != nil {
			return err
		}
		if err := f.checkRules(i); err != nil {
			return err
		}
		if f.Index(field.Name) < i {
			return field.Errorf("name", "another field is called %q", field.Name)
		}
	}
	return cmp.Or(
		f.checkIdentity(),
		f.checkAlsoUnique(),
		checkRate(f.Limits.Source, "per_address", f.Limits.PerAddress),
		checkRate(f.Limits.Source, "per_id", f.Limits.PerID),
	)
}

// Index returns the place in Fields of the field with this name, or -1.
func (f *Form) Index(name string) int {
	return slices.IndexFunc(f.Fields, func(field FormField) bool { return field.Name == name })
}

func (f *Form) checkIdentity() error {
	if f.Has("unique") {
		if err := f.checkRequired("unique", f.Unique); err != nil {
			return err
		}
	}
	for _, name := range f.Proof {
		if err := f.checkRequired("proof", name); err != nil {
			return err
		}
	}
	// Everyone ticks a required box, so it proves nothing.
	proves := slices.ContainsFunc(f.Proof, func(name string) bool {
		return name != f.Unique && f.Fields[f.Index(name)].Type != "checkbox"
	})
	waived := f.Has("proof") && slices.Equal(f.Proof, []string{f.Unique})
	switch {
	case proves || waived:
		return nil
	case f.Unique == "":
		return f.Errorf("proof", "nothing tells one person from another; make a field required, other than a checkbox")
	default:
		return f.Errorf("proof", "anyone who knows a person's %s could get their reference; "+
			"add another required field to prove with, or accept that with proof: [%[1]s]", f.Unique)
	}
}

func (f *Form) checkRequired(setting, name string) error {
	i := f.Index(name)
	switch {
	case i < 0:
		return f.checkKnown(f.Source, setting, name)
	case f.Fields[i].Optional:
		return f.Errorf(setting, "the field %q is optional, and only a required one can tell people apart", name)
	case f.Fields[i].When != nil:
		return f.Errorf(setting, "the field %q is not asked of everyone, so it cannot tell people apart", name)
	case setting == "unique" && f.Fields[i].Type == "checkbox":
		return f.Errorf(setting, "everyone gives the same answer to the checkbox %q", name)
	}
	return nil
}
