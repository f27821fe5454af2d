package form

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/database/databasetest"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/form/schedule"
)

// An owner is someone who has opened their own answers.
type owner struct {
	*node
	address, access string
}

func (n *node) openOwn(t *testing.T, reference string, phone int) owner {
	t.Helper()
	opened := n.do("POST", outsideRoom+reference+"/answers", fmt.Sprintf(`{"phone":"0550%06d"}`, phone)).want(t, 200)
	return owner{n, outsideRoom + reference, opened.get("access")}
}

func (o owner) send(route, members string, headers ...string) response {
	return o.do("POST", o.address+"/"+route, with("{"+members+"}", `"_access":"`+o.access+`"`), headers...)
}

func (o owner) answers() string { return o.send("answers", `"name":""`).get("answers") }

func TestAReferenceAloneOpensNothing(t *testing.T) {
	n := start(t, housing())
	reference := n.post(person(1, 1, "Secret")).reference()
	stranger := n.openOwn(t, n.post(person(2, 2, "Other")).reference(), 2)
	stranger.address = outsideRoom + reference
	expired := stranger
	expired.access = newToken(n.services.Access, n.accessSubject(reference, false), time.Now())
	refused := []response{
		n.do("GET", outsideRoom+reference+"/answers", "", asBrowser).want(t, 200),
		n.do("POST", outsideRoom+reference+"/answers", "{}").want(t, 404),
		n.do("POST", outsideRoom+reference+"/answers", person(1, 2, "Other"), asBrowser).want(t, 404),
		n.do("POST", outsideRoom+reference+"/withdraw", person(1, 1, "Other")).want(t, 403),
	}
	for _, route := range []string{"answers", "correct", "withdraw"} {
		refused = append(refused,
			stranger.send(route, `"name":"x"`, asBrowser).want(t, 403), expired.send(route, `"name":"x"`).want(t, 403))
	}
	for _, reply := range refused {
		if strings.Contains(reply.Body.String(), "Secret") {
			t.Errorf("an answer is in %s", reply.Body)
		}
	}
	for range 8 {
		n.do("POST", outsideRoom+reference+"/answers", "{}").want(t, 404)
	}
	n.do("POST", outsideRoom+reference+"/answers", person(1, 1, "")).want(t, 429)
	n.do("POST", outsideRoom+reference+"/answers", person(1, 1, ""), "From: 192.0.2.9").want(t, 200, "Secret")
}

func TestAProofThatAnyoneKnowsOpensNothing(t *testing.T) {
	definition := housing()
	definition.Proof = []int{0}
	n := start(t, definition)
	answers := outsideRoom + n.post(person(1, 1, "Secret")).reference() + "/answers"
	n.do("POST", answers, `{"id":"`+nationalID(1)+`"}`).want(t, 404)
	n.do("POST", answers, person(1, 1, "Secret")).want(t, 200)
}

func TestADrawsPublishedReferenceNeedsMoreThanACommonAnswer(t *testing.T) {
	definition := housing()
	definition.ByDraw = true
	definition.Proof = []int{2}
	n := start(t, definition)
	answers := outsideRoom + n.post(person(111111, 1, "Mohamed")).reference() + "/answers"
	n.do("GET", answers, "", asBrowser).want(t, 200, "field-id", "field-name")
	n.do("POST", answers, `{"name":"Mohamed"}`).want(t, 404)
	n.do("POST", answers, person(111222, 2, "Mohamed")).want(t, 404)
	n.do("POST", answers, person(111111, 2, "Other")).want(t, 404)
	n.do("POST", answers, person(111111, 2, "Mohamed")).want(t, 200)
	n.do("POST", answers, person(111112, 2, "Mohamed")).want(t, 200) // the stored ID has a typo
}

func TestAPhoneCannotBeTriedAgainstADrawsReferences(t *testing.T) {
	definition := housing()
	definition.ByDraw = true
	n := start(t, definition)
	own := outsideRoom + n.post(person(111111, 1, "Name")).reference() + "/answers"
	another := outsideRoom + n.post(person(222222, 2, "Other")).reference() + "/answers"
	const phone = `{"phone":"0550000001"}`
	equal(t, n.do("POST", own, phone).want(t, 404).Body.String(), n.do("POST", another, phone).Body.String())
	n.do("POST", own, person(111111, 1, "")).want(t, 200)
}

func TestLeavingADrawNeedsACodeToTheConfirmedPhone(t *testing.T) {
	n, carrier := startWithCodes(t)
	n.do("POST", "/apply?send=code", person(1, 1, "Name"), n.solved()).want(t, 202)
	_, code := carrier.Await(t, firstPhone, 1)
	reference := n.post(with(person(1, 1, "Name"), `"sms_code":"`+code+`"`)).want(t, 202).reference()
	me := n.openOwn(t, reference, 1)
	me.send("answers", `"name":""`, asBrowser).want(t, 200, `id="withdraw"`)

	equal(t, n.register.Close(t.Context()), nil)
	must(n.register.Draw(t.Context()))
	me.send("answers", `"name":""`, asBrowser).want(t, 200, `id="withdraw-by-code"`)
	me.send("withdraw", `"name":""`).want(t, 403, "needs_code")
	me.send("decline", `"name":""`).want(t, 403, "needs_code")

	n.do("POST", me.address+"/answers?send=code", person(0, 1, ""), n.solved()).want(t, 202)
	_, code = carrier.Await(t, firstPhone, 2)
	me.access = n.do("POST", me.address+"/answers", with(person(0, 1, ""), `"sms_code":"`+code+`"`)).get("access")
	me.send("withdraw", `"name":""`).want(t, 200, `"status":"withdrawn"`)
}

func TestAPersonIsToldThatTheirAnswersWereErased(t *testing.T) {
	n := start(t, housing())
	answers := outsideRoom + n.post(person(1, 1, "Name")).reference() + "/answers"
	expiry := time.Now().Add(time.Hour)
	err := n.register.SetRetention(t.Context(), time.Time{}, expiry)
	if err == nil {
		_, err = n.register.ApplyRetention(t.Context(), expiry)
	}
	if err != nil {
		t.Fatal(err)
	}
	n.do("POST", answers, person(1, 1, "Name")).want(t, 409, "have been erased")
}

func TestCorrectingAndWithdrawing(t *testing.T) {
	databasetest.Run(t, map[string]func(*testing.T, databasetest.Location){"": func(t *testing.T, at databasetest.Location) {
		n := startNode(t, at, withRules(), nil)
		const more = `"wilaya":"16","commune":"Casbah","married":true,"spouse":"2","income":1.125`
		reference := n.post(with(person(1, 1, "Nmae"), more)).reference()
		arrival := n.do("GET", outsideRoom+reference, "").get("received_at")
		me := n.openOwn(t, reference, 1)

		me.send("correct", `"wilaya":"01"`).want(t, 422, "wrong_parent", "Nothing was changed")
		me.send("correct", `"nmae":"Name"`).want(t, 422, "unknown_field")
		me.send("correct", `"income":[1]`).want(t, 422, "not_text")
		me.send("correct", `"name":"Name","married":false,"phone":"0550000002"`).want(t, 200, reference, arrival)
		equal(t, me.answers(), `{"commune":"Casbah","id":"`+nationalID(1)+
			`","income":"1.125","married":"false","name":"Name","phone":"+213550000002","wilaya":"16"}`)

		// Moving to an ID that is taken looks like any other correction.
		free := me.send("correct", `"id":"`+nationalID(2)+`"`).want(t, 200).Body.String()
		n.post(person(3, 3, "Other")).want(t, 202)
		equal(t, me.send("correct", `"id":"`+nationalID(3)+`"`).Body.String(), free)
		n.wantRows(t, 1, 1)
		me.send("correct", `"id":"`+nationalID(1)+`"`).want(t, 200)
		n.wantRows(t, 2, 0)

		n.Schedule.Closes = time.Now().Add(-time.Hour)
		me.send("correct", `"name":"Late"`).want(t, 403, `"closed"`)
		n.openOwn(t, reference, 2).send("answers", `"name":""`, asBrowser).want(t, 200, "no longer be changed", "Casbah")
		for range 2 {
			me.send("withdraw", `"name":""`).want(t, 200, `"status":"withdrawn"`, arrival)
		}
		n.Schedule.Closes = time.Time{}
		me.send("correct", `"name":"Again"`).want(t, 409)
		if again := n.post(person(1, 2, "Name")).want(t, 202, `"received"`).reference(); again == reference {
			t.Error("a withdrawn registration came back")
		}
	}})
}

func TestAPersonMendsOnlyATypoInTheirID(t *testing.T) {
	databasetest.Run(t, map[string]func(*testing.T, databasetest.Location){"": func(t *testing.T, at databasetest.Location) {
		n := startNode(t, at, housing(), nil)
		reference := n.post(person(111111, 1, "Name")).reference()
		me := n.openOwn(t, reference, 1)
		changeTo := func(id int) response { return me.send("correct", `"id":"`+nationalID(id)+`"`) }
		changeTo(111222).want(t, 422, "more_than_typo", "contact the organiser")
		changeTo(111122).want(t, 200)
		changeTo(111222).want(t, 422, "more_than_typo") // small steps do not add up
		changeTo(221111).want(t, 200)

		_, err := n.register.Correct(t.Context(), reference, registry.Correction{
			Act: registry.Act{By: "desk", At: time.Now()},
			Amend: func(stored []string) ([]string, error) {
				return n.Amend(stored, map[string]string{"id": nationalID(999999)})
			},
		})
		if err != nil {
			t.Fatal(err)
		}
		me.send("correct", `"name":"Another","id":"`+nationalID(999999)+`"`).want(t, 200)
		changeTo(111111).want(t, 422, "more_than_typo")
		changeTo(999988).want(t, 200)
		changeTo(999888).want(t, 422, "more_than_typo")
	}})
}

func TestAPersonIsToldWhatACorrectionDoesToTheStaffsVerdict(t *testing.T) {
	n := start(t, housing())
	reference := n.post(person(1, 1, "Name")).reference()
	me := n.openOwn(t, reference, 1)
	n.do("POST", api+"/registrations/"+reference+"/reject", `{"reason": "Owns a house."}`).want(t, 200)
	me.send("answers", `"name":""`, asBrowser).want(t, 200, "only the organiser can change that decision")
	me.send("correct", `"name":"Second"`).want(t, 200, `"status":"rejected"`)
	n.do("POST", api+"/registrations/"+reference+"/accept", `{"reason": "Appeal won."}`).want(t, 200)
	me.send("answers", `"name":""`, asBrowser).want(t, 200, "that decision ends")
	me.send("correct", `"name":"Third"`).want(t, 200, `"status":"received"`)
	me.send("answers", `"name":""`, asBrowser).want(t, 200, "your answers are checked again")
}

func TestACorrectionCannotJumpTheStagger(t *testing.T) {
	definition := housing()
	definition.Schedule = schedule.Schedule{By: &definition.Fields[3], Slots: []schedule.Slot{
		{Groups: []string{"01"}}, {Groups: []string{"16"}, Window: schedule.Window{Opens: time.Now().Add(time.Hour)}},
	}}
	n := start(t, definition)
	me := n.openOwn(t, n.post(with(person(1, 1, "Name"), `"wilaya":"01"`)).reference(), 1)
	me.send("correct", `"wilaya":"16"`).want(t, 403, "not_open")
	for i := range perCorrected.Count {
		me.send("correct", fmt.Sprintf(`"name":"Name %d"`, i)).want(t, 200)
	}
	me.send("correct", `"name":"Once more"`).want(t, 429)
}

func TestOnlyAConfirmedPhoneOpensByCodeAndANewOneIsProved(t *testing.T) {
	n, carrier := startWithCodes(t)
	reference := n.do("POST", "/apply?send=later", person(1, 1, "Name"), n.solved()).reference()
	byCode := func(phone int, code string) response {
		return n.do("POST", outsideRoom+reference+"/answers", with(person(0, phone, ""), `"sms_code":"`+code+`"`))
	}
	_, code := carrier.Await(t, firstPhone, 1)
	byCode(1, code).want(t, 422)
	n.do("POST", outsideRoom+reference+"/answers?send=code", person(0, 1, ""), n.solved()).want(t, 202)
	_, code = carrier.Await(t, firstPhone, 2)
	byCode(1, code).want(t, 404, "not the confirmed phone")

	// The number was mistyped, and a code to the right one confirms the row.
	me := n.openOwn(t, reference, 1)
	me.send("correct", `"phone":"0550000002"`).want(t, 422, "code_required")
	me.send("correct?send=code", `"phone":"0550000002"`, n.solved()).want(t, 202)
	_, code = carrier.Await(t, "+213550000002", 1)
	me.send("correct", `"phone":"0550000002","sms_code":"`+code+`"`).want(t, 200, `"status":"received"`)

	// A stranger's own phone gets a code, which opens nothing.
	n.do("POST", outsideRoom+reference+"/answers?send=code", person(0, 3, ""), n.solved()).want(t, 202)
	_, code = carrier.Await(t, "+213550000003", 1)
	byCode(3, code).want(t, 404)
	byCode(2, code).want(t, 422)
}
