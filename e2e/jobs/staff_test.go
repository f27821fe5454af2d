package jobs_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/e2e"
	"github.com/weir/weir/e2e/browser"
	"github.com/weir/weir/internal/jobs/sms/smstest"
	"github.com/weir/weir/internal/testenv"
)

const housingAPI = "/api/forms/housing"

func awaitText(t *testing.T, carrier *smstest.Carrier, person int, words string) {
	t.Helper()
	testenv.Eventually(t, fmt.Sprintf("person %d is told %q", person, words), func() bool {
		return slices.ContainsFunc(carrier.Inbox(e2e.Phone(person)), func(text string) bool {
			return strings.Contains(text, words)
		})
	})
}

func eraseEveryone(t *testing.T, w *e2e.Weir, reference string) {
	dates := fmt.Sprintf(`{"everyone": %q, "at_once": true}`, time.Now().Format(time.RFC3339Nano))
	admin(w, "PUT", housingAPI+"/retention", dates).Want(t, 200)
	testenv.Eventually(t, "the answers are erased", func() bool {
		return admin(w, "GET", housingAPI+"/registrations/"+reference, "").Field("answers") == `{"_erased":"true"}`
	})
	admin(w, "GET", housingAPI+"/registrations/"+reference+"/history", "").Want(t, 200, `"action":"submitted"}]`)
	receipt(w, reference).Want(t, 200)
}

func TestACaseworkerSettlesAClaimInABrowser(t *testing.T) {
	t.Parallel()
	carrier := smstest.StartCarrier(t)
	const rule = `    steps: {rules: [{field: wilaya, in: ["16"], reason: Elsewhere.}]}`
	w := e2e.StartWeir(t, housing+rule+carrierAt(carrier))
	squat := register(t, w, answers(1))
	claim := register(t, w, answers(2, "national_id", e2e.NationalID(1), "wilaya", "01"))
	awaitStatus(t, w, claim, "rejected")
	second := register(t, w, answers(3, "national_id", e2e.NationalID(1)))
	awaitStatus(t, w, second, "accepted")
	token := admin(w, "POST", "/api/staff", `{"name": "desk-2", "role": "caseworker"}`).Want(t, 201).Field("token")

	tab := browser.Start(t).Tab(t, browser.Options{})
	tab.Prepare(`window.confirm = () => true`)
	tab.Open(w.AdminURL + "/#token=" + token)
	tab.Click(`nav a[href="#registrations"]`)
	shown := func(selector, text string) string {
		found := fmt.Sprintf(`[...document.querySelectorAll(%q)].find((e) => e.offsetParent && !e.ariaDisabled &&
			e.textContent.startsWith(%q))`, selector, text)
		tab.Await(found)
		return found
	}
	press := func(text string) { tab.Eval(shown("button", text) + ".click()") }
	fill := func(label, value string) {
		tab.Eval(fmt.Sprintf(`Object.assign(%s.control, {value: %q}).dispatchEvent(new Event("change"))`,
			shown("label", label), value))
	}
	tab.AwaitText("claim, rejected")
	fill("Reference", e2e.NationalID(1))
	press("Find")
	tab.Await(`document.querySelectorAll(".card:has(form) tbody tr").length === 3`)
	press("Uphold")
	tab.AwaitText("claim, dismissed") // in the results of the search
	awaitText(t, carrier, 1, "no longer retained")
	tab.Eval(`window.confirm = (question) => void (window.asked = question)`)
	tab.Await(fmt.Sprintf(`(%s.click(), window.asked === "Make %s the registration, in place of %s?")`,
		shown("button", "Uphold"), second, claim))
	tab.Eval(`window.confirm = () => true`)

	fill("Reference", e2e.Phone(2))
	press("Find")
	tab.Await(`document.querySelectorAll(".card:has(form) tbody tr").length === 1`)
	press("Open")
	fill("wilaya", "16")
	fill("Reason", "Seen on the residence card.")
	press("Save correction")
	tab.AwaitText("from rejected to accepted")
	awaitText(t, carrier, 2, "has passed the checks")
	fill("Show", "dismissed")
	fill("Count by", "wilaya")
	tab.AwaitText("Adrar")
	shown("button", "Reopen")
	tab.Screenshot("dashboard-casework")
	tab.Audit()
	press("Reopen")
	awaitStatus(t, w, squat, "accepted")

	admin(w, "GET", housingAPI+"/registrations/"+e2e.NationalID(1), "").Want(t, 404)
	audit := admin(w, "GET", "/api/audit", "").Want(t, 200, "desk-2 corrected "+claim, "desk-2 upheld the claim "+claim)
	if strings.Contains(audit.Text, e2e.NationalID(1)) || strings.Contains(audit.Text, e2e.Phone(2)) {
		t.Errorf("the audit log holds an answer: %s", audit.Text)
	}
	eraseEveryone(t, w, claim)
}
