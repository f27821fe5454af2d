package docs_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/weir/weir"
	"github.com/weir/weir/e2e/browser"
)

// retakePicture saves what a reader sees at this point of a guide, if scripts/generate --pictures asks for it.
func retakePicture(t *testing.T, s *shell, name string) {
	folder := os.Getenv("WEIR_GUIDE_PICTURES")
	if folder == "" {
		return
	}
	chromium := browser.Start(t)
	var tab *browser.Tab
	switch name {
	case "protect-an-api.png":
		token := strings.TrimSpace(read(filepath.Join(s.dir, "weir-data", "admin-token")))
		tab = chromium.Tab(t, browser.Options{Width: 900})
		tab.Open("http://" + s.admin + "/#token=" + token)
		tab.Click(`nav a[href="#clients"]`)
		// The page lists only the last few seconds, which the browser's start may have used up.
		s.run(`curl -s -o /dev/null -H "X-API-Key: $KEY" '127.0.0.1:8080/items?page=[1-100]'` + "\n")
		tab.AwaitText("acme")
	case "queue-a-site.png":
		tab = chromium.Tab(t, browser.Options{})
		tab.Open("http://" + s.site)
		tab.AwaitText("Summer concert")
	case "run-a-registration.png":
		tab = chromium.Tab(t, browser.Options{})
		tab.Open("http://" + s.site + "/apply")
		tab.Await(`document.documentElement.hasAttribute("data-weir-started")`)
	default:
		t.Fatalf("nothing says how to take %s", name)
	}
	image := weir.Must(chromedp.Run(tab.Context(), chromedp.CaptureScreenshot()))
	if err := os.WriteFile(filepath.Join(folder, name), image, 0o644); err != nil {
		t.Fatal(err)
	}
}
