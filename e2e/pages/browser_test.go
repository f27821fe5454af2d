package pages_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/e2e/browser"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/language"
	"github.com/weir/weir/internal/web/page"
	"github.com/weir/weir/internal/web/reply"
)

// A refuser turns away the first request for /send, and echoes the later ones. /form is a form.
type refuser struct {
	status  int
	headers map[string]string
	form    string
	inline  bool
	// intercept may answer a request for a file in the site's place.
	intercept func(http.ResponseWriter, *http.Request) bool

	requests atomic.Int64
	refused  atomic.Pointer[string] // the first request's body
}

func (f *refuser) start(t *testing.T) string {
	title := language.Text{"ar": "وزارة السكن", "fr": "Logement", "en": "Housing"}
	site := weir.Must(page.New(page.Brand{Title: title, Color: "#1d4e89"}))
	if f.inline {
		site.InlineFiles()
	}
	refuse := func(w http.ResponseWriter, r *http.Request, status int) {
		stage.Func(func(r *stage.Request, out *stage.Outcome) {
			site.ShowProblem(r, out, reply.Problem{Status: status})
		}).ServeHTTP(w, r)
	}
	mux := http.NewServeMux()
	files := stage.Func(site.Decide)
	mux.Handle(page.LanguagePath, files)
	mux.HandleFunc(page.AssetPath, func(w http.ResponseWriter, r *http.Request) {
		if f.intercept == nil || !f.intercept(w, r) {
			files.ServeHTTP(w, r)
		}
	})
	mux.HandleFunc("/form", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprint(w, f.form)
	})
	mux.HandleFunc("/send", func(w http.ResponseWriter, r *http.Request) {
		start, _ := reply.Peek(r, page.MaxPeek)
		body := string(start)
		if f.requests.Add(1) > 1 {
			fmt.Fprintf(w, "arrived by %s, unchanged: %t", r.Method, body == *f.refused.Load())
			return
		}
		f.refused.Store(&body)
		r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(body)), nil }
		for name, value := range f.headers {
			w.Header().Set(name, value)
		}
		refuse(w, r, f.status)
	})
	mux.HandleFunc("/refuse/{status}/{wait}", func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.PathValue("status"))
		w.Header().Set("Retry-After", r.PathValue("wait"))
		refuse(w, r, status)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func after(seconds string) map[string]string { return map[string]string{"Retry-After": seconds} }

func formIn(charset, fields string) string {
	return `<!doctype html><meta charset=` + charset + `><form method=post action=/send>` + fields +
		`<button name=submit value=go>Go</button></form>`
}

func submit(tab *browser.Tab, url string) {
	tab.Open(url + "/form")
	tab.Click("button")
}

func TestInBrowser(t *testing.T) {
	t.Parallel()
	chromium := browser.Start(t)
	// These spend their time waiting on a page's timers, so they wait together.
	var waiting sync.WaitGroup
	defer waiting.Wait()
	meanwhile := func(name string, test func(*testing.T)) { waiting.Go(func() { t.Run(name, test) }) }

	meanwhile("a stalled script is fetched again, and runs once", func(t *testing.T) {
		release := make(chan struct{})
		var stalled atomic.Bool
		f := &refuser{intercept: func(_ http.ResponseWriter, r *http.Request) bool {
			if strings.HasSuffix(r.URL.Path, "/time.js") && !stalled.Swap(true) {
				select {
				case <-release:
				case <-r.Context().Done():
				}
			}
			return false
		}}
		url := f.start(t)
		tab := chromium.Tab(t, browser.Options{})
		tab.Prepare(`addEventListener("error", (event) => (window.stopped = event.message))`)
		tab.Eval(fmt.Sprintf("location.assign(%q)", url+"/refuse/429/900"))
		tab.Await(`/^14:\d\d$/.test(document.getElementById("countdown").textContent)`)
		close(release)
		tab.Await(`window.stopped.includes("Another copy")`)
	})

	meanwhile("a form that never reached the site is sent again, and one that may have is not", func(t *testing.T) {
		timedOut := &refuser{status: http.StatusGatewayTimeout, form: formIn("utf-8", "")}
		cautious := chromium.Tab(t, browser.Options{})
		submit(cautious, timedOut.start(t))
		cautious.AwaitText("may have received")
		cautious.Screenshot("problem-uncertain")
		if pause := cautious.Eval(`document.getElementById("next").dataset.pause`); pause != "undefined" {
			t.Errorf("it will be sent again in %s seconds", pause)
		}

		unsent := &refuser{status: http.StatusBadGateway, form: timedOut.form}
		unsent.headers = map[string]string{reply.UnsentHeader: "true"}
		tab := chromium.Tab(t, browser.Options{})
		submit(tab, unsent.start(t))
		tab.AwaitText("arrived by POST, unchanged: true")
		if timedOut.requests.Load() != 1 {
			t.Error("a form was sent twice")
		}
		cautious.Click("#held > button")
		cautious.AwaitText("arrived by POST, unchanged: true")
	})

	for name, c := range map[string]struct {
		options browser.Options
		inline  bool
		want    string
	}{
		"with scripts":         {options: browser.Options{Oldest: true}, want: "/send?a=1#part"},
		"without scripts":      {options: browser.Options{NoScript: true}, want: "/send?a=1"},
		"behind another proxy": {inline: true, want: "/send?a=1"},
	} {
		meanwhile("a short wait is retried "+name, func(t *testing.T) {
			f := &refuser{status: http.StatusTooManyRequests, headers: after("1"), inline: c.inline}
			tab := chromium.Tab(t, c.options)
			tab.Open(f.start(t) + "/send?a=1#part")
			tab.AwaitText("arrived by GET")
			if got := tab.Eval("location.href.slice(location.origin.length)"); got != c.want {
				t.Errorf("it ended at %s", got)
			}
		})
	}

	t.Run("every page passes its audit", func(t *testing.T) {
		url := new(refuser).start(t)
		for language, paths := range map[string][]string{
			"ar": {"429/100", "429/2600000", "502/0"}, "fr": {"403/0", "429/7000"}, "en": {"413/0"},
		} {
			tab := chromium.Tab(t, browser.Options{Language: language, Zone: "Africa/Algiers"})
			for _, path := range paths {
				tab.Open(url + "/refuse/" + path)
				tab.Screenshot("problem-" + language + "-" + strings.ReplaceAll(path, "/", "-"))
				tab.Audit()
			}
		}
	})

	t.Run("a long wait has its date in the visitor's zone, and a language link keeps the address", func(t *testing.T) {
		url := new(refuser).start(t) + "/refuse/429/2600000?q=a%26b&lang=en"
		tab := chromium.Tab(t, browser.Options{Zone: "Asia/Kathmandu", ClockSkew: time.Hour})
		tab.Open(url + "#part")
		tab.AwaitText("GMT+5:45")
		tab.AwaitText("30\u00a0days")
		instant, err := time.Parse(time.RFC3339, tab.Eval(`document.querySelector("time").dateTime`))
		if off := time.Until(instant) - 2600000*time.Second; err != nil || off.Abs() > 2*time.Minute {
			t.Errorf("the time is off by %v: %v", off, err)
		}
		tab.Click("a[lang=fr]")
		tab.AwaitText(instant.In(time.FixedZone("", 345*60)).Format("2006 à "))
		if got := tab.Eval("location"); got != strings.Replace(url, "=en", "=fr", 1)+"#part" {
			t.Errorf("it went to %s", got)
		}
	})

	t.Run("a held form keeps its bytes in any encoding", func(t *testing.T) {
		var latin1 strings.Builder
		for b := 1; b < 256; b++ {
			fmt.Fprintf(&latin1, "&#%d;", b)
		}
		for charset, text := range map[string]string{
			"windows-1252": latin1.String(), // with every byte but zero
			"windows-1256": "&#1605;&#1615;&#1581;&#1614;&#1605;&#1617;&#1614;&#1583; &eacute; &#128512;",
			"shift_jis":    "&#34920;&#31034;",
			"utf-8":        "e&#769; &#1605;&#10;&#128512;&amp;amp;",
		} {
			fields := `<input type=hidden name=_charset_><input type=hidden name="pr&eacute;nom" value="` + text + `">`
			f := &refuser{status: http.StatusTooManyRequests, headers: after("900"), form: formIn(charset, fields)}
			tab := chromium.Tab(t, browser.Options{NoScript: true})
			submit(tab, f.start(t))
			tab.AwaitText("then press “Send again”")
			tab.AwaitText(" UTC")
			tab.Screenshot("problem-held-noscript")
			tab.Click("#held > button")
			tab.AwaitText("arrived by POST, unchanged: true")
		}
	})

	meanwhile("a held form waits for the connection, and then sends itself", func(t *testing.T) {
		f := &refuser{status: http.StatusTooManyRequests, headers: after("1")}
		f.form = formIn("windows-1252", "<input name=a value=&eacute;>")
		var connected atomic.Bool
		f.intercept = func(_ http.ResponseWriter, r *http.Request) bool {
			if r.Method == http.MethodHead && !connected.Load() {
				panic(http.ErrAbortHandler)
			}
			return false
		}
		tab := chromium.Tab(t, browser.Options{})
		submit(tab, f.start(t))
		tab.AwaitText("There is no connection")
		tab.AwaitText("The wait is over")
		tab.Audit()
		connected.Store(true)
		tab.AwaitText("arrived by POST, unchanged: true")
	})

	t.Run("failed downloads are named, and tried until one works", func(t *testing.T) {
		var mended atomic.Bool
		f := &refuser{intercept: func(w http.ResponseWriter, r *http.Request) bool {
			fails := strings.HasSuffix(r.URL.Path, "/time.js") && !mended.Load()
			if fails {
				w.WriteHeader(http.StatusBadGateway)
			}
			return fails
		}}
		tab := chromium.Tab(t, browser.Options{})
		tab.Open(f.start(t) + "/refuse/429/900")
		tab.AwaitText("has not finished loading")
		mended.Store(true)
		tab.Await(`document.getElementById("countdown").textContent.includes(":")`)
		tab.Await(`!document.getElementById("weir-notice")`)
		tab.Audit()
	})

	t.Run("an exported page loads its script again from a host that has only its files", func(t *testing.T) {
		site := weir.Must(page.New(page.Brand{}))
		index, err := site.Render(page.Document{Language: language.English, Script: "page/assets/once.js", Exported: true})
		if err != nil {
			t.Fatal(err)
		}
		files := fstest.MapFS{"index.html": {Data: index}}
		for name, body := range site.Files() {
			files[name] = &fstest.MapFile{Data: body}
		}
		delete(files, strings.TrimPrefix(site.URL("page/assets/once.js"), "/_weir/"))
		cdn := httptest.NewServer(http.FileServerFS(files))
		t.Cleanup(cdn.Close)
		tab := chromium.Tab(t, browser.Options{})
		tab.Open(cdn.URL)
		tab.Await(`document.documentElement.hasAttribute("data-weir-started")`)
	})

	t.Run("a browser that cannot parse the script is told so, or moves on without it", func(t *testing.T) {
		f := &refuser{status: http.StatusTooManyRequests, headers: after("1")}
		f.intercept = func(w http.ResponseWriter, r *http.Request) bool {
			unknown := strings.HasSuffix(r.URL.Path, "/time.js")
			if unknown {
				w.Header().Set("Content-Type", "text/javascript")
				fmt.Fprint(w, "syntax @ from a later year")
			}
			return unknown
		}
		url := f.start(t)
		tab := chromium.Tab(t, browser.Options{Language: "ar"})
		tab.Open(url + "/refuse/429/900")
		tab.AwaitText("هذا المتصفح قديم")
		tab.Screenshot("problem-old-ar")
		tab.Open(url + "/send")
		tab.AwaitText("arrived by GET")

		withoutModules := chromium.Tab(t, browser.Options{})
		withoutModules.Prepare("delete HTMLScriptElement.prototype.noModule")
		withoutModules.Open(new(refuser).start(t) + "/refuse/429/900")
		withoutModules.AwaitText("too old")
	})

	t.Run("the script and the server word a wait alike", func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		waits := []int{0, 1, 59, 60, 89, 90, 3569, 3570, 35969, 35970, 257399, 257400}
		for range 200 {
			waits = append(waits, random.IntN(1<<random.IntN(26)))
		}
		tab := chromium.Tab(t, browser.Options{})
		tab.Open(new(refuser).start(t) + "/refuse/404/0")
		for _, l := range language.Builtin().Languages {
			var want []string
			for _, wait := range waits {
				want = append(want, l.Wait(time.Duration(wait)*time.Second))
			}
			got := tab.Eval(fmt.Sprintf(`import("/_weir/assets/any/page/assets/time.js").then(({formatWait}) => {
				document.documentElement.lang = %q
				return %s.map(formatWait)
			})`, l.Code, strings.ReplaceAll(fmt.Sprint(waits), " ", ",")))
			if got != strings.Join(want, ",") {
				t.Errorf("the script says\n%s\nand the server\n%s", got, strings.Join(want, ","))
			}
		}
	})
}
