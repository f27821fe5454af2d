package form_test

import (
	"net/http"
	"path"
	"slices"
	"sync"
	"testing"

	"github.com/weir/weir/e2e"
	"github.com/weir/weir/e2e/browser"
)

// On a slow link each request is a wait, and a rehearsal's phones make these same ones.
func aRegistrationTakesFewRequests(t *testing.T, town *town) {
	var mu sync.Mutex
	var requests []string
	address := town.behind(t, func(_ http.ResponseWriter, r *http.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		requests = append(requests, r.Method+" "+path.Base(r.URL.Path))
		return false
	})
	tab := town.open(t, address+"/verified", browser.Options{})
	e2e.Equal(t, "the style inside the page applies", tab.Eval(`document.styleSheets.length`), "1")
	code := town.askForCode(t, tab, town.newPerson())
	tab.Type("#field-sms_code", code)
	press(tab, "#submit")
	reference := awaitReference(tab)

	mu.Lock()
	defer mu.Unlock()
	// The solver's workers may each fetch their script before it is cached, and an open receipt asks for its status.
	counted := slices.DeleteFunc(slices.Clone(requests), func(request string) bool {
		return request == "GET worker.js" || request == "GET "+reference
	})
	want := []string{"GET verified", "GET form.bundle.js", "POST check", "GET challenge", "POST verified", "POST verified"}
	if !slices.Equal(counted, want) {
		t.Errorf("the browser sent %q, want %q", counted, want)
	}
}
