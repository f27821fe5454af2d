package main

import (
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/bench/internal/rig"
)

const (
	onRow   = "/api/forms/{form}/registrations/{reference}"
	because = `{"reason": "Seen at the desk."}`
)

// A person is one of the filled rows.
type person struct{ id, phone, reference string }

func (s *site) person(row int) person {
	id, phone := rig.FilledPerson(row)
	found := s.call("POST /api/forms/{form}/person/lookup", fmt.Sprintf(`{"national_id": %q}`, id))
	return person{id, phone, found.Get("records.0.reference").Str}
}

func (p person) proof() string { return fmt.Sprintf(`{"national_id": %q, "phone": %q}`, p.id, p.phone) }

func (p person) path() string { return "/_weir/forms/housing/" + p.reference }

// few returns a row for each turn, from the first onwards.
func (s *site) few(first int) []person {
	return each(turns, func(turn int) person { return s.person(first + turn) })
}

func referencesOf(people []person) []string {
	return each(len(people), func(i int) string { return people[i].reference })
}

// asOwners times a call that each person makes on their own registration. more are further members of its body.
func (s *site) asOwners(people []person, route, more string) {
	bodies := each(turns, func(turn int) string {
		opened, _ := s.send(http.StatusOK, http.MethodPost, s.URL+people[turn].path()+"/answers", people[turn].proof())
		return fmt.Sprintf(`{"_access": %q%s}`, gjson.Get(opened, "access").Str, more)
	})
	s.best(flat, "POST /_weir/forms/{form}/{reference}/"+route, func(turn int) {
		s.send(http.StatusOK, http.MethodPost, s.URL+people[turn].path()+"/"+route, bodies[turn])
	})
}

func cases(b *bench, n int, url string) {
	s := b.filledSite(n, url, oneStep)
	s.start(flat)
	s.adminOnce(linear, "GET /api/forms/{form}/counts", "")
	s.adminAs(linear, "by a choice", "GET /api/forms/{form}/counts?by=wilaya", "")
	someone := s.person(n / 2)
	const search = "POST /api/forms/{form}/search"
	s.adminAs(flat, "for a reference", search, fmt.Sprintf(`{"text": %q}`, someone.reference))
	s.adminAs(flat, "for an ID", search, fmt.Sprintf(`{"text": %q}`, someone.id))
	s.adminAs(linear, "for a phone", search, fmt.Sprintf(`{"text": %q}`, someone.phone))
	s.post(flat, "POST /_weir/forms/{form}/find", http.StatusOK, "/_weir/forms/housing/find", someone.proof)
	s.post(flat, "POST /_weir/forms/{form}/{reference}/answers", http.StatusOK, someone.path()+"/answers", someone.proof)
	s.asOwners(s.few(10), "correct", `, "text0": "Mended"`)
	s.asOwners(s.few(10), "withdraw", "")
	rows := referencesOf(s.few(20))
	s.adminOnEach(flat, "PATCH "+onRow, `{"answers": {"wilaya": "68"}, "reason": "A typo."}`, "reference", rows)
	for _, action := range []string{"reject", "accept", "recheck", "withdraw", "reopen"} {
		s.adminOnEach(flat, "POST "+onRow+"/"+action, because, "reference", rows)
	}
	s.admin(flat, "GET "+onRow+"/history", "")
	s.admin(flat, "PUT /api/forms/{form}/retention", `{"everyone": "2090-01-01T00:00:00Z"}`)
	for _, path := range []string{"retention", "unconfirmed", "rehearsal/inbox", "rehearsal/progress"} {
		s.admin(flat, "GET /api/forms/{form}/"+path, "")
	}
	s.admin(flat, "DELETE /api/forms/{form}/rehearsal", "")
	s.adminOnce(linear, "POST /api/forms/{form}/recheck", because)
}

const unconfirmEveryone = `UPDATE weir_registrations SET status = 'unconfirmed', rival = '?' || id`

// unconfirmed is the morning after a night whose gateway was slow: nobody has had a code.
func unconfirmed(b *bench, n int, url string) {
	s := b.filledSite(n, url, "verify: phone", unconfirmEveryone)
	s.start(flat)
	s.admin(flat, "GET /api/forms/{form}/unconfirmed", "")
	s.admin(flat, "GET /api/forms/{form}/claims", "")
	s.adminAs(flat, "dismissed ones", "GET /api/forms/{form}/claims?status=dismissed", "")
	s.get(flat, "a receipt", http.StatusOK, s.person(n/2).path())
	s.adminOnEach(flat, "POST /api/forms/{form}/unconfirmed/{reference}/waive", "", "reference", referencesOf(s.few(10)))
}

func waivers(b *bench, n int, url string) {
	s := b.filledSite(n, url, "verify: phone", unconfirmEveryone)
	s.Restart(b)
	s.adminOnce(linear, "POST /api/forms/{form}/unconfirmed/waive", "")
}

// places has n winners and n reserves, and nobody else.
func places(b *bench, n int, url string) {
	s := b.filledSite(2*n, url, byDraw)
	// While everyone's SMS is being queued, each answer would wait for one batch of that.
	s.draw(fmt.Sprintf("--winners %d --reserve %[1]d", n), "--no-sms")
	s.start(flat)
	var winners []person
	for row := 1; len(winners) < 2*turns; row++ {
		p := s.person(row)
		s.names["reference"] = p.reference
		if s.call("GET "+onRow, "").Get("result").Str == "winner" {
			winners = append(winners, p)
		}
	}
	s.get(flat, "a winner's receipt", http.StatusOK, winners[0].path())
	s.admin(linear, "GET /api/forms/{form}/draw", "")
	s.adminOnce(linear, "PUT /api/forms/{form}/draw/deadline", `{"accept_by": "2090-01-01T00:00:00Z"}`)
	s.commandOnce(linear, "draw deadline", "housing --accept-by 2091-01-01T00:00:00Z")
	for _, answer := range []string{"accept", "decline"} {
		s.asOwners(winners[:turns], answer, "")
		s.adminOnEach(flat, "POST /api/forms/{form}/places/{reference}/"+answer, because, "reference",
			referencesOf(winners[turns:]))
	}
	s.commandOnce(linear, "draw record", "housing")
}

func longHistory(b *bench, n int) {
	s := b.filledSite(n, "", "", `INSERT INTO weir_history (registration, at, actor, action, was, status, reason, changes)
		SELECT 1, received_at, 'desk', 'corrected', status, status, '', '[{"field":"text0","from":"a","to":"b"}]'
		FROM weir_registrations`)
	s.Restart(b)
	s.names["reference"] = s.person(1).reference
	s.admin(flat, "GET "+onRow+"/history", "")
	s.best(flat, "PATCH "+onRow, func(turn int) {
		s.call("PATCH "+onRow, fmt.Sprintf(`{"answers": {"text0": "Name %d"}, "reason": "A typo."}`, turn))
	})
	s.adminOnce(linear, "DELETE "+onRow, "")
}
