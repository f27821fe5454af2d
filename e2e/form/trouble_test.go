package form_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/e2e"
	"github.com/weir/weir/e2e/browser"
	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/testenv"
)

const fieldsAreOpen = `!document.getElementById("answers").disabled`

func aSilentChallengeIsRetried(t *testing.T, town *town) {
	var silent atomic.Bool
	silent.Store(true)
	address := town.behind(t, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != challenge.Path || !silent.Load() {
			return false
		}
		<-r.Context().Done()
		return true
	})
	tab := town.open(t, address+"/housing", browser.Options{})
	tab.Eval(`(later => { window.setTimeout = (action, delay) => later(action, delay / 50) })(setTimeout.bind(window))`)
	fillFor(tab, town.newPerson())
	press(tab, "#submit")
	tab.AwaitText("The service is not answering.")
	tab.Await(fieldsAreOpen)
	silent.Store(false)
	awaitReference(tab)
}

func aFailedDownloadIsRetried(t *testing.T, town *town) {
	var failures [2]atomic.Int32
	address := town.behind(t, func(w http.ResponseWriter, r *http.Request) bool {
		// The solver's first download is only a preload.
		fails := strings.HasSuffix(r.URL.Path, "/form.bundle.js") && failures[0].Add(1) <= 1 ||
			strings.HasSuffix(r.URL.Path, "/worker.js") && failures[1].Add(1) <= 2
		if fails {
			w.WriteHeader(http.StatusBadGateway)
		}
		return fails
	})
	registerIn(town.open(t, address+"/housing", browser.Options{}), town.newPerson())
	if failures[0].Load() < 2 || failures[1].Load() < 3 {
		t.Error("a download did not fail")
	}
}

func aBusyAddressPaysMore(t *testing.T, town *town) {
	// On defaults, an address has 120 codes an hour before it must pay more.
	w := e2e.StartWeir(t, town.settings("1000/1s")+
		"forms:\n"+formNamed("housing", "verify: phone"))
	askForCode := func() e2e.Reply {
		solution, _ := challenge.Solve([]byte(e2e.Send("GET", w.URL+challenge.Path, "").Text))
		person := town.newPerson()
		body := strings.Replace(answers(person), "0550123456", e2e.Phone(person), 1)
		return e2e.Send("POST", w.URL+"/housing?send=code", body, challenge.Header, solution)
	}
	var neighbours sync.WaitGroup
	for range 120 {
		neighbours.Go(func() { askForCode() })
	}
	neighbours.Wait()
	testenv.Eventually(t, "the address is asked to pay more", func() bool {
		return strings.Contains(askForCode().Text, `"work":4`)
	})
	person := town.newPerson()
	tab := town.open(t, w.URL+"/housing", browser.Options{})
	fillFor(tab, person)
	press(tab, "#submit")
	_, code := town.carrier.Await(t, e2e.Phone(person), 1)
	tab.Type("#field-sms_code", code)
	press(tab, "#submit")
	awaitReference(tab)
}

func aRefusalSaysWhenToComeBack(t *testing.T, town *town) {
	tab := town.open(t, town.static(t, "briefly"), browser.Options{})
	fillFor(tab, town.newPerson())
	e2e.Send("POST", town.URL+"/briefly", answers(town.newPerson()))
	press(tab, "#submit")
	tab.AwaitText("The limit on requests has been reached.")
	e2e.Contains(t, tab.Text("#figures"), "Next try in")
	tab.Screenshot("form-short-limit")
	awaitReference(tab)

	e2e.Send("POST", town.URL+"/monthly", answers(town.newPerson()))
	tab = town.open(t, town.URL+"/monthly", browser.Options{Language: "fr", Zone: "UTC"})
	fillFor(tab, town.newPerson())
	press(tab, "#submit")
	tab.AwaitText("Vous pourrez réessayer dans 30\u00a0jours.")
	e2e.Contains(t, tab.Text("#summary"), "Revenez le", time.Now().UTC().AddDate(0, 0, 30).Format(" 2006"))
	e2e.Contains(t, typedAnswers(tab), "Full Name")
	tab.Await(fieldsAreOpen)
	look(tab, "fr-long-limit")
}

func anOfflinePageSaysSo(t *testing.T, town *town) {
	var cut atomic.Bool
	address := town.behind(t, func(http.ResponseWriter, *http.Request) bool {
		if cut.Load() {
			panic(http.ErrAbortHandler)
		}
		return false
	})
	person := town.newPerson()
	tab := town.open(t, address+"/plain", browser.Options{})
	setOffline := func(offline bool) {
		cut.Store(offline)
		tab.Eval(fmt.Sprintf(`Object.defineProperty(navigator, "onLine", {value: %t, configurable: true})`, !offline))
	}
	fillFor(tab, person)
	setOffline(true)
	press(tab, "nav a[lang=fr]")
	tab.AwaitText("You are offline.")
	press(tab, "#submit")
	tab.AwaitText("You are offline. Keep this page open")

	// Half of a correction is not sent behind the visitor's back.
	set(tab, "field-full_name", "Corr")
	tab.AwaitText("You have changed an answer.")
	set(tab, "field-full_name", "Corrected")
	press(tab, "#submit")
	tab.AwaitText("You are offline. Keep this page open")
	setOffline(false)
	reference := awaitReference(tab)
	e2e.Contains(t, admin(t, town.Weir, "GET", "/api/forms/plain/registrations/"+reference), `"Corrected"`)
}

func aStaticPageTellsTheRoomsState(t *testing.T, town *town) {
	admin(t, town.Weir, "POST", "/api/rooms/paused/pause")
	for form, want := range map[string][]string{
		"full":   {"The line is full", "Next try in"},
		"early":  {"Not open yet", "July 6, 2090", "5:00", "Time left"},
		"paused": {"Entry is paused", "Your place: 1"},
	} {
		tab := town.open(t, town.static(t, form), browser.Options{Zone: "Asia/Tokyo"})
		fillFor(tab, town.newPerson())
		set(tab, "field-national_id", "123")
		press(tab, "#submit")
		tab.AwaitText("Enter exactly 18 digits.")
		fillFor(tab, town.newPerson())
		if form == "full" {
			// This takes the line's one place, but only for a while, as its ticket never comes back.
			e2e.Send("GET", town.URL+"/full", "")
		}
		press(tab, "#submit")
		tab.AwaitText(want[0])
		e2e.Contains(t, tab.Text("main"), want...)
		lacks(t, tab.Text("main"), "You are in the queue")
		tab.Screenshot("form-room-" + form)
		if form == "paused" {
			switchTo(tab, "fr")
			admin(t, town.Weir, "POST", "/api/rooms/paused/resume")
			awaitReference(tab)
		}
	}
}

func aStaticPageKnowsTheFormsTimes(t *testing.T, town *town) {
	// The device's clock has no say.
	tab := town.chromium.Tab(t, browser.Options{Zone: "Asia/Tokyo", ClockSkew: -20 * 365 * 24 * time.Hour})
	for form, want := range map[string]string{
		"closed": "Registration has closed.",
		"shut":   "Registration has closed.",
		"future": "You can register from Thursday, July 6, 2090",
	} {
		tab.Open(town.static(t, form))
		tab.AwaitText(want)
		if shows(tab, "#form") || !shows(tab, "#find") {
			t.Errorf("%s shows its fields, or no way to find a reference", form)
		}
		look(tab, "static-"+form)
	}
}

func theChosenGroupIsCarriedOver(t *testing.T, town *town) {
	journey := func(t *testing.T, address string, options browser.Options, opens string) {
		tab := town.open(t, address, options)
		tab.Await(`document.getElementById("group").offsetParent`)
		set(tab, "group", "01")
		press(tab, "#continue")
		tab.AwaitText("You can register from " + opens)
		tab.Await(`document.readyState === "complete"`)
		set(tab, "group", "16")
		press(tab, "#continue")
		tab.Await(`document.getElementById("form").offsetParent &&
			document.getElementById("field-wilaya").value === "16"`)
	}
	town.bothWays(t, "staggered", func(t *testing.T, address string) {
		journey(t, address, browser.Options{Zone: "Asia/Tokyo"}, "Thursday, July 6, 2090")
	})
	journey(t, town.URL+"/staggered", browser.Options{NoScript: true}, "2090-07-05 2")
}

func digitsKeepTheirOrderInArabic(t *testing.T, town *town) {
	tab := town.open(t, town.URL+"/housing", browser.Options{Language: "ar"})
	tab.Type("#field-national_id", "١٠٩٩ ٢٢٢٢ ٣٣٣٣")
	tab.Type("#field-full_name", "0550 12 34 56")
	look(tab, "ar-digits")
	// An input hides its layout, so a copy with the same styles stands in for it.
	order := tab.Eval(`[...document.querySelectorAll("#field-national_id, #field-full_name, #field-phone-hint")]
	.map(shown => {
		const copy = document.body.appendChild(document.createElement("div"))
		const {direction, unicodeBidi} = getComputedStyle(shown)
		Object.assign(copy.style, {direction, unicodeBidi})
		const text = copy.textContent = shown.value || shown.textContent
		const left = group => {
			const range = new Range()
			range.setStart(copy.firstChild, group.index)
			range.setEnd(copy.firstChild, group.index + 1)
			return range.getBoundingClientRect().left
		}
		return [...text.matchAll(/\p{Nd}+/gu)].sort((a, b) => left(a) - left(b)).join(" ")
	}).join("|")`)
	if !regexp.MustCompile(`^١٠٩٩ ٢٢٢٢ ٣٣٣٣(\|0550 12 34 56){2}$`).MatchString(order) {
		t.Errorf("from left to right, the groups are %s", order)
	}
}
