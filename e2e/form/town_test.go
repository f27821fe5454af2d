package form_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/weir/weir/e2e"
	"github.com/weir/weir/e2e/browser"
	"github.com/weir/weir/internal/jobs/sms/smstest"
)

const usualFields = `
      - {name: national_id, type: digits, length: 18}
      - {name: phone, type: phone, region: DZ, hint: {en: Like 0550 12 34 56., ar: مثل 0550 12 34 56}}
      - {name: wilaya, type: choice, options: ["01", "16"]}
      - {name: full_name, type: text}
`

// formNamed describes a form at /NAME, with more settings.
func formNamed(name string, settings ...string) string {
	settings = append(settings, "unique: national_id", "fields:")
	return "  - name: " + name + "\n    " + strings.Join(settings, "\n    ") + usualFields
}

// A town is one Weir with a form for each situation, what stands around it, and one browser.
type town struct {
	*e2e.Weir
	chromium *browser.Browser
	carrier  *smstest.Carrier
	cdn      string
	// verdicts lets the webhook of the form "checked" answer.
	verdicts chan struct{}
	people   atomic.Int64
}

func startTown(t *testing.T) *town {
	town := &town{carrier: smstest.StartCarrier(t), verdicts: make(chan struct{})}
	webhook := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		select {
		case <-town.verdicts:
			_, _ = io.WriteString(w, `{"outcome": "accepted"}`)
		case <-r.Context().Done():
		}
	})
	town.Weir = e2e.NewWeir(t, "")
	town.WriteConfig(t, town.settings("100/1s")+`
limits:
  - {name: briefly, match: {path: /briefly, method: POST}, rate: 1/5s}
  - {name: monthly, match: {path: /monthly, method: POST}, rate: 1/720h}
rooms:
  - {name: full, match: {path: /full}, admit: 0, max_waiting: 1}
  - {name: early, match: {path: /early}, admit: 10/1s, opens: "2090-07-05T21:00:00+01:00"}
  - {name: paused, match: {path: /paused}, admit: 10/1s}
  - {name: shut, match: {path: /shut}, admit: 10/1s, closes: "2020-01-01T00:00:00Z"}
forms:
`+formNamed("housing")+formNamed("plain", "challenge: false")+
		formNamed("verified", fmt.Sprintf("verify: {field: phone, origin: %q}", town.URL))+
		formNamed("scarce", "verify: {field: phone, per_number: 1/12m}")+
		formNamed("checked", fmt.Sprintf("steps: {webhook: {url: %q, secret: only-the-test-knows-this}}", webhook))+
		formNamed("refusing", `steps: {rules: {field: wilaya, in: ["01"], reason: Not in this province.}}`)+
		formNamed("closed", `closes: "2020-01-01T00:00:00Z"`)+
		formNamed("future", `opens: "2090-07-05T21:00:00+01:00"`)+
		formNamed("staggered", "challenge: false", `opens: "2020-01-01T00:00:00Z"`, `stagger: {by: wilaya, slots: [`+
			`{values: ["16"], opens: "2020-01-01T00:00:00Z"}, {values: ["01"], opens: "2090-07-05T21:00:00+01:00"}]}`)+
		formNamed("full")+formNamed("early")+formNamed("paused")+formNamed("shut")+
		formNamed("briefly", "challenge: false")+formNamed("monthly", "challenge: false"))
	town.Restart(t)
	files := http.FileServer(http.Dir(filepath.Join(town.Dir, "public")))
	town.cdn = strings.Replace(serve(t, files.ServeHTTP), "127.0.0.1", "localhost", 1)
	town.chromium = browser.Start(t)
	return town
}

func serve(t *testing.T, handler http.HandlerFunc) (address string) {
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

// static exports a form, and returns the address of its page in English.
func (town *town) static(t *testing.T, form string) string {
	folder := filepath.Base(t.TempDir()) + strconv.Itoa(town.newPerson())
	weir(t, town.Dir, "site", form, "--out", "public/"+folder)
	return town.cdn + "/" + folder + "/en.html"
}

// bothWays runs a test on a form as Weir serves it, and as a CDN does.
func (town *town) bothWays(t *testing.T, form string, test func(t *testing.T, address string)) {
	t.Run("from Weir", func(t *testing.T) { test(t, town.URL+"/"+form) })
	t.Run("from a CDN", func(t *testing.T) { test(t, town.static(t, form)) })
}

// behind returns the address of a proxy to Weir, whose intercept may answer a request itself.
func (town *town) behind(t *testing.T, intercept func(http.ResponseWriter, *http.Request) (answered bool)) string {
	target, _ := url.Parse(town.URL)
	proxy := httputil.NewSingleHostReverseProxy(target)
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r) {
			proxy.ServeHTTP(w, r)
		}
	})
}

func (town *town) newPerson() int { return int(town.people.Add(1)) }

// open shows a page, once its script has run.
func (town *town) open(t *testing.T, address string, options browser.Options) *browser.Tab {
	tab := town.chromium.Tab(t, options)
	tab.Open(address)
	if !options.NoScript {
		tab.Await(`document.documentElement.hasAttribute("data-weir-started")`)
	}
	return tab
}

// fillFor is quicker than typing.
func fillFor(tab *browser.Tab, person int) {
	set(tab, "field-national_id", e2e.NationalID(person))
	set(tab, "field-phone", e2e.Phone(person))
	set(tab, "field-wilaya", "16")
	set(tab, "field-full_name", "Full Name")
}

func set(tab *browser.Tab, id, value string) {
	tab.Eval(fmt.Sprintf(`(field => {
		field.value = %q
		field.dispatchEvent(new Event("input", {bubbles: true}))
	})(document.getElementById(%q))`, value, id))
}

// press uses an element as a key does, so that it is never taken for half of a double tap.
func press(tab *browser.Tab, selector string) {
	element := fmt.Sprintf("document.querySelector(%q)", selector)
	tab.Await(element + ".offsetParent && !" + element + `.matches(":disabled")`)
	tab.Eval(element + ".click()")
}

func shows(tab *browser.Tab, selector string) bool {
	return tab.Eval(fmt.Sprintf("document.querySelector(%q).offsetParent !== null", selector)) == "true"
}

func typedAnswers(tab *browser.Tab) string {
	return tab.Eval(`[...document.querySelectorAll("#answers [name]")].map(field => field.value).join("")`)
}

// skip moves the page's clock on.
func skip(tab *browser.Tab, seconds int) {
	tab.Eval(fmt.Sprintf(`(now => { Date.now = () => now() + %d })(Date.now)`, 1000*seconds))
}

// leave runs an expression that loads another page, and returns once it has.
func leave(tab *browser.Tab, expression string) {
	tab.Eval(`window.left = true`)
	// The page may be gone before it can answer.
	_, _ = chromedp.Run(tab.Context(), chromedp.Evaluate[chromedp.Void](expression))
	tab.Await(`!window.left && document.readyState === "complete"`)
}

func look(tab *browser.Tab, name string) {
	tab.Audit()
	tab.Screenshot("form-" + name)
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in %q", part, text)
		}
	}
}

// settings are an easy challenge, and the town's gateway at a rate.
func (town *town) settings(smsRate string) string {
	return "challenge: {difficulty: 0.001}\n" +
		fmt.Sprintf("sms: {http: {url: %q}, regions: [DZ], daily_budget: 1000, rate: %s}\n", town.carrier.URL, smsRate)
}

func TestWhatAVisitorMeets(t *testing.T) {
	t.Parallel()
	shared := startTown(t)
	for name, test := range map[string]func(*testing.T, *town){
		"a double tap":                  aDoubleTapKeepsTheReceipt,
		"a reload":                      theReceiptHasItsOwnAddress,
		"few requests":                  aRegistrationTakesFewRequests,
		"a change of language":          answersSurviveAChangeOfLanguage,
		"a cybercafé":                   theNextPersonSeesNothing,
		"no scripts":                    withoutScripts,
		"a lost reference":              aLostReferenceIsFound,
		"a rejection":                   aRejectedPersonSeesTheirStatus,
		"being checked":                 anOpenReceiptUpdatesItself,
		"a silent challenge":            aSilentChallengeIsRetried,
		"a failed download":             aFailedDownloadIsRetried,
		"a harder challenge":            aBusyAddressPaysMore,
		"an operator's limit":           aRefusalSaysWhenToComeBack,
		"offline":                       anOfflinePageSaysSo,
		"a room before a static page":   aStaticPageTellsTheRoomsState,
		"a static page out of its time": aStaticPageKnowsTheFormsTimes,
		"a stagger":                     theChosenGroupIsCarriedOver,
		"Arabic":                        digitsKeepTheirOrderInArabic,
		"a code limit":                  aCodeLimitKeepsTheField,
		"the gap between codes":         sendingAgainCountsDown,
		"a code that does not come":     aLateCodeConfirmsOnAnotherDevice,
		"a dead number":                 noCodeIsClaimedForADeadNumber,
		"a long queue of codes":         aReceiptSaysWhenItsSMSWillCome,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, shared)
		})
	}
}
