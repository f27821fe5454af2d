package keys_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/weir/weir/e2e"
	"github.com/weir/weir/e2e/browser"
)

func TestTheKeysTab(t *testing.T) {
	t.Parallel()
	config := "upstream: " + e2e.StartOrigin(t, tellAccount) + "\napi_keys: {required: true}" + limits
	w := e2e.StartWeir(t, config)
	tab := browser.Start(t).Tab(t, browser.Options{Width: 1280})
	tab.Prepare(`confirm = () => true; HTMLAnchorElement.prototype.click = function () { window.saved = this.download };`)
	tab.Open(w.AdminURL + "/#token=" + e2e.AdminToken)
	tab.Await(`document.querySelector('nav a[href="#keys"]')`)
	tab.Click(`nav a[href="#keys"]`)
	tab.AwaitText("No account was found")
	control := func(card, label string) string {
		const find = `[...[...document.querySelectorAll(".card")].find((c) => c.innerText.startsWith(%q))` +
			`.querySelectorAll("label, button")].map((e) => [e.innerText, e.control ?? e])` +
			`.find(([t]) => t.startsWith(%q))[1]`
		return fmt.Sprintf(find, card, label)
	}
	set := func(card, label, value string) { tab.Eval(fmt.Sprintf("%s.value = %q", control(card, label), value)) }
	press := func(card, label, result string) {
		tab.Eval(control(card, label) + `.click(), ""`)
		tab.AwaitText(result)
	}

	set("Issue", "Account", "acme")
	set("Issue", "Plan", "pro")
	set("Issue", "Label", "<b>production</b>")
	press("Issue", "Issue", "acme has a new key")
	tab.AwaitText("<b>production</b>")
	key := tab.Eval(control("Issue", "The new key") + ".value")
	get(w, "/report", key).Want(t, http.StatusOK, "acme on pro")

	set("Account acme", "Own rate under api", "50/1h")
	press("Account acme", "Save", "api: 50/1h")
	get(w, "/_weir/usage", key).Want(t, http.StatusOK, `"limit":50,`)
	press("Account acme", "Show this month", "api: 10")
	tab.Audit()
	tab.Screenshot("dashboard-keys")
	press("Account acme", "Revoke", "is revoked")
	get(w, "/", key).Want(t, http.StatusUnauthorized)

	w.Reload(t, config+"  - {name: added, match: /added, key: api-key, rate: 1/1h}")
	callAdmin(w, "PATCH", "/api/accounts/acme", `{"rates": {"added": "7/1h"}}`).Want(t, http.StatusOK)
	press("Accounts", "Open", "Own rate under added")
	e2e.Equal(t, "the rate that Save would keep", tab.Eval(control("Account acme", "Own rate under added")+".value"), "7/1h")
	press("Use by", "Download", "")
	tab.Await(`window.saved?.endsWith(".csv")`)
}
