package form

import (
	"fmt"
	"testing"

	"github.com/weir/weir/internal/database/databasetest"
)

const api = "/api/forms/housing"

func TestAnOperatorDecidesForTheOwner(t *testing.T) {
	n := start(t, housing())
	squatter := n.post(person(1, 9, "Stranger")).reference()
	owner := n.post(person(1, 1, "Owner")).reference()

	claims := n.do("GET", api+"/claims", "").want(t, 200)
	equal(t, claims.get("claims.0.claim.answers.name"), "Owner")
	equal(t, claims.get("claims.0.registration.reference"), squatter)
	n.do("POST", api+"/claims/"+squatter+"/dismiss", "").want(t, 409)
	equal(t, n.do("POST", api+"/claims/"+owner+"/uphold", "").want(t, 200, owner).get("rival"), "")

	n.do("GET", api+"/claims", "").want(t, 200, `"claims":[]`)
	counts := `{"registrations":1,"unconfirmed":0,"checking":0,"accepted":0,"rejected":0,"claims":1,"open_claims":0}`
	n.do("GET", api, "").want(t, 200, counts)
	n.do("GET", "/_weir/forms/housing/"+owner, "").want(t, 200, "received")
	n.do("GET", "/_weir/forms/housing/"+squatter, "", asBrowser).want(t, 200, "Not retained")
	third := n.post(person(1, 8, "Third")).reference()
	n.do("POST", api+"/claims/"+third+"/dismiss", "").want(t, 200, `"status":"dismissed"`)
}

func TestClaimsComeInPages(t *testing.T) {
	n := start(t, housing())
	together(adminPage+6, func(i int) { n.post(person(1, i, "A"), fmt.Sprint("From: 192.0.2.", i)).want(t, 202) })
	first := n.do("GET", api+"/claims", "")
	second := n.do("GET", api+"/claims?after="+first.get("next"), "")
	equal(t, fmt.Sprint(first.get("claims.#"), " ", second.get("claims.#"), " ", second.get("next")), "100 5 ")
	n.do("GET", api+"/claims?after=x", "").want(t, 400)
}

func TestLookUpAndEraseOnePerson(t *testing.T) {
	n := start(t, housing())
	receipt := n.post(person(1, 1, "Owner")).get("receipt")
	n.post(person(1, 2, "Rival"))
	other := n.post(person(2, 1, "Other")).reference()

	const typed = `{"id": "١٠٩٩ 0000 0000 0000 01"}`
	equal(t, n.do("POST", api+"/person/lookup", typed).want(t, 200).get("records.#.answers.name"), `["Owner","Rival"]`)
	n.do("POST", api+"/person/erase", `{"id": "12"}`).want(t, 400, "wrong length 18")
	n.do("POST", api+"/person/erase", `{}`).want(t, 400, "send JSON like")
	n.do("POST", "/api/forms/other/person/erase", typed).want(t, 404)
	n.do("POST", api+"/person/erase", typed).want(t, 200, `{"erased":2}`)
	n.do("POST", api+"/person/lookup", typed).want(t, 404)
	n.do("GET", receipt, "").want(t, 404)
	n.wantRows(t, 1, 0)
	n.do("DELETE", api+"/registrations/"+other, "").want(t, 200)
	n.wantRows(t, 0, 0)
}

func TestASpousesIDFindsTheHouseholdsRegistration(t *testing.T) {
	databasetest.Run(t, map[string]func(*testing.T, databasetest.Location){"": func(t *testing.T, at databasetest.Location) {
		n := startNode(t, at, withRules(), nil)
		n.post(with(person(1, 1, "First"), `"married":true,"spouse":"`+nationalID(2)+`"`)).want(t, 202)
		find := func(id int) string {
			if err := n.register.FindClashes(t.Context()); err != nil {
				t.Fatal(err)
			}
			return n.do("POST", api+"/search", `{"text": "`+nationalID(id)+`"}`).want(t, 200).get("records.#.answers.name")
		}
		equal(t, find(1), `["First"]`)
		equal(t, find(2), `["First"]`)
		equal(t, find(3), `[]`)
		n.post(person(2, 2, "Second")).want(t, 202)
		equal(t, find(2), `["Second","First"]`)
	}})
}

func TestStaffCorrectSearchAndCount(t *testing.T) {
	n := start(t, housing())
	reference := n.post(person(1, 1, "Amnia")).reference()
	one := api + "/registrations/" + reference
	n.do("PATCH", one, `{"answers": {"name": "Amina"}}`).want(t, 400, "reason")
	n.do("PATCH", one, `{"answers": {"id": "12", "age": "3"}, "reason": "r"}`).
		want(t, 422, "age: unknown", "id: wrong length")
	n.do("PATCH", one, `{"answers": {"name": ["A"]}, "reason": "r"}`).want(t, 400, "name")
	n.do("PATCH", one, `{"answers": {"name": "Amina", "wilaya": 16, "id": 109900000000000007}, "reason": "a\u0000typo"}`).
		want(t, 200, reference, `"wilaya":"16"`)
	n.do("GET", one+"/history", "").want(t, 200, `"reason":"a typo"`, `{"field":"name","from":"Amnia","to":"Amina"}`)

	for _, typed := range []string{reference, nationalID(7), "0550 00 00 01"} {
		equal(t, n.do("POST", api+"/search", `{"text": "`+typed+`"}`).get("records.#.answers.name"), `["Amina"]`)
	}
	n.do("POST", api+"/person/lookup", `{"phone": "0550000001"}`).want(t, 200, reference)
	n.do("POST", api+"/search", `{"text": "`+nationalID(1)+`"}`).want(t, 200, `"records":[]`)
	n.do("POST", api+"/search", `{"text": "12"}`).want(t, 400)

	n.post(person(2, 2, "Other"))
	n.do("POST", one+"/reject", `{"reason": "Owns a house."}`).want(t, 200, `"decided":true`)
	n.do("GET", "/_weir/forms/housing/"+reference, "").want(t, 200, "Owns a house.")
	equal(t, n.do("GET", api+"/counts?by=wilaya", "").get("rows.#.counts.rejected"), "[0,1,0]")
	n.do("GET", api+"/counts.csv?by=wilaya&lang=fr", "").
		want(t, 200, "'01,Adrar,0,", "16,Alger <b>,1,0,0,0,1,0,0,0,0\n", ",(no answer),1,1,")
	n.do("GET", api+"/counts?by=name", "").want(t, 400, "no choice field")

	n.do("PUT", api+"/retention", `{"losers": "2020-01-01T00:00:00Z"}`).want(t, 400, "at_once")
	n.do("PUT", api+"/retention", `{"losers": "soon"}`).want(t, 400, "losers")
	n.do("PUT", api+"/retention", `{"losers": "2090-01-01T01:00:00+01:00"}`).
		want(t, 200, `{"losers":"2090-01-01T00:00:00Z"}`)
}
