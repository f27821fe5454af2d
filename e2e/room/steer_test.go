package room_test

import (
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/weir/weir"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/room"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/testenv"
)

func TestAnOperatorSteersTheRoom(t *testing.T) {
	onOneNodeAndOnTwo(t, "capacity: 1, opens: 2090-01-01T21:00:00+01:00", "", func(t *testing.T, a, b *site) {
		first := b.visitor()
		a.admin("pause", "").Want(t, http.StatusOK, `"state":"early","paused":true`)
		a.admin("resume", "").Want(t, http.StatusOK, `"paused":false`)
		for body, cause := range map[string]string{
			`{"capacity": 0}`: "capacity: ", `{"opens": "tonight"}`: "opens: ", `{}`: "send capacity",
			`{"capacity": 7, "closes": "now"}`: "later than the opening",
		} {
			a.call("PATCH", "", body).Want(t, http.StatusBadRequest, cause)
		}
		a.call("PUT", "/message", `{"message": {"de": "Bald"}}`).Want(t, http.StatusBadRequest, "pages.texts")
		a.call("PATCH", "", `{"opens": "2089-01-01T20:00:00Z"}`).Want(t, http.StatusOK, `"capacity":1,`)
		a.call("PUT", "/message", `{"message": {"fr": "<b>Bientôt</b> WEIRSLOTto", "en": "Soon"}}`).Want(t, http.StatusOK)
		testenv.Eventually(t, "the message shows", func() bool { return first.do("GET", "/").Field("message") == "Soon" })
		e2e.Contains(t, first.do("GET", "/").Text, `"opens":"2089-01-01T21:00:00+01:00"`)
		page := first.do("GET", "/", "Accept", "text/html", "Accept-Language", "fr").Text
		e2e.Contains(t, page, "&lt;b&gt;Bientôt&lt;/b&gt; WEIRSLOTto<", "2089")

		a.call("PATCH", "", `{"opens": "now", "capacity": 2}`).Want(t, http.StatusOK, `"overridden":["capacity","opens"]`)
		first.awaitIn()
		b.visitor().awaitIn()
		third := b.visitor()
		third.expectPlace(3)

		bought := first.expectIn("GET", "/last-one")
		if bought.Header.Get(room.RoomHeader) != "" {
			t.Errorf("the upstream's order reached the visitor: %v", bought)
		}
		third.awaitState("sold_out").Want(t, http.StatusForbidden, "Sold out")
		a.Restart(t)
		a.reload()
		newcomer := a.visitor()
		newcomer.awaitState("sold_out")
		if newcomer.token != "" {
			t.Error("a ticket was given")
		}
		first.expectIn("POST", "/pay")
		a.admin("reopen", "").Want(t, http.StatusOK, `"state":"open"`, `"capacity":2,`, "Soon")
		third.awaitState("waiting").Want(t, http.StatusServiceUnavailable, `"place":3,`)

		a.call("PATCH", "", `{"closes": "now"}`)
		third.awaitState("closed")
		a.call("PATCH", "", `{"closes": null}`)
		a.reload("capacity: 1", "capacity: 3")
		a.call("DELETE", "/message", "").Want(t, http.StatusOK, `"overridden":["opens"]`, `"message":{}`)
		third.awaitIn()
	})
}

const tokenSecret = "a-secret-of-at-least-thirty-two-bytes"

func signedIn(subject, secret string) []string {
	claims := jwt.MapClaims{"sub": subject, "exp": time.Now().Add(time.Hour).Unix()}
	token := weir.Must(jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(secret)))
	return []string{"Authorization", "Bearer " + token}
}

func TestOnePlaceForEachAccount(t *testing.T) {
	const fields = `capacity: 2, one_per: "jwt:sub", sign_in: /login, bypass: /login`
	onOneNodeAndOnTwo(t, fields, "jwt: {secret: "+tokenSecret+"}", func(t *testing.T, a, b *site) {
		as := func(subject string) []string { return signedIn(subject, tokenSecret) }
		a.visitor().do("GET", "/", "Accept", "text/html").Want(t, http.StatusUnauthorized, "Sign in first", `href="/login"`)
		a.visitor().do("GET", "/_weir/rooms/launch/turn").Want(t, http.StatusUnauthorized)
		a.visitor().do("GET", "/", signedIn("one", tokenSecret+"?")...).Want(t, http.StatusUnauthorized, `"sign_in"`)

		turns := make([]string, 8)
		var browsers sync.WaitGroup
		for i := range turns {
			browsers.Go(func() { turns[i] = e2e.Get([]*site{a, b}[i%2].URL+"/turn", as("one")...).Text })
		}
		browsers.Wait()
		forged := a.visitor().do("GET", "/turn", append(as("one"), stage.TurnHeader, "launch.mine")...).Text
		for _, turn := range turns {
			if turn != forged || !strings.HasPrefix(turn, "upstream got [launch.") || strings.Contains(turn, "mine") {
				t.Fatalf("one account had the turns %q and %q", turns, forged)
			}
		}
		a.visitor().expectIn("GET", "/login")

		second := a.visitor()
		if turn := second.do("GET", "/turn", as("two")...).Want(t, http.StatusOK).Text; turn == forged {
			t.Errorf("two accounts share the turn %s", turn)
		}
		third := a.visitor()
		third.expectPlace(3, as("three")...)
		b.visitor().expectPlace(3, as("three")...)
		third.expectPlace(3) // the token has expired in the line
		borrower := &visitor{t: t, url: a.URL, token: second.token}
		borrower.expectPlace(4, as("four")...)

		second.do("GET", "/end", as("two")...)
		a.Restart(t)
		a.visitor().expectPlace(5, as("two")...)
		a.visitor().expectPlace(4, as("four")...)
	})
}

func TestTurningOnOnePerCostsNobodyTheirPlace(t *testing.T) {
	t.Parallel()
	s := startSite(t, "admit: 0")
	earlier := s.arrive(2)
	s.reload("admit: 0", `admit: 0, one_per: "header:X-User"`)
	s.visitor().expectPlace(3, "X-User", "one")
	earlier[0].expectPlace(1, "X-User", "two")
	earlier[1].expectPlace(2)
}

func TestInvitationsForOneUseAndRevoked(t *testing.T) {
	onOneNodeAndOnTwo(t, "admit: 0", "", func(t *testing.T, a, b *site) {
		once := a.admin("invitations", `{"single_use": true}`)
		link := "/shop?" + once.Field("query")
		b.visitor().do("GET", link).Want(t, http.StatusSeeOther) // a preview, which keeps no cookie
		guest, rival := b.visitor(), a.visitor()
		guest.do("GET", link)
		rival.do("GET", link)
		e2e.Contains(t, guest.expectIn("GET", "/turn").Text, "launch."+once.Field("id"))
		rival.expectPlace(1)
		rival.expectPlace(1)
		a.visitor().expectPlace(2, room.TicketHeader, once.Field("token"))
		guest.do("GET", link).Want(t, http.StatusSeeOther)
		guest.expectIn("GET", "/end")
		guest.expectPlace(3)

		shared := a.admin("invitations", "")
		holder := &visitor{t: t, url: b.URL, token: shared.Field("token")}
		holder.expectIn("GET", "/")
		a.call("DELETE", "/invitations/AAAAAAAAAAAAAAAB", "").Want(t, http.StatusNotFound)
		a.call("DELETE", "/invitations/"+shared.Field("id"), "").Want(t, http.StatusOK)
		holder.awaitState("paused")

		byToken := a.admin("invitations", "").Field("token")
		a.call("DELETE", "/invitations/"+url.PathEscape(byToken), "").Want(t, http.StatusOK)
		a.Restart(t)
		a.visitor().expectPlace(5, room.TicketHeader, byToken)
		if revoked := a.call("GET", "/invitations", "").Field("#(revoked==true)#|#"); revoked != "2" {
			t.Errorf("%s are listed as revoked", revoked)
		}
	})
}

func TestAutoLearnsARateThatAnOperatorCanOverride(t *testing.T) {
	t.Parallel()
	s := startSite(t, "admit: auto")
	rate := func(r e2e.Reply) float64 { return r.Get("admit_per_minute").Float() }
	first := rate(s.call("GET", "", ""))
	crowd := s.arrive(200)
	testenv.Eventually(t, "the rate rises", func() bool {
		for _, v := range crowd[:min(len(crowd), 10)] {
			if reachedUpstream(v.do("GET", "/")) {
				v.token = ""
				crowd = append(crowd[1:], v)
			}
		}
		return rate(s.call("GET", "", "")) > first
	})
	if got := rate(s.admin("rate", `{"admit": "6/1m"}`)); got != 6 {
		t.Errorf("the operator's rate became %v", got)
	}
	// On a busy machine the room may have lowered it since.
	if got := rate(s.call("DELETE", "/rate", "")); got == first || got == 6 {
		t.Errorf("the rate that was learnt fell back to %v", got)
	}
}
