package pages_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/weir/weir"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/e2e/browser"
	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/form"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/page"
)

// oldestEngines are those that docs/pages.md promises.
var oldestEngines = []api.Engine{
	{Name: api.EngineChrome, Version: "64"},
	{Name: api.EngineSafari, Version: "12"},
	{Name: api.EngineIOS, Version: "12"},
	{Name: api.EngineFirefox, Version: "70"},
}

var (
	newerCSS = regexp.MustCompile(`[\s;{]((row-|column-)?gap|inset|aspect-ratio|[a-z]+-(block|inline)[a-z-]*)\s*:` +
		`|[\s:(,](clamp|min|max|color-mix)\(|:(is|where|has)\(|\d[dsl]v[hw]\b|@(layer|container)`)
	newerJS = func() *regexp.Regexp {
		names := []string{"dateStyle", "timeStyle"}
		for _, name := range browser.NewerAPIs {
			names = append(names, strings.TrimPrefix(path.Ext(name), "."))
		}
		return regexp.MustCompile(`\b(` + strings.Join(names, "|") + `)\b`)
	}()
	staticImport = regexp.MustCompile(`(?m)^(?:import|export|\}).*"(\..*\.js)";`)
	comment      = regexp.MustCompile(`^\s*(//|/?\*)`)
)

// tooNew returns what the oldest browsers could not run in a script or stylesheet.
// A line that does without a newer feature where it is missing says "feature-tested" in a comment.
func tooNew(name, source string) (faults []string) {
	options := api.TransformOptions{Loader: api.LoaderJS, Sourcefile: name}
	newer := newerJS
	if path.Ext(name) == ".css" {
		options.Loader, newer = api.LoaderCSS, newerCSS
	}
	written := api.Transform(source, options)
	options.Engines = oldestEngines
	// These browsers have both. esbuild avoids them for faults in rare uses: tagged
	// templates that are compared by identity, and a rest element's iterator.
	options.Supported = map[string]bool{"template-literal": true, "destructuring": true}
	lowered := api.Transform(source, options)
	for _, message := range append(lowered.Errors, lowered.Warnings...) {
		faults = append(faults, message.Text)
	}
	// A stylesheet's lowering adds only prefixes, which change nothing that a visitor needs.
	if options.Loader == api.LoaderJS {
		for line := range strings.Lines(string(written.Code)) {
			if !strings.Contains(string(lowered.Code), line) {
				faults = append(faults, "newer syntax: "+strings.TrimSpace(line))
			}
		}
	}
	for line := range strings.Lines(source) {
		excused := comment.MatchString(line) || strings.Contains(line, "feature-tested")
		if found := newer.FindString(line); found != "" && !excused {
			faults = append(faults, "a newer feature: "+found)
		}
	}
	return faults
}

// servedCode returns every script and stylesheet that a visitor can be sent, by name.
func servedCode(t *testing.T) map[string]string {
	site := weir.Must(page.New(page.Brand{}))
	form.Publish(site)
	guard := challenge.New(challenge.Options{Keys: [][]byte{[]byte("key")}, Site: site}).Guard(nil)
	script := httptest.NewRecorder()
	stage.Func(guard.Decide).ServeHTTP(script, httptest.NewRequest(http.MethodGet, challenge.ScriptPath, nil))
	code := map[string]string{challenge.ScriptPath: script.Body.String()}
	for address, body := range site.Files() {
		name := strings.SplitN(address, "/", 3)[2]
		isSource := !strings.HasSuffix(name, page.BundleOf(""))
		if isSource && (path.Ext(name) == ".js" || path.Ext(name) == ".css") {
			code[name] = string(body)
		}
	}
	if len(code) < 10 {
		t.Fatalf("only %d files were found", len(code))
	}
	return code
}

func TestEveryServedFileSuitsTheOldestBrowsers(t *testing.T) {
	t.Parallel()
	for name, source := range servedCode(t) {
		for _, fault := range tooNew(name, source) {
			t.Errorf("%s: %s", name, fault)
		}
	}
}

func TestNewerFeaturesAreNoticed(t *testing.T) {
	t.Parallel()
	for _, source := range []string{
		"a ??= 1", "f(a?.b)", "try { f() } catch { g() }", "class A { b = 1 }", "f(/(?<=a)b/)", "await f()",
		"f(1n)", "globalThis.f()", "form.requestSubmit(event.submitter)", "Object.fromEntries(a)",
	} {
		if tooNew("a.js", source) == nil {
			t.Errorf("%s passed", source)
		}
	}
	for _, source := range []string{
		"a { gap: 1rem }", "a { margin-block: 0 }", "a { width: min(1px, 2%) }", "a:has(b) { top: 0 }",
	} {
		if tooNew("a.css", source) == nil {
			t.Errorf("%s passed", source)
		}
	}
}

func TestScriptsUseOnlyTheLibraryOf2018(t *testing.T) {
	t.Parallel()
	tsc := filepath.Join(e2e.Root(), "node_modules/.bin/tsc")
	project := filepath.Join(e2e.Root(), "tsconfig.visitors.json")
	output, err := exec.CommandContext(t.Context(), tsc, "-p", project).CombinedOutput()
	if err != nil {
		t.Errorf("%v (npm install provides tsc)\n%s", err, output)
	}
}

// The watchdog tells a browser that it is too old, so every browser must be able to parse it.
func TestTheWatchdogIsES5(t *testing.T) {
	t.Parallel()
	source, err := os.ReadFile(filepath.Join(e2e.Root(), "internal/web/page/watchdog.js"))
	if err != nil {
		t.Fatal(err)
	}
	written := api.Transform(string(source), api.TransformOptions{})
	lowered := api.Transform(string(source), api.TransformOptions{Target: api.ES5})
	if len(lowered.Errors) > 0 || string(lowered.Code) != string(written.Code) {
		t.Errorf("it has newer syntax: %v", lowered.Errors)
	}
}

// The watchdog can load a page's modules again only if none is fetched later, and none runs twice.
func TestModulesAreStaticAndEntriesRunOnce(t *testing.T) {
	t.Parallel()
	code := servedCode(t)
	// No module imports these, and the watchdog does not load them.
	loadedOtherwise := []string{
		challenge.ScriptPath, "challenge/assets/forms.js", "challenge/assets/worker.js",
	}
	var imported []string
	for name, source := range code {
		for _, match := range staticImport.FindAllStringSubmatch(source, -1) {
			imported = append(imported, path.Join(path.Dir(name), match[1]))
		}
	}
	for name, source := range code {
		if path.Ext(name) != ".js" || strings.HasPrefix(name, "thirdparty/") || slices.Contains(loadedOtherwise, name) {
			continue
		}
		bare := api.Transform(source, api.TransformOptions{MinifyWhitespace: true})
		if bytes.Contains(bare.Code, []byte("import(")) {
			t.Errorf("%s has a dynamic import", name)
		}
		if !slices.Contains(imported, name) && !strings.HasSuffix(staticImport.FindString(source), `/once.js";`) {
			t.Errorf("%s is a page's script, and does not import once.js first", name)
		}
	}
}
