package form_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/weir/weir/e2e"
)

func TestAReloadAppliesTheRestWhenFormsComeGoOrMove(t *testing.T) {
	t.Parallel()
	const pausedRoom = "rooms: [{name: night, match: /apply, admit: 0}]\n"
	const another = "  - {name: another, fields: [{name: id, type: digits, length: 4}]}\n"
	w := e2e.StartWeir(t, unguarded)
	reload := func(config string) {
		t.Helper()
		if !w.Reload(t, config) {
			t.Fatal(w.Output())
		}
	}
	titled := strings.Replace(unguarded, "path: /apply", "path: /apply\n    title: Homes", 1)
	reload(titled + another + "limits: [{name: added, rate: 1000/1s}]")
	e2e.Contains(t, w.Output(), "some changes need a restart")
	page := e2e.Get(w.URL+"/apply").Want(t, http.StatusOK, "Homes")
	e2e.Contains(t, page.Header.Get("Ratelimit-Policy"), "1000;w=1")
	e2e.Get(w.URL+"/another").Want(t, http.StatusNotFound)

	reload("forms:\n" + another)
	e2e.Get(w.URL+"/apply").Want(t, http.StatusOK, "Homes")

	// The room must not leave for the new path while the form is still at the old one.
	reload(unguarded + pausedRoom)
	reload(strings.ReplaceAll(unguarded+pausedRoom, "/apply", "/moved"))
	e2e.Get(w.URL+"/apply").Want(t, http.StatusServiceUnavailable, `"room":"night"`)
	e2e.Get(w.URL+"/moved").Want(t, http.StatusNotFound)
}

func TestARoomsPageLeadsToTheReceiptsOfItsForm(t *testing.T) {
	t.Parallel()
	w := e2e.StartWeir(t, unguarded+"rooms: [{name: night, admit: 0}]")
	const receipts = "/_weir/forms/housing/?lang=fr"
	visit := func(path string) e2e.Reply {
		return e2e.Get(w.URL+path, "Accept", "text/html", "Accept-Language", "fr")
	}
	visit("/apply?from=sms").Want(t, http.StatusServiceUnavailable, receipts)
	if strings.Contains(visit("/news").Text, receipts) {
		t.Error("a page without a form links to receipts")
	}
	admin(t, w, "POST", "/api/rooms/night/sold-out")
	visit("/apply").Want(t, http.StatusForbidden, receipts)
	visit(receipts).Want(t, http.StatusOK)
}
