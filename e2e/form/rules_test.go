package form_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weir/weir/e2e"
	"github.com/weir/weir/e2e/browser"
	"github.com/weir/weir/internal/jobs/sms/smstest"
	"github.com/weir/weir/internal/testenv"
)

// housingExample returns the form of examples/housing under a name, with one more setting.
func housingExample(t *testing.T, name, setting string) string {
	folder := filepath.Join(e2e.Root(), "examples", "housing")
	text, err := os.ReadFile(filepath.Join(folder, "weir.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	_, form, _ := strings.Cut(string(text), "\nforms:\n")
	return strings.NewReplacer("name: housing", "name: "+name, "path: /apply", setting,
		"wilayas.csv", filepath.Join(folder, "wilayas.csv"), "communes.csv", filepath.Join(folder, "communes.csv"),
	).Replace(form)
}

func household(person, spouse int) string {
	return fmt.Sprintf(`{"national_id":%q,"social_security":"%012d","full_name":"Full Name","birth_date":"1990-07-25",
		"phone":%q,"wilaya":"16","commune":"1601","status":"married","spouse_id":%q,"children":2,"income":45000,
		"consent":true}`, e2e.NationalID(person), person, e2e.Phone(person), e2e.NationalID(spouse))
}

// fillHousehold leaves the commune and the spouse.
func fillHousehold(tab *browser.Tab, person int) {
	fillFor(tab, person)
	set(tab, "field-social_security", fmt.Sprintf("%012d", person))
	set(tab, "field-birth_date", "1990-07-25")
	set(tab, "field-status", "single")
	set(tab, "field-children", "2")
	set(tab, "field-income", "45000")
	tab.Eval(`document.getElementById("field-consent").checked = true`)
}

func chooseCommune(tab *browser.Tab, commune string) {
	tab.Await(`document.querySelector('#field-commune [value="` + commune + `"]')`)
	set(tab, "field-commune", commune)
}

func TestTheHousingExample(t *testing.T) {
	t.Parallel()
	town := &town{carrier: smstest.StartCarrier(t), Weir: e2e.NewWeir(t, "")}
	config := town.settings("100/1s") + "\nrooms: [{name: launch, match: {path: /housing}, admit: 600/1m}]\nforms:\n" +
		housingExample(t, "housing", "verify: {field: phone}") + housingExample(t, "plain", "challenge: false")
	town.WriteConfig(t, config)
	town.Restart(t)
	town.cdn = serve(t, http.FileServer(http.Dir(filepath.Join(town.Dir, "public"))).ServeHTTP)
	town.chromium = browser.Start(t)

	t.Run("on a phone", func(t *testing.T) { registerAndMend(t, town) })
	t.Run("without scripts", func(t *testing.T) { registerAndMendWithoutScripts(t, town) })
	t.Run("from a CDN", func(t *testing.T) { listsComeFromTheCDN(t, town) })
	t.Run("both spouses", func(t *testing.T) {
		e2e.Send("POST", town.URL+"/plain", household(101, 102)).Want(t, 202)
		second := e2e.Send("POST", town.URL+"/plain", household(102, 101)).Want(t, 202, `"received"`).Field("reference")
		testenv.Eventually(t, "the clash is counted", func() bool {
			return strings.Contains(admin(t, town.Weir, "GET", "/api/forms/plain"), `"open_claims":1`)
		})
		e2e.Contains(t, admin(t, town.Weir, "GET", "/api/forms/plain/claims"), second, e2e.Phone(101))
	})
	t.Run("closed by a reload", func(t *testing.T) {
		reference := e2e.Send("POST", town.URL+"/plain", household(103, 104)).Want(t, 202).Field("reference")
		closed := strings.Replace(config, "challenge: false", "challenge: false\n    closes: 2020-01-01T00:00Z", 1)
		if !town.Reload(t, closed) {
			t.Fatal("the reload failed")
		}
		e2e.Send("POST", town.URL+"/plain", household(105, 106)).Want(t, 403, "closed")
		tab := town.open(t, town.URL+"/_weir/forms/plain/"+reference+"/answers", browser.Options{Language: "ar"})
		giveProof(tab, 103)
		tab.AwaitText("بلدية وهمية 1601")
		look(tab, "own-closed-ar")
	})
}

func giveProof(tab *browser.Tab, person int) {
	tab.Await(`location.pathname.endsWith("/answers") && document.readyState === "complete"`)
	set(tab, "field-phone", e2e.Phone(person))
	set(tab, "field-birth_date", "1990-07-25")
	press(tab, "#submit")
	tab.Await(`document.getElementById("withdrawal") && document.readyState === "complete"`)
}

func registerAndMend(t *testing.T, town *town) {
	var lists atomic.Int32
	address := town.behind(t, func(w http.ResponseWriter, r *http.Request) bool {
		isFirstList := strings.Contains(r.URL.Path, "/lists/") && lists.Add(1) == 1
		if isFirstList {
			w.WriteHeader(http.StatusBadGateway)
		}
		return isFirstList
	})
	person := town.newPerson()
	tab := town.open(t, address+"/housing", browser.Options{Language: "fr", Oldest: true})
	e2e.Equal(t, "the spouse is asked for at first", shows(tab, "#field-spouse_id"), false)
	fillHousehold(tab, person)
	chooseCommune(tab, "1602")
	set(tab, "field-status", "married")
	set(tab, "field-spouse_id", e2e.NationalID(900))
	press(tab, `nav a[lang="ar"]`)
	tab.Await(`document.getElementById("field-commune").selectedOptions[0].text === "بلدية وهمية 1602"`)
	look(tab, "rules-ar")
	press(tab, "#submit")
	_, code := town.carrier.Await(t, e2e.Phone(person), 1)
	tab.Await(`document.getElementById("field-sms_code").offsetParent`)
	set(tab, "field-sms_code", code)
	press(tab, "#submit")
	reference := awaitReference(tab)

	press(tab, "#open-own")
	giveProof(tab, person)
	look(tab, "own-ar")
	set(tab, "field-wilaya", "31")
	chooseCommune(tab, "3105")
	set(tab, "field-status", "single")
	press(tab, `nav a[lang="en"]`)
	tab.AwaitText("Save the changes")
	press(tab, "#submit")
	tab.AwaitText("Your changes are saved.")
	look(tab, "own-corrected")
	record := admin(t, town.Weir, "GET", "/api/forms/housing/registrations/"+reference)
	e2e.Contains(t, record, `"commune":"3105"`, `"status":"single"`, `"consent":"true"`)
	lacks(t, record, `"spouse_id":"`)
	lacks(t, tab.Eval(`document.body.innerHTML`), e2e.NationalID(person), "1990-07-25")

	tab = town.open(t, town.URL+"/_weir/forms/housing/"+reference+"/answers?by=code", browser.Options{})
	set(tab, "field-phone", e2e.Phone(person))
	press(tab, "#submit")
	_, code = town.carrier.Await(t, e2e.Phone(person), 2)
	tab.Await(`document.getElementById("field-sms_code").offsetParent`)
	set(tab, "field-sms_code", code)
	look(tab, "own-code")
	press(tab, "#submit")
	tab.Await(`document.getElementById("withdrawal")`)
	press(tab, "#withdrawal summary")
	look(tab, "own-withdraw")
	press(tab, "#withdraw-submit")
	tab.AwaitText("This registration no longer counts.")
}

func registerAndMendWithoutScripts(t *testing.T, town *town) {
	person := town.newPerson()
	tab := town.open(t, town.URL+"/plain", browser.Options{NoScript: true, Language: "fr"})
	fillHousehold(tab, person)
	tab.Screenshot("rules-no-script-fr")
	tab.Click(`[formaction$="#field-commune"]`)
	chooseCommune(tab, "1603")
	tab.Await(`document.readyState === "complete"`)
	tab.Click("#submit")
	reference := awaitReference(tab)
	tab.Click("#open-own")
	giveProof(tab, person)
	set(tab, "field-full_name", "Mended Name")
	tab.Click("#submit")
	e2e.Equal(t, "the reference", awaitCorrected(tab), reference)
	e2e.Contains(t, admin(t, town.Weir, "GET", "/api/forms/plain/registrations/"+reference), "Mended Name", "1603")
	tab.Click("#open-own")
	giveProof(tab, person)
	tab.Click("#withdrawal summary")
	tab.Click("#withdraw-submit")
	tab.AwaitText("Cette inscription ne compte plus.")
}

func awaitCorrected(tab *browser.Tab) string {
	tab.Await(`location.search.includes("corrected")`)
	return awaitReference(tab)
}

func listsComeFromTheCDN(t *testing.T, town *town) {
	tab := town.open(t, town.static(t, "plain"), browser.Options{})
	fillHousehold(tab, town.newPerson())
	chooseCommune(tab, "1604")
	const listsFetched = `performance.getEntriesByType("resource").filter(({ name }) => name.includes("/lists/"))`
	e2e.Contains(t, tab.Eval(listsFetched+`.map(({ name }) => name).join()`), town.cdn)
	press(tab, "#submit")
	e2e.Contains(t, admin(t, town.Weir, "GET", "/api/forms/plain/registrations/"+awaitReference(tab)), "1604")
}
