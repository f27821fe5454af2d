package config_test

import (
	"strings"
	"testing"

	"github.com/weir/weir"
)

func TestFaultsInAFormsRulesNameTheirLine(t *testing.T) {
	const next = "{name: s, type: choice, options: [a, b]}\n      - "
	const asked = next + "{name: x, type: digits, when: {field: s, in: [a]}}"
	const dependent = next + "{name: x, type: choice, depends_on: s, options: "
	for _, c := range [][3]string{
		{"", next + "{name: x, type: text, when: {field: s, in: [c]}}", `:7: in: "c" is not an answer`},
		{"", next + "{name: x, type: text, when: {field: s}}", `:7: in: list the answers`},
		{"", next + "{name: x, type: text, when: {field: id, in: [1]}}", `:7: field: the field "id" must be of type`},
		{"", "{name: x, type: checkbox, when: {field: x, in: [true]}}", `:6: field: the field "x" must come before`},
		{"unique: x", asked, `:3: unique: the field "x" is not asked of everyone`},
		{"", dependent + "[c]}", `:7: options: with depends_on`},
		{"", dependent + "[{value: c, parent: z}]}", `:7: options: "z" is not an option of s`},
		{"", "{name: x, type: date, age: {min: 18}}", `:6: on: give the day`},
		{"", "{name: x, type: date, age: {min: 18, max: 17, on: 2027-07-05}}", `:6: max: it must be from 18`},
		{"also_unique: [y]", asked, `:3: also_unique: there is no field "y"`},
		{"also_unique: [[id, s]]", asked, `different types`},
		{"also_unique: [x, [id, x]]", asked, `listed twice`},
	} {
		file, err := loadForms(formWith(c[0], c[1]))
		if err == nil {
			_, err = file.Forms[0].ReadDefinition(file.Pages)
		}
		if err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s %s\ngot %v, want %s", c[0], c[1], err, c[2])
		}
	}
}

func TestAReloadChangesLimitsAndTimesOnly(t *testing.T) {
	const name = "{name: name, type: text}"
	const steps = "steps: {rules: {field: id, in: [1], reason: No.}}\n    "
	running := weir.Must(loadForms(formWith(steps, name)))
	definition := weir.Must(running.Forms[0].ReadDefinition(running.Pages))
	next := weir.Must(loadForms(formWith(steps+"closes: 2030-01-01T00:00Z\n    limits: {per_id: 3/1m}", name)))
	reloaded := weir.Must(next.Forms[0].Reload(definition))
	if running.FormsNeedRestartFor(next) || reloaded.PerID.Count != 3 || reloaded.Schedule.Closes.Year() != 2030 {
		t.Errorf("got %+v", reloaded)
	}
	for _, text := range []string{formWith("", name), formWith(steps, "{name: name, type: digits}")} {
		if !running.FormsNeedRestartFor(weir.Must(loadForms(text))) {
			t.Errorf("no restart is asked for: %s", text)
		}
	}
}
