package room_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/e2e/browser"
	"github.com/weir/weir/internal/testenv"
)

const (
	brand = `pages:
  title: {ar: التسجيل في برنامج السكن, fr: Inscription au logement, en: Housing registration}
  logo: logo.svg
  color: "#f4c430"`
	logo = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24"><path d="M12 2 1 12h3v10h6v-7h4v7h6V12h3z"/></svg>`
	// The script hides the link that stands in for it.
	scriptRuns = `document.querySelector("#check").parentElement.hidden`
)

func TestInBrowser(t *testing.T) {
	t.Parallel()
	chromium := browser.Start(t)
	for name, test := range map[string]func(*testing.T, *browser.Browser){
		"three languages": threeLanguages, "moving on": movingOn, "far back": farBack, "countdown": countdown,
		"a held submission": heldSubmission, "another origin": anotherOrigin, "a busy address": aBusyAddress,
		"returning from a payment": returningFromAPayment, "a lapsed session": aLapsedSession,
		"a spent pass":             aSpentPass,
		"behind a cache of errors": behindACacheOfErrors, "a poor connection": aPoorConnection,
		"a far opening": aFarOpening, "checks for news": checksForNewsGiveWay,
		"steering from the dashboard": steeringFromTheDashboard,
		"a held form without scripts": aHeldFormWithoutScripts, "a held form at closing": aHeldFormAtClosing,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, chromium)
		})
	}
}

func threeLanguages(t *testing.T, chromium *browser.Browser) {
	s := startSite(t, "admit: 10/1m, capacity: 10")
	s.arrive(137)
	tab := chromium.Tab(t, browser.Options{Language: "ar-DZ,fr"})
	tab.Open(s.URL + "/apply")
	for _, want := range []struct{ language, dir, title, wait, next string }{
		{"ar", "rtl", "أنت في طابور الانتظار", `^(\d+.ساعة ?)?(\d+.(دقيقة|دقائق))?$`, "fr"},
		{"fr", "ltr", "Vous êtes dans la file d’attente", `^(\d+.h ?)?(\d+.min)?$`, "en"},
		{"en", "ltr", "You are in line", `^(\d+.h ?)?(\d+.min)?$`, "en"},
	} {
		tab.AwaitText(want.title)
		tab.Await(scriptRuns)
		tab.Audit()
		tab.Screenshot("waiting-" + want.language)
		wait := tab.Text("#wait")
		position, _ := strconv.Atoi(tab.Text("#position"))
		// The crowd never polls, so it soon starts to drop out of the estimate, and then out of the line.
		isAWait := wait != "" && regexp.MustCompile(want.wait).MatchString(wait)
		if tab.Eval("document.dir") != want.dir || position > 128 || (position == 128 && !isAWait) {
			t.Errorf("%s: position %d, wait %q", want.language, position, wait)
		}
		if want.language == "ar" {
			expectSmall(t, tab)
		}
		tab.Click("nav a[lang=" + want.next + "]")
	}
	tab.Await(`document.readyState === "complete"`)
	s.visitor().expectPlace(139)
}

// expectSmall also expects that the page has loaded no file.
func expectSmall(t *testing.T, tab *browser.Tab) {
	loaded := tab.Eval(`performance.getEntriesByType("resource")
		.map(e => e.name).filter(n => n.includes("/assets/")).join(" ")`)
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = writer.Write([]byte(tab.Eval("document.documentElement.outerHTML")))
	_ = writer.Close()
	if out.Len() >= 15_000 || loaded != "" {
		t.Errorf("the page weighs %d bytes under gzip, and loaded %q", out.Len(), loaded)
	}
}

func movingOn(t *testing.T, chromium *browser.Browser) {
	s := startSite(t, "admit: 100/1s")
	s.admin("pause", "")
	const address = "/a%20b/c?d=%22%3C&e=1"
	scripted, plain := chromium.Tab(t, browser.Options{}), chromium.Tab(t, browser.Options{NoScript: true})
	scripted.Open(s.URL + address + "#part")
	plain.Open(s.URL + address)
	plain.Await(`location.pathname.endsWith("/turn") && document.querySelector("#position").innerText === "2"`)
	plain.Screenshot("waiting-no-script")
	s.admin("resume", "")
	scripted.AwaitText("upstream got " + address)
	plain.AwaitText("upstream got " + address)
	if hash := scripted.Eval("location.hash"); hash != "#part" {
		t.Errorf("the fragment became %q", hash)
	}
}

func farBack(t *testing.T, chromium *browser.Browser) {
	s := startSite(t, "admit: 1/1s, join: 5000/1h")
	s.admin("pause", "")
	for _, v := range s.arrive(1500) {
		v.do("GET", "/_weir/rooms/launch/turn")
	}
	tab := chromium.Tab(t, browser.Options{Dark: true})
	tab.Open(s.URL)
	tab.Await(scriptRuns)
	if position := tab.Text("#position"); position != "1,501" {
		t.Errorf("the position is %q", position)
	}
	s.admin("resume", "")
	// A phone wakes, long after its poll was due.
	const wake = `((now) => Date.now = () => now() + 3600e3)(Date.now) &&
		document.dispatchEvent(new Event("visibilitychange"))`
	tab.Await(wake + ` && performance.getEntriesByName(location.origin + "/_weir/rooms/launch").length`)
	tab.Await(`/^\d+\smin$/.test(document.querySelector("#wait").innerText) && document.title === "You are in line"`)
	tab.Audit()
	tab.Screenshot("waiting-dark")
}

func countdown(t *testing.T, chromium *browser.Browser) {
	s := newSite(t, "capacity: 5, opens: "+time.Now().Add(90*time.Minute).Format(time.RFC3339), brand)
	testenv.WriteFile(t, s.Dir, "logo.svg", logo)
	s.Restart(t)
	tab := chromium.Tab(t, browser.Options{Language: "ar", ClockSkew: time.Hour})
	tab.Open(s.URL)
	tab.Await(`/^01:2\d:\d\d$/.test(document.querySelector("#countdown").innerText) && document.images[0].naturalWidth`)
	tab.Audit()
	tab.Screenshot("countdown-branded")

	tab.Open(s.URL + "/_weir/rooms/launch/turn?lang=fr")
	s.WriteConfig(t, strings.Replace(s.config, "capacity: 5, opens", "capacity: 5, closes: 2020-01-01T00:00:00Z}] #", 1))
	s.Restart(t)
	tab.Open(s.URL)
	tab.AwaitText("C’est fermé")
	tab.Audit()
	tab.Screenshot("closed")
}

func heldSubmission(t *testing.T, chromium *browser.Browser) {
	s := startSite(t, "capacity: 5, challenge: true", "challenge: {match: /send, difficulty: 0.01}")
	tab := chromium.Tab(t, browser.Options{})
	tab.Open(s.URL + "/form")
	tab.Type("input", `<b>"é"`)
	s.admin("pause", "")
	s.admin("reset", "")
	tab.Click("button")
	tab.AwaitText("Entry is paused")
	tab.Audit()
	tab.Screenshot("held")
	s.admin("resume", "")
	tab.AwaitText(`upstream got /send <b>"é"`)
}

func anotherOrigin(t *testing.T, chromium *browser.Browser) {
	s := startSite(t, "capacity: 1, challenge: true", "challenge: {difficulty: 0.01}")
	occupant := s.arrive(1)[0]
	weir, _ := url.Parse(s.URL)
	mux := http.NewServeMux()
	mux.Handle("/_weir/assets/", httputil.NewSingleHostReverseProxy(weir))
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><html lang=fr><main></main><p></p><script type=module>
			import { fetchInTurn } from "/_weir/assets/any/room/assets/client.js";
			const show = (text) => document.querySelector("p").innerText = text;
			const init = { method: "POST", body: new URLSearchParams({ text: "hello" }) };
			show(await (await fetchInTurn(%q, init, (s) => show("place " + s.place + ": " + s.title))).text());
			</script>`, s.URL+"/send")
	})
	cdn := httptest.NewServer(mux)
	t.Cleanup(cdn.Close)
	tab := chromium.Tab(t, browser.Options{})
	for range 2 {
		tab.Open(strings.Replace(cdn.URL, "127.0.0.1", "localhost", 1))
		tab.AwaitText("place 2: Vous êtes dans la file")
	}
	occupant.expectIn("GET", "/end")
	tab.AwaitText("upstream got /send hello")
}
