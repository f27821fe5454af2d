package room_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/weir/weir"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/testenv"
)

func (s *site) solution() string {
	return weir.Must(challenge.Solve([]byte(e2e.MustSend(s.t, "GET", s.URL+challenge.Path, "").Text)))
}

func TestAReloadKeepsPlacesAndProofs(t *testing.T) {
	const others = "challenge: {match: /send, difficulty: 0.001}\npages: {title: Before}"
	onOneNodeAndOnTwo(t, "capacity: 1", others, func(t *testing.T, a, b *site) {
		visitors := a.arrive(3)
		inside, last := visitors[0], visitors[2]
		last.url = b.URL
		spent, kept := a.solution(), a.solution()
		inside.do("POST", "/send", challenge.Header, spent).Want(t, http.StatusOK)

		// The second room is sound, and must not outlast the failure of the logo.
		added := []string{"rooms: [", "rooms: [{name: extra, match: /extra, admit: 0}, ", "capacity: 1", "capacity: 2"}
		if a.reload(append(added, "title: Before", "logo: missing.svg")...) {
			t.Fatal("a missing logo was taken")
		}
		if capacity := b.call("GET", "", "").Get("capacity").Int(); capacity != 1 {
			t.Errorf("a failed reload set the capacity to %d", capacity)
		}
		inside.expectIn("GET", "/extra")

		changed := append(added, "Before", "After", "/send, difficulty: 0.001", "[/send, /more], difficulty: 0.002")
		for _, s := range []*site{a, b} {
			if !s.reload(changed...) {
				t.Fatal(s.Output())
			}
		}
		e2e.Contains(t, last.do("GET", "/", "Accept", "text/html").Text, "After")
		e2e.Contains(t, e2e.MustSend(t, "GET", a.URL+"/_weir/nothing", "", "Accept", "text/html").Text, "After")
		visitors[1].awaitIn()
		last.expectPlace(3)
		inside.do("POST", "/more").Want(t, http.StatusForbidden)
		inside.do("POST", "/send", challenge.Header, spent).Want(t, http.StatusForbidden)
		inside.do("POST", "/send", challenge.Header, kept).Want(t, http.StatusOK)
		queued := b.visitor().do("GET", "/extra").Want(t, http.StatusServiceUnavailable, `"room":"extra"`)
		ticket := queued.Header.Get("Weir-Ticket")

		b.reload()
		b.visitor().do("GET", "/_weir/rooms/extra/turn").Want(t, http.StatusOK, `"state":"inside"`)
		if waiting := b.Metric(t, `weir_room_waiting{room="extra"}`); waiting != -1 {
			t.Errorf("a removed room still has %v waiting", waiting)
		}
		b.reload(added...)
		b.visitor().do("GET", "/extra", "Weir-Ticket", ticket).Want(t, http.StatusServiceUnavailable, `"place":1,`)
		if strings.Contains(a.Output()+b.Output(), "restart") {
			t.Errorf("a restart was asked for:\n%s", a.Output()+b.Output())
		}
	})
}

func TestAReloadAddsTheFirstRoomAndRemovesTheLast(t *testing.T) {
	t.Parallel()
	s := newSite(t, "admit: 0")
	without := strings.Replace(s.config, "rooms:", "#", 1)
	s.WriteConfig(t, without)
	s.Restart(t)
	v := s.visitor()
	v.expectIn("GET", "/")
	s.reload()
	v.expectPlace(1)

	// A room whose line cannot be opened fails the whole reload, and frees the line that was opened before it.
	testenv.WriteFile(t, s.Dir+"/weir-data/rooms", "broken.line", "not a line")
	if s.reload("admit: 0}", "admit: 5/1s}, {name: sound, admit: 0}, {name: broken, admit: 0}") {
		t.Fatal("a damaged line was taken")
	}
	v.awaitState("paused")
	if !s.reload("admit: 0}", "admit: 0}, {name: sound, admit: 0}") {
		t.Fatal(s.Output())
	}

	s.Reload(t, without)
	sent := v.do("GET", "/_weir/rooms/launch/turn?to=%2Fshop", "Accept", "text/html").Want(t, http.StatusSeeOther)
	v.expectIn("GET", sent.Header.Get("Location"))
}
