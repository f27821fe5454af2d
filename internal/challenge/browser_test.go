package challenge_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/page"
	"github.com/weir/weir/internal/testenv/browser"
)

func TestInBrowser(t *testing.T) {
	site, err := page.New(page.Brand{})
	if err != nil {
		t.Fatal(err)
	}
	var issued atomic.Int64
	var held atomic.Pointer[chan struct{}]
	c := challenge.New(challenge.Options{Keys: keys, Difficulty: 0.01, Site: site})
	mux := http.NewServeMux()
	mux.Handle(page.AssetPath, site)
	mux.HandleFunc("GET /plain", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<!doctype html><meta charset=utf-8><form method=post action=/send><input name=text><button name=submit value=go>Go</button></form>`)
	})
	mux.HandleFunc("GET /upload", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><meta charset=utf-8><script type=module src=/_weir/challenge.js></script>
			<form method=post action=/send enctype=multipart/form-data data-weir-challenge>
			<input type=hidden name=large value=%s><input name=text><button name=submit value=go>Go</button></form>`, strings.Repeat("x", 2*page.MaxPeek))
	})
	mux.HandleFunc("POST /send", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintf(w, "got %s %s %d", r.FormValue("text"), r.FormValue("submit"), len(r.FormValue("large")))
	})
	stage := c.Stage(everything)(mux)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == challenge.Path {
			issued.Add(1)
			if release := held.Load(); release != nil {
				select {
				case <-*release:
				case <-r.Context().Done():
				}
			}
		}
		stage.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	chromium := browser.Start(t)

	for language, skew := range map[string]time.Duration{"ar": time.Hour, "fr": -time.Hour} {
		t.Run("an unchanged form on a wrong clock in "+language, func(t *testing.T) {
			release := make(chan struct{})
			held.Store(&release)
			tab := chromium.Tab(t, browser.Options{Language: language, ClockSkew: skew})
			tab.Open(server.URL + "/plain")
			tab.Type("input", `"><b>é&`)
			tab.Click("button")
			tab.Await(`document.querySelector(".altcha[data-state=verifying]") && document.styleSheets.length === 2`)
			if got := tab.Text("h1"); got != challenge.Title.In(page.Language(language)) {
				t.Errorf("heading %q", got)
			}
			tab.Audit()
			tab.Screenshot("challenge-" + language)
			close(release)
			tab.AwaitText(`got "><b>é& go 0`)
		})
	}

	t.Run("a large form with the script", func(t *testing.T) {
		before := issued.Load()
		tab := chromium.Tab(t, browser.Options{})
		tab.Open(server.URL + "/upload")
		tab.Type("input[name=text]", "hello")
		if issued.Load() != before {
			t.Error("a challenge was fetched before submitting")
		}
		tab.Click("button")
		tab.AwaitText(fmt.Sprintf("got hello go %d", 2*page.MaxPeek))
	})

	t.Run("without scripts", func(t *testing.T) {
		tab := chromium.Tab(t, browser.Options{NoScript: true})
		tab.Open(server.URL + "/plain")
		tab.Click("button")
		tab.AwaitText("needs JavaScript")
	})
}
