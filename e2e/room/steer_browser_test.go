package room_test

import (
	"fmt"
	"testing"

	"github.com/weir/weir/e2e"
	"github.com/weir/weir/e2e/browser"
	"github.com/weir/weir/internal/room"
)

// press clicks a button as a person does, once any click before it can no longer be part of a double click.
// An event has the time at which it is made, so a late timer cannot part the clicks.
func press(tab *browser.Tab, label string, clicks int) {
	tab.Await(fmt.Sprintf(`(window.confirm = () => true) && performance.now() > (window.pressedAt ?? 0) + 600 &&
		[...document.querySelectorAll("button")].some((b) => {
			if (b.textContent !== %q || !b.checkVisibility() || b.ariaDisabled) return false;
			const clicks = Array.from({length: %d}, () => new MouseEvent("click", {bubbles: true, cancelable: true}));
			window.pressedAt = performance.now();
			b.dispatchEvent(clicks.shift());
			clicks.forEach((click) => setTimeout(() => b.dispatchEvent(click), 150));
			return true;
		})`, label, clicks))
}

func steeringFromTheDashboard(t *testing.T, chromium *browser.Browser) {
	s := startSite(t, "admit: 0, news_every: 2s, opens: 2090-01-01T00:00:00Z")
	operator := chromium.Tab(t, browser.Options{Width: 1100})
	operator.Open(s.AdminURL + "/#token=" + e2e.AdminToken)
	press(operator, "Pause", 2)
	operator.AwaitText("the room is paused")
	press(operator, "Resume", 1)
	operator.AwaitText("The pause is over. Nobody is let in: the room opens on")
	operator.Eval(`document.querySelectorAll("details").forEach((section) => section.open = true)`)
	press(operator, "Open now", 1)
	operator.AwaitText("Nobody is let in: the rate is 0.")

	// The page is told to sleep for an hour, as one far back in a long line sleeps for minutes.
	phone := chromium.Tab(t, browser.Options{Language: "ar", Oldest: true})
	phone.Prepare(`JSON.parse = ((parse) => (text) => Object.assign(parse(text), {poll_seconds: 3600}))(JSON.parse)`)
	phone.Open(s.URL + "/shop")
	phone.Await(scriptRuns)
	operator.Type("input[lang=ar]", "بقيت تذاكر الوقوف فقط <b>")
	operator.Type("input[lang=en]", "Only standing tickets are left")
	press(operator, "Show the message", 1)
	phone.AwaitText("بقيت تذاكر الوقوف فقط <b>")
	phone.Audit()
	phone.Screenshot("message-ar")

	press(operator, "Sold out", 1)
	phone.AwaitText("نفدت الكمية")
	phone.Screenshot("sold-out-ar")
	polls := phone.Eval(`performance.getEntriesByType("resource").filter((r) => r.name.includes("/turn")).length`)
	if polls != "0" {
		t.Errorf("the news cost %s polls", polls)
	}
	press(operator, "Make an invitation", 1)
	operator.AwaitText("weir_invite=")
	invitation := operator.Eval(`document.querySelector("details code").innerText.split("=")[1]`)
	e2e.Get(s.URL+"/shop", room.TicketHeader, invitation)
	// After a slow reply, the page waits up to five minutes before it reads a list again.
	operator.Eval(`(window.clock = Date.now(), Date.now = () => window.clock += 300000)`)
	operator.Await(`document.querySelector("details .badge")?.textContent === "used"`)
	operator.Audit()
	operator.Screenshot("dashboard-room")
	press(operator, "Revoke", 1)
	operator.AwaitText("revoked")

	press(operator, "Reopen", 1)
	phone.Await(`document.querySelector("#position").innerText === "1"`)
	s.reload("name: launch", "name: other, match: /other")
	phone.AwaitText("upstream got /shop")
	operator.AwaitText("Room: other")
}
