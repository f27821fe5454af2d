// Package browser drives Chromium for the tests of pages.
package browser

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/emulation"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/testenv"
)

const patience = 2 * time.Minute

// PlainHost is a name for 127.0.0.1 that Chromium does not trust as it does localhost, so
// its pages lack Web Crypto and Sec-Fetch-Site, as on any site without HTTPS.
const PlainHost = "plain.test"

// unusedFeatures would start processes for each tab: one in reserve, and one for an address bar that nobody sees.
const unusedFeatures = "Translate,SpareRendererForSitePerProcess," +
	"InitialWebUI,PreloadTopChromeWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup"

// A Browser is a running Chromium.
type Browser struct {
	ctx  context.Context
	stop func()
}

// shared is the Chromium of the tests that are running. Starting one costs seconds of CPU time.
var shared struct {
	sync.Mutex
	browser *Browser
	users   int
}

// Start returns the chromium on the PATH, which can reach only loopback. Tests that
// overlap share it, and it stops when the last of them ends.
func Start(t testenv.T) *Browser {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	if shared.users == 0 {
		browser, err := launch()
		if err != nil {
			t.Fatalf("start Chromium: %v (scripts/test installs what the tests need)", err)
		}
		shared.browser = browser
	}
	shared.users++
	t.Cleanup(release)
	return shared.browser
}

func release() {
	shared.Lock()
	defer shared.Unlock()
	shared.users--
	if shared.users == 0 {
		shared.browser.stop()
	}
}

func launch() (*Browser, error) {
	program, err := exec.LookPath("chromium")
	if err != nil {
		return nil, err
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.StartTimeout(patience),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-features", unusedFeatures),
		// Otherwise clicks and keys are dropped until a page's first frame, which a busy machine draws late.
		chromedp.Flag("allow-pre-commit-input", true),
		chromedp.Flag("host-resolver-rules",
			"MAP "+PlainHost+" 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"))
	allocator, endProcess := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeBrowser := chromedp.NewContext(allocator)
	stop := func() {
		closeBrowser()
		endProcess()
	}
	if err := chromedp.Do(ctx); err != nil {
		stop()
		return nil, err
	}
	return &Browser{ctx: ctx, stop: stop}, nil
}

// Options describe a visitor's device. The zero value is a 360 px phone in English.
type Options struct {
	Language  string // the Accept-Language header
	Width     int64
	NoScript  bool
	Dark      bool
	ClockSkew time.Duration // added to Date.now in pages
	Zone      string        // such as "Africa/Algiers"; the default is the machine's
	// Oldest removes NewerAPIs from pages. axe-core needs them, so Audit then runs without it.
	Oldest bool
}

// A Tab is one visitor, with cookies of its own. Its methods fail the test.
type Tab struct {
	t     testenv.T
	ctx   context.Context
	noAxe bool

	mu     sync.Mutex
	faults []string
}

// Tab opens a tab until the test ends.
func (b *Browser) Tab(t testenv.T, options Options) *Tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(b.ctx, chromedp.WithNewBrowserContext())
	t.Cleanup(closeTab)
	tab := &Tab{t: t, ctx: ctx, noAxe: options.NoScript || options.Oldest}
	scale := 1.0
	if os.Getenv("WEIR_SCREENSHOTS") != "" {
		scale = 2 // sharper, but four times the pixels to paint
	}
	viewport := chromedp.EmulateViewport(max(options.Width, 360), 740, chromedp.EmulateScale(scale))
	tab.check("open a tab", chromedp.Do(ctx, viewport))
	if options.Language == "" {
		options.Language = "en"
	}
	agent := emulation.SetUserAgentOverrideParams{UserAgent: "Mozilla/5.0", AcceptLanguage: options.Language}
	_, err := chromedp.Call(ctx, emulation.SetUserAgentOverride, agent)
	tab.check("set the language", err)
	scripts := emulation.SetScriptExecutionDisabledParams{Value: options.NoScript}
	_, err = chromedp.Call(ctx, emulation.SetScriptExecutionDisabled, scripts)
	tab.check("switch scripts", err)
	if options.Dark {
		_, err = chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}},
		})
		tab.check("set the colour scheme", err)
	}
	if options.ClockSkew != 0 {
		tab.Prepare(fmt.Sprintf("{ const now = Date.now; Date.now = () => now() + %d }", options.ClockSkew.Milliseconds()))
	}
	if options.Zone != "" {
		zone := emulation.SetTimezoneOverrideParams{TimezoneID: options.Zone}
		_, err = chromedp.Call(ctx, emulation.SetTimezoneOverride, zone)
		tab.check("set the time zone", err)
	}
	if options.Oldest {
		tab.Prepare("delete " + strings.Join(NewerAPIs, "; delete "))
	}
	messages := chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			// On a slow machine a page asks for its script again, and the later copy stops itself by throwing.
			isFault := message.Type == chromedp.ConsoleException && !strings.Contains(message.Text, "Another copy")
			if isFault || strings.Contains(message.Text, "Content Security Policy") {
				tab.mu.Lock()
				tab.faults = append(tab.faults, message.Text)
				tab.mu.Unlock()
			}
		}
	}()
	return tab
}

// Prepare runs a script at the start of every page that the tab opens from now on.
func (tab *Tab) Prepare(script string) {
	tab.t.Helper()
	_, err := chromedp.Call(tab.ctx, cdppage.AddScriptToEvaluateOnNewDocument,
		cdppage.AddScriptToEvaluateOnNewDocumentParams{Source: script})
	tab.check("prepare pages", err)
}

// Context is for chromedp calls that Tab does not wrap.
func (tab *Tab) Context() context.Context { return tab.ctx }

func (tab *Tab) check(what string, err error) {
	tab.t.Helper()
	if err != nil {
		tab.t.Fatalf("%s: %v", what, err)
	}
}

func run[Result any](tab *Tab, action chromedp.Action[Result]) (Result, error) {
	ctx, cancel := context.WithTimeout(tab.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func must[Result any](tab *Tab, what string, action chromedp.Action[Result]) Result {
	tab.t.Helper()
	result, err := run(tab, action)
	tab.check(what, err)
	return result
}

// Open loads an address.
func (tab *Tab) Open(url string) {
	tab.t.Helper()
	must(tab, "open "+url, chromedp.Navigate(url))
}

// awaitLoaded returns once a page that has the element has loaded. Until then, its styles and scripts may move it.
func (tab *Tab) awaitLoaded(selector string) {
	tab.t.Helper()
	tab.Await(fmt.Sprintf(`document.readyState === "complete" && document.querySelector(%q)`, selector))
}

// Click clicks an element once it is visible, and its page has loaded.
func (tab *Tab) Click(selector string) {
	tab.t.Helper()
	tab.awaitLoaded(selector)
	must(tab, "click "+selector, chromedp.Click(chromedp.CSS(selector)))
}

// Type types into an element once it is visible, and its page has loaded.
func (tab *Tab) Type(selector, text string) {
	tab.t.Helper()
	tab.awaitLoaded(selector)
	must(tab, "type into "+selector, chromedp.SendKeys(chromedp.CSS(selector), text))
}

// Eval returns an expression's value as a string, awaiting it if it is a promise.
func (tab *Tab) Eval(expression string) string {
	tab.t.Helper()
	awaited := "Promise.resolve(" + expression + ").then(String)"
	return must(tab, expression, chromedp.Evaluate[string](awaited, chromedp.EvalAwaitPromise))
}

// Await returns once an expression is truthy, on this page or one that follows it.
func (tab *Tab) Await(expression string) {
	tab.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		if holds, _ := run(tab, chromedp.Evaluate[bool]("Boolean("+expression+")")); holds {
			return
		}
		if time.Now().After(deadline) {
			shown := tab.Eval("location + '\\n' + document.body.innerText")
			tab.t.Fatalf("timed out waiting for %s at %s%s", expression, shown, tab.faultList())
		}
	}
}

// AwaitText returns once the page shows text.
func (tab *Tab) AwaitText(text string) {
	tab.t.Helper()
	tab.Await(fmt.Sprintf("document.body.innerText.includes(%q)", text))
}

// Text returns what an element shows, once it exists.
func (tab *Tab) Text(selector string) string {
	tab.t.Helper()
	element := fmt.Sprintf("document.querySelector(%q)", selector)
	tab.Await(element)
	return tab.Eval(element + ".innerText")
}

func (tab *Tab) faultList() string {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	if len(tab.faults) == 0 {
		return ""
	}
	return "\n" + strings.Join(tab.faults, "\n")
}

// Audit fails on any finding of axe-core, on sideways scrolling, and on any
// uncaught exception or breach of the Content Security Policy so far. axe-core
// needs timers, so it does not run in a tab without scripts.
func (tab *Tab) Audit() {
	tab.t.Helper()
	tab.Await("document.readyState === 'complete'")
	found := tab.faultList()
	found += tab.Eval(`document.documentElement.scrollWidth > innerWidth ? "\nthe page scrolls sideways" : ""`)
	if !tab.noAxe {
		axe, err := os.ReadFile(filepath.Join(e2e.Root(), "node_modules/axe-core/axe.min.js"))
		tab.check("run npm install", err)
		must(tab, "load axe-core", chromedp.Evaluate[chromedp.Void](string(axe)))
		found += tab.Eval(`axe.run({preload: false})
			.then(r => r.violations.flatMap(v => v.nodes.map(n => "\n" + v.help + ": " + n.html)).join(""))`)
	}
	if found != "" {
		tab.t.Fatalf("%s fails its audit:%s", tab.Eval("location"), found)
	}
}

// Screenshot saves name.png in the folder $WEIR_SCREENSHOTS, if that is set.
func (tab *Tab) Screenshot(name string) {
	tab.t.Helper()
	if folder := os.Getenv("WEIR_SCREENSHOTS"); folder != "" {
		image := must(tab, "take a screenshot", chromedp.FullScreenshot(100))
		tab.check("save a screenshot", os.WriteFile(filepath.Join(folder, name+".png"), image, 0o600))
	}
}
