package form

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/database/databasetest"
	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/form/registry"
)

// withRules adds fields 5 to 7 to housing.
func withRules() Definition {
	communes := &field.Options{}
	_ = communes.Add(field.Option{Value: "Timimoun", Parent: "01"})
	_ = communes.Add(field.Option{Value: "Casbah", Parent: "16"})
	definition := housing()
	definition.AlsoUnique = [][]int{{0, 7}}
	definition.Fields = append(definition.Fields,
		field.Field{Name: "commune", Type: field.Choice, Options: communes, DependsOn: new(3)},
		field.Field{Name: "married", Type: field.Checkbox, Optional: true},
		field.Field{Name: "spouse", Type: field.Digits, When: &field.Condition{Field: 6, In: []string{"true"}}},
	)
	return definition
}

// with adds members to a JSON object.
func with(object, members string) string {
	return strings.TrimSuffix(object, "}") + "," + members + "}"
}

func TestRulesAreEnforced(t *testing.T) {
	n := start(t, withRules())
	for more, want := range map[string]string{
		`"married":true`:                        `["spouse"]["required"]`,
		`"spouse":"2"`:                          `["spouse"]["not_asked"]`,
		`"married":"maybe","spouse":"2"`:        `["married"]["not_yes_or_no"]`,
		`"wilaya":"16"`:                         `["commune"]["required"]`,
		`"wilaya":"16","commune":"Timimoun"`:    `["commune"]["wrong_parent"]`,
		`"wilaya":"99","commune":"Timimoun"`:    `["wilaya"]["not_option"]`,
		`"married":1,"spouse":` + nationalID(1): `["id","spouse"]["same_as_another","same_as_another"]`,
	} {
		refused := n.post(with(person(1, 1, "Name"), more)).want(t, 422)
		equal(t, refused.get("errors.#.field")+refused.get("errors.#.cause"), want)
	}
	n.post(with(person(1, 1, "Name"), `"wilaya":"16","commune":"Casbah","married":true,"spouse":"2"`)).want(t, 202)
	n.wantRows(t, 1, 0)
}

func TestDependentOptionsComeOnlyWhenAskedFor(t *testing.T) {
	n := start(t, withRules())
	if blank := n.do("GET", "/apply", "", asBrowser).Body.String(); strings.Contains(blank, "Casbah") {
		t.Error("the blank page lists a commune")
	}
	equal(t, n.do("GET", outsideRoom+"lists/commune/fr/3136.json", "").get("#.value"), `["Casbah"]`)
	n.do("GET", outsideRoom+"lists/commune/fr/3939.json", "").want(t, 404)
	redrawn := n.do("POST", outsideRoom+"page", "name=Kept&wilaya=16", urlencoded, asBrowser)
	if strings.Contains(redrawn.want(t, 200, "Kept", "Casbah", "Only if “Married” is: Yes").Body.String(), "Timimoun") {
		t.Error("the page lists another province's commune")
	}
}

func TestOldAnswersGetTheirReferenceAfterTheFormChanges(t *testing.T) {
	box := field.Field{Name: "box", Type: field.Checkbox}
	addField := func(d *Definition) {
		d.Fields = append(d.Fields, field.Field{Name: "added", Type: field.Text})
		d.Proof = append(d.Proof, 5)
	}
	for name, change := range map[string]func(*Definition){
		"a required field": addField,
		"a box to tick":    func(d *Definition) { d.Fields = append(d.Fields, box) },
		"a tighter bound":  func(d *Definition) { d.Fields[2].MaxLength = 2 },
		"an option gone":   func(d *Definition) { d.Fields[3].Options = &field.Options{} },
		"a field gone":     func(d *Definition) { d.Fields = d.Fields[:3] },
	} {
		for _, unique := range []int{0, registry.NoUnique} {
			t.Run(fmt.Sprint(name, ", unique ", unique), func(t *testing.T) {
				at := databasetest.SQLite(t)
				definition := housing()
				definition.Unique = unique
				before := startNode(t, at, definition, nil)
				old := func(phone int, name string) string { return with(person(1, phone, name), `"wilaya":"16"`) }
				first := before.post(old(1, "Name")).reference()
				rival := before.post(old(2, "Name")).reference()

				change(&definition)
				after := startNode(t, at, definition, nil)
				after.post(old(1, "Name")).want(t, 202, first, `"resent":true`)
				after.post(old(1, "Other")).want(t, 422)
				after.post(old(3, "Name")).want(t, 422)
				after.Schedule.Closes = time.Now().Add(-time.Hour)
				after.post(old(2, "Name")).want(t, 202, rival)
				after.post(old(3, "Name")).want(t, 403)
			})
		}
	}
}

func TestInvalidAnswersBuyNoFreeGuesses(t *testing.T) {
	at := databasetest.SQLite(t)
	definition := housing()
	reference := startNode(t, at, definition, nil).post(person(1, 1, "Name")).reference()
	definition.Challenge = true
	definition.PerAddress.Rate = weir.Rate{Count: 2, Period: 1000 * time.Hour}
	definition.Fields = append(definition.Fields, field.Field{Name: "added", Type: field.Text})
	n := startNode(t, at, definition, nil)
	n.post(person(1, 1, "Name")).want(t, 422)
	n.post(person(1, 1, "Name"), n.solved()).want(t, 202, reference)
	n.post(person(1, 2, "Name"), n.solved()).want(t, 422)
	n.post(person(1, 1, "Name"), n.solved()).want(t, 422)

	// The page has the new field filled in, and after closing that is still a resend.
	n.Schedule.Closes = time.Now().Add(-time.Hour)
	n.post(with(person(1, 1, "Name"), `"added":"x"`), n.solved()).want(t, 202, reference, `"applied":false`)
}
