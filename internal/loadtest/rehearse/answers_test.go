package rehearse

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nyaruka/phonenumbers"
	"github.com/tidwall/gjson"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/form"
	"github.com/weir/weir/internal/form/entry"
	"github.com/weir/weir/internal/form/field"
)

func checkAnswers(t *testing.T, f form.RehearsalField, people, tried int) {
	t.Helper()
	f.Name, f.Identifies = `a"b`, true
	all, err := newAnswers([]form.RehearsalField{f}, people)
	if err != nil {
		t.Fatalf("%+v: %v", f, err)
	}
	reader := field.Field{
		Type: f.Type, Length: f.Length, MaxLength: f.MaxLength, Region: f.Region, Min: f.Min, Max: f.Max,
		Options: &field.Options{},
	}
	for _, option := range f.Options {
		_ = reader.Options.Add(field.Option{Value: option})
	}
	seen := map[string]bool{}
	for person := range int32(tried) {
		typed := gjson.ParseBytes(all.appendJSON(nil, person)).Map()[f.Name].Str
		value, fault := reader.Read(typed)
		if fault != nil || seen[reader.Key(value)] {
			t.Fatalf("%+v: %q is taken, or %v", f, typed, fault)
		}
		seen[reader.Key(value)] = true
	}
}

func TestAnswersAreValidAndDistinct(t *testing.T) {
	for _, c := range []struct {
		field  form.RehearsalField
		people int
	}{
		{form.RehearsalField{Type: field.Digits, Length: 3}, 1000},
		{form.RehearsalField{Type: field.Digits, Length: 30}, 500},
		{form.RehearsalField{Type: field.Digits, MaxLength: 4}, 500},
		{form.RehearsalField{Type: field.Text}, 500},
		{form.RehearsalField{Type: field.Text, MaxLength: 2}, 100},
		{form.RehearsalField{Type: field.Email}, 500},
		{form.RehearsalField{Type: field.Phone}, 500},
		{form.RehearsalField{Type: field.Number}, 500},
		{form.RehearsalField{Type: field.Number, Min: "-1.125", Max: "8.9"}, 11},
		{form.RehearsalField{Type: field.Number, Max: "-5"}, 500},
		{form.RehearsalField{Type: field.Date}, 500},
		{form.RehearsalField{Type: field.Date, Min: "2030-01-01", Max: "2030-12-31"}, 365},
		{form.RehearsalField{Type: field.Date, Min: "2030-01-01"}, 500},
		{form.RehearsalField{Type: field.Choice, Options: []string{"a", `"`, "ب"}}, 3},
		{form.RehearsalField{Type: field.Checkbox}, 1},
	} {
		checkAnswers(t, c.field, c.people, c.people)
	}
	checkAnswers(t, form.RehearsalField{Type: field.Phone, Region: "DZ"}, 1_414_000, 500)
	for region := range phonenumbers.GetSupportedRegions() {
		checkAnswers(t, form.RehearsalField{Type: field.Phone, Region: region}, 100, 20)
	}
}

func TestAFieldTooSmallForTheCrowd(t *testing.T) {
	fields := []form.RehearsalField{{Name: "pin", Type: field.Digits, Length: 2, Identifies: true}}
	if _, err := newAnswers(fields, 101); err == nil || !strings.Contains(err.Error(), "pin can tell only 100") {
		t.Errorf("got %v", err)
	}
	both, _ := newAnswers(append(fields, fields[0]), 10_000)
	seen := map[string]bool{}
	for person := range int32(10_000) {
		seen[string(both.appendJSON(nil, person))] = true
	}
	if len(seen) != 10_000 {
		t.Errorf("two fields told %d people apart", len(seen))
	}
}

func TestOneReferenceForTwoPeopleAndTwoForOne(t *testing.T) {
	l := newLedger(3)
	for _, given := range []struct {
		person    int32
		reference string
	}{{0, "A"}, {0, "A"}, {1, "A"}, {2, "B"}, {2, "C"}} {
		l.acknowledge(given.person, given.reference)
	}
	for _, reference := range []string{"A", "B", "C"} {
		l.addRow(reference, reference)
	}
	if got := l.audit(); got != (Audit{Acknowledged: 3, Stored: 3, Lost: 1, Duplicated: 1}) {
		t.Errorf("got %+v", got)
	}
}

func TestAnswersFollowTheRulesOfTheHousingExample(t *testing.T) {
	const path = "../../../examples/housing/weir.yaml"
	file := weir.Must(config.Parse(path, string(weir.Must(os.ReadFile(path)))))
	if err := file.Validate(); err != nil {
		t.Fatal(err)
	}
	definition := weir.Must(file.Forms[0].ReadDefinition(file.Pages))
	all := weir.Must(newAnswers(definition.RehearsalFields(), 1_414_000))
	uses := map[string]int{}
	for person := range int32(3000) {
		e := weir.Must(entry.Decode(&definition.Form, "", all.appendJSON(nil, person)))
		if !e.IsValid() {
			t.Fatalf("%q: %v", e.Typed, e.Faults)
		}
		for _, name := range []string{"national_id", "spouse_id", "social_security"} {
			uses[e.Values[definition.Index(name)]]++
		}
		uses["commune "+e.Values[definition.Index("commune")]] = 1
	}
	// Half have no spouse, every other value is given once, and the crowd is spread over the communes.
	if want := 3000*5/2 + 1000; uses[""] != 1500 || len(uses) < want {
		t.Errorf("%d have no spouse, and there are %d values", uses[""], len(uses))
	}
	delete(uses, "")
	if most := slices.Max(slices.Collect(maps.Values(uses))); most > 1 {
		t.Errorf("a unique value was given %d times", most)
	}
}
