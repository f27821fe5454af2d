package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/form"
	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/form/registry"
)

// checkForms reads the files that forms name, changes nothing, and describes them.
func checkForms(out io.Writer, file *config.File) error {
	for i := range file.Forms {
		settings := &file.Forms[i]
		definition, err := settings.ReadDefinition(file.Pages)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "\nForm %s at %s: %s\n", definition.Name, definition.Path, describeForm(settings))
		for _, f := range definition.Fields {
			describeField(out, &f, definition.Fields)
		}
		describeSchedule(out, definition)
		describeCodes(out, file, settings)
		if err := describeSteps(out, settings, &definition.Form); err != nil {
			return err
		}
	}
	return nil
}

func describeField(out io.Writer, f *field.Field, fields []field.Field) {
	if f.When != nil {
		fmt.Fprintf(out, "  %s is asked when %s is %s\n", f.Name, fields[f.When.Field].Name, strings.Join(f.When.In, " or "))
	}
	if f.Age != nil {
		earliest, latest := f.Range()
		fmt.Fprintf(out, "  %s is from %s to %s\n", f.Name, cmp.Or(earliest, "any date"), latest)
	}
	if f.Options != nil {
		fmt.Fprintf(out, "  %s has %d options\n", f.Name, len(f.Options.List))
	}
	if f.DependsOn == nil {
		return
	}
	parent := &fields[*f.DependsOn]
	for _, option := range parent.Options.List {
		if len(f.Options.Under(option.Value).List) == 0 {
			fmt.Fprintf(out, "  %s has none under %s %s, and is then left blank\n", f.Name, parent.Name, option.Value)
		}
	}
}

func describeSteps(out io.Writer, settings *config.Form, stored *registry.Form) error {
	steps, err := settings.BuildSteps(stored, func(c io.Closer) { _ = c.Close() })
	for _, s := range steps {
		pace := fmt.Sprintf("%d at once", s.Concurrency)
		if s.Rate.Count > 0 {
			pace += ", " + s.Rate.String()
		}
		fmt.Fprintf(out, "  step %s: %s, %d attempts\n", s.Name, pace, s.Attempts)
	}
	return err
}

func describeSchedule(out io.Writer, d form.Definition) {
	show := func(what string, at time.Time) {
		if !at.IsZero() {
			fmt.Fprintf(out, "  %s: %s\n", at.Format("Mon 2006-01-02 15:04 -07:00"), what)
		}
	}
	show("opens", d.Schedule.Opens)
	for _, slot := range d.Schedule.Slots {
		show("opens to "+strings.Join(slot.Groups, " "), slot.Opens)
	}
	show("closes", d.Schedule.Closes)
}

func describeForm(settings *config.Form) string {
	parts := []string{fmt.Sprintf("%d fields", len(settings.Fields))}
	if settings.Unique != "" {
		parts = append(parts, "one registration per "+settings.Unique)
	}
	for _, set := range settings.AlsoUnique {
		parts = append(parts, "one per "+strings.Join(set, " or "))
	}
	parts = append(parts, "proved by "+strings.Join(settings.Proof, " and "))
	if settings.Verify != nil {
		parts = append(parts, "with a code sent to "+settings.Verify.Field)
	}
	if settings.ByDraw() {
		parts = append(parts, "for a draw")
	}
	if settings.Challenge {
		parts = append(parts, "with the challenge")
	}
	perAddress := fmt.Sprintf("%v per address", settings.Limits.PerAddress)
	if !settings.Limits.Has("per_address") {
		perAddress += " or pass (then a harder challenge)"
	}
	return fmt.Sprintf("%s, %s, %v per ID and sender", strings.Join(parts, ", "), perAddress, settings.Limits.PerID)
}
