package room_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/weir/weir/e2e/browser"
)

// countReads has a page sleep for 600 s, on timers that fire at once, and counts
// its reads of the status. It was told to read every 100 s, or every 5.
const countReads = `import("/_weir/assets/any/room/assets/client.js").then(async ({ awaitTurn }) => {
	const later = (window.realTimeout ??= setTimeout.bind(window));
	window.setTimeout = (run, ms) => later(run, ms === 20000 ? ms : 0);
	let reads = 0;
	window.fetch = async () => { reads++; return new Response(JSON.stringify(%s), { status: %d }) };
	const standing = { room: "any", state: "waiting", line: 1, poll_seconds: 600, watch_seconds: %d };
	await awaitTurn(standing, () => {}, "", async () => new Response('{"room": "any", "state": "inside"}'));
	return reads;
})`

func checksForNewsGiveWay(t *testing.T, chromium *browser.Browser) {
	tab := chromium.Tab(t, browser.Options{})
	tab.Open(startSite(t, "capacity: 1").URL + "/_weir/nothing")
	reads := func(status string, code, watchSeconds int) int {
		count, _ := strconv.Atoi(tab.Eval(fmt.Sprintf(countReads, status, code, watchSeconds)))
		return count
	}
	if count := reads(`{line: 1, watch_seconds: 5}`, 200, 100); count < 90 {
		t.Errorf("a line that has shrunk was read only %d times", count)
	}
	if count := reads(`{line: 2, watch_seconds: 5}`, 200, 100); count > 8 {
		t.Errorf("a line that was reset was read %d times", count)
	}
	if count := reads(`{}`, 503, 5); count > 8 {
		t.Errorf("a failing server was read %d times", count)
	}
}
