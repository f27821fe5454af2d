package jobs_test

import (
	"encoding/csv"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/e2e/browser"
	"github.com/weir/weir/internal/jobs/sms/smstest"
	"github.com/weir/weir/internal/testenv"
)

const runDraw = "draw run housing --randomness 4166253124"

// A programme is a form with a draw, and the people who have registered.
type programme struct {
	*e2e.Weir
	carrier *smstest.Carrier
	people  map[string]int // by reference
}

func newProgramme(t *testing.T, formSettings, fileSettings string) *programme {
	carrier := smstest.StartCarrier(t)
	const draw = "    order: draw\n    time_zone: Africa/Algiers\n    steps: {rules: {field: wilaya, in: 16}}"
	config := housing + formSettings + draw + carrierAt(carrier) + fileSettings
	return &programme{e2e.NewWeir(t, config), carrier, map[string]int{}}
}

func (p *programme) enter(t *testing.T, people int) {
	for person := 1; person <= people; person++ {
		p.people[register(t, p.Weir, answers(person))] = person
	}
	for reference := range p.people {
		awaitStatus(t, p.Weir, reference, "accepted")
	}
}

// seal returns the arguments that it used, once the time of the draw has come.
func (p *programme) seal(t *testing.T, binary, flags string) string {
	for notice := 2 * time.Second; ; notice *= 2 {
		at := time.Now().Add(notice)
		args := "draw seal housing --ceremony dice --at " + at.Format(time.RFC3339) + " " + flags
		output, err := p.runWith(binary, args)
		if err == nil {
			testenv.Eventually(t, "the ceremony's time comes", func() bool { return time.Now().After(at) })
			return args
		}
		if !strings.Contains(output, "not in the future") {
			t.Fatal(output)
		}
	}
}

func (p *programme) runWith(binary, args string) (string, error) {
	cmd := exec.Command(binary, strings.Fields(args)...)
	cmd.Dir = p.Dir
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (p *programme) published(name string) string {
	return string(weir.Must(os.ReadFile(filepath.Join(p.Dir, "draw", name))))
}

func (p *programme) ranking() (references []string) {
	for _, row := range weir.Must(csv.NewReader(strings.NewReader(p.published("results.csv"))).ReadAll())[1:] {
		references = append(references, row[1])
	}
	return references
}

func (p *programme) awaitText(t *testing.T, reference, words string) {
	t.Helper()
	says := func(text string) bool { return strings.Contains(text, reference) && strings.Contains(text, words) }
	testenv.Eventually(t, reference+" is told "+words, func() bool {
		return slices.ContainsFunc(p.carrier.Inbox(e2e.Phone(p.people[reference])), says)
	})
}

func (p *programme) answer(t *testing.T, reference, answer string) e2e.Reply {
	own := p.URL + "/_weir/forms/housing/" + reference + "/"
	e2e.Send("POST", own+answer, `{}`).Want(t, 403, "no_access")
	e2e.Send("POST", own+"answers", answers(p.people[reference], "national_id", "")).Want(t, 404)
	access := e2e.Send("POST", own+"answers", answers(p.people[reference])).Want(t, 200).Field("access")
	return e2e.Send("POST", own+answer, fmt.Sprintf(`{"_access": %q}`, access))
}

func TestEveryoneLearnsTheResult(t *testing.T) {
	t.Parallel()
	pooler := testenv.StartPgBouncer(t, testenv.StartPostgres(t, "fsync=off"))
	t.Run("sqlite", func(t *testing.T) { testResults(t, "") })
	t.Run("pgbouncer", func(t *testing.T) { testResults(t, "database: "+pooler.NewDatabase(t)) })
}

func testResults(t *testing.T, database string) {
	t.Parallel()
	p := newProgramme(t, "    origin: https://apply.example.org\n", database)
	p.Restart(t)
	w := p.Weir
	// A stranger is first with person 1's ID, and is rejected. Another disputes person 2's.
	awaitStatus(t, w, register(t, w, answers(1, "phone", e2e.Phone(98), "wilaya", "01")), "rejected")
	p.enter(t, 22)
	rival := register(t, w, answers(2, "phone", e2e.Phone(99)))
	awaitStatus(t, w, rival, "accepted")
	command(t, w.Dir, true, sealNow+" --without-claims --dry-run", `"entries": 22,`)
	sealing := p.seal(t, e2e.WeirBinary(t), "--winners 4 --reserve 16 --without-claims")
	entries := p.published("entries.csv")
	for reference := range p.people {
		e2e.Contains(t, entries, reference)
	}
	receipt(w, rival).Want(t, 200, `"result":"left_out"`, "cannot win")
	p.people[rival] = 99
	p.awaitText(t, rival, "not entered in the draw")

	erased := map[string]bool{}
	for reference, person := range p.people {
		if person > 12 && reference != rival {
			admin(w, "DELETE", "/api/forms/housing/registrations/"+reference, "").Want(t, 200)
			erased[reference] = true
		}
	}
	if err := os.RemoveAll(filepath.Join(w.Dir, "draw")); err != nil {
		t.Fatal(err)
	}
	command(t, w.Dir, true, sealing, "Entries sealed: 22")
	command(t, w.Dir, false, runDraw+" --accept-by 2020-01-01T12:00", "not in the future")
	command(t, w.Dir, true, runDraw, "on the receipts", "no place lapses")

	// Twelve are left. Ten of them at least are winners or reserves, and the first four hold the places.
	left := slices.DeleteFunc(p.ranking(), func(reference string) bool { return erased[reference] })
	for _, winner := range left[:4] {
		receipt(w, winner).Want(t, 200, `"result":"winner"`)
		p.awaitText(t, winner, "Accept or decline it: https://apply.example.org/_weir/forms/housing/"+winner)
	}
	place := slices.Index(p.ranking(), left[4]) - 3
	receipt(w, left[4]).Want(t, 200, `"result":"reserve"`, fmt.Sprintf(`"reserve_place":%d`, place))
	p.awaitText(t, left[4], fmt.Sprintf("reserve list, at place %d.", place))
	submit(t, w, answers(p.people[left[0]])).Want(t, 202, `"result":"winner"`)

	p.answer(t, left[4], "accept").Want(t, 409, "no_place")
	p.answer(t, left[0], "accept").Want(t, 200, `"place_accepted":true`)
	p.answer(t, left[1], "decline").Want(t, 200, `"result":"declined"`)
	p.answer(t, left[2], "withdraw").Want(t, 200, `"result":"withdrawn"`)
	for _, promoted := range left[4:6] {
		p.awaitText(t, promoted, "has won a place")
		admin(w, "POST", "/api/forms/housing/places/"+promoted+"/accept", `{"reason": "by phone"}`).Want(t, 200)
	}
	testenv.Eventually(t, "a date is set", func() bool {
		soon := fmt.Sprintf(`{"accept_by": %q}`, time.Now().Add(2*time.Second).Format(time.RFC3339))
		return admin(w, "PUT", "/api/forms/housing/draw/deadline", soon).StatusCode == 200
	})
	p.awaitText(t, left[3], "not accepted in time")
	p.answer(t, left[3], "accept").Want(t, 409, "too_late")
	p.awaitText(t, left[6], "Accept it before")
	if due := receipt(w, left[6]).Get("accept_by").Time(); time.Until(due) < 6*24*time.Hour {
		t.Errorf("whoever was promoted has only until %s", due)
	}

	admin(w, "GET", "/api/forms/housing/draw", "").Want(t, 200, `"accepted":3,"unanswered":1`, `"lapsed":1`)
	admin(w, "GET", "/api/forms/housing/registrations/"+left[5]+"/history", "").Want(t, 200, "place_promoted", "by phone")
	command(t, w.Dir, true, "export housing", "_result,_reserve_place,_place_accepted,_accept_by", ",lapsed,")
	command(t, w.Dir, true, "draw record housing")
	command(t, w.Dir, true, "draw verify", "Holding a place: 4", "Have accepted it: 3")
	forged := strings.Replace(p.published("changes.csv"), "promoted,"+left[6], "promoted,"+left[7], 1)
	testenv.WriteFile(t, w.Dir, "draw/changes.csv", forged)
	command(t, w.Dir, false, "draw verify", "out of turn")
	command(t, w.Dir, false, "draw record housing", "lines that the database does not")
}

func TestAPlaceWaitsForItsText(t *testing.T) {
	t.Parallel()
	p := newProgramme(t, "", "\nworkers: false\n")
	p.Restart(t)
	reference := register(t, p.Weir, answers(1))
	p.people[reference] = 1
	admin(p.Weir, "POST", "/api/forms/housing/registrations/"+reference+"/accept", `{"reason": "seen"}`).Want(t, 200)
	p.seal(t, e2e.WeirBinary(t), "--winners 1")
	command(t, p.Dir, true, runDraw)
	var due time.Time
	testenv.Eventually(t, "a date is set", func() bool {
		due = time.Now().Add(2 * time.Second)
		soon := fmt.Sprintf(`{"accept_by": %q}`, due.Format(time.RFC3339))
		return admin(p.Weir, "PUT", "/api/forms/housing/draw/deadline", soon).StatusCode == 200
	})
	testenv.Eventually(t, "the deadline moves", func() bool {
		return receipt(p.Weir, reference).Get("accept_by").Time().After(due)
	})

	startWorker(t, p.Weir)
	p.awaitText(t, reference, "Accept it before")
	p.awaitText(t, reference, "not accepted in time")
	command(t, p.Dir, true, "draw record housing")
	command(t, p.Dir, true, "draw verify", "Deadlines extended", "Holding a place: 0")
}

// WEIR_EARLIER_BINARY names a release that kept no results.
func TestAnEarlierReleasesDrawGainsResults(t *testing.T) {
	earlier := os.Getenv("WEIR_EARLIER_BINARY")
	if earlier == "" {
		t.Skip("set WEIR_EARLIER_BINARY")
	}
	t.Parallel()
	postgres := testenv.StartPostgres(t, "fsync=off")
	for name, database := range map[string]string{"sqlite": "", "postgres": "database: " + postgres.NewDatabase(t)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProgramme(t, "", database)
			p.Process = testenv.Start(t, earlier, "serve", "-c", p.ConfigPath())
			p.AwaitPort(t, p.AdminAddr)
			p.enter(t, 4)
			rival := register(t, p.Weir, answers(2, "phone", e2e.Phone(99)))
			p.seal(t, earlier, "--winners 1 --reserve 1 --without-claims")
			weir.Must(p.runWith(earlier, runDraw))
			results := p.published("results.csv")
			command(t, p.Dir, true, "draw verify", "The results follow", "no changes.csv")

			p.Restart(t)
			admin(p.Weir, "GET", "/api/forms/housing/draw", "").Want(t, 200, `"state":"drawn"`)
			command(t, p.Dir, false, runDraw+"1", "only once")
			command(t, p.Dir, true, runDraw+" --accept-by 2090-01-01T12:00", "on the receipts")
			e2e.Contains(t, p.published("results.csv"), results)
			for i, want := range []string{"winner", "reserve", "not_drawn"} {
				receipt(p.Weir, p.ranking()[i]).Want(t, 200, `"result":"`+want+`"`)
			}
			receipt(p.Weir, rival).Want(t, 200, `"result":"left_out"`)
			p.awaitText(t, p.ranking()[0], "before 2090-01-01 12:00")
			weir.Must(p.runWith(earlier, "draw verify"))
		})
	}
}

func TestWinnersAndStaffAnswerInABrowser(t *testing.T) {
	t.Parallel()
	p := newProgramme(t, "", "")
	p.Restart(t)
	p.enter(t, 4)
	p.seal(t, e2e.WeirBinary(t), "--winners 2 --reserve 1")
	command(t, p.Dir, true, runDraw+" --accept-by 2090-01-01T12:00")
	ranking := p.ranking()
	p.awaitText(t, ranking[3], "was not drawn")

	chromium := browser.Start(t)
	openOwn := func(tab *browser.Tab, reference, language string) {
		tab.Open(p.URL + "/_weir/forms/housing/" + reference + "?lang=" + language)
		tab.Screenshot("result-receipt-" + language)
		tab.Click("#answer")
		tab.Await(`location.pathname.endsWith("/answers") && document.readyState === "complete"`)
		tab.Type("[name=national_id]", e2e.NationalID(p.people[reference]))
		tab.Type("[name=phone]", e2e.Phone(p.people[reference]))
		tab.Click("#submit")
		tab.Await(`document.querySelector("#accept")`)
		tab.Screenshot("result-own-" + language)
	}
	phone := chromium.Tab(t, browser.Options{})
	openOwn(phone, ranking[0], "ar")
	phone.Audit()
	phone.Click("#accept-submit")
	phone.AwaitText("تم قبول المكان")
	phone.Audit()

	plain := chromium.Tab(t, browser.Options{NoScript: true})
	openOwn(plain, ranking[1], "fr")
	plain.Click("#declining summary")
	plain.Click("#decline-submit")
	plain.AwaitText("Désistement")

	desk := chromium.Tab(t, browser.Options{Width: 1280})
	desk.Open(p.AdminURL + "/#token=" + e2e.AdminToken)
	desk.Click(`nav a[href="#draws"]`)
	desk.AwaitText("Winners must accept by")
	desk.Type("[name=place-reference]", ranking[2])
	desk.Type("[name=place-reason]", "came to the office\r")
	desk.AwaitText("The answer is recorded.")
	desk.Screenshot("dashboard-draws")
	desk.Audit()
	receipt(p.Weir, ranking[2]).Want(t, 200, `"reserve_place":1`, `"place_accepted":true`)
}

func TestAWinnerDeclinesWithACodeThatAStrangerCannotEnd(t *testing.T) {
	t.Parallel()
	p := newProgramme(t, "    verify: phone\n", "")
	p.Restart(t)
	phone := e2e.Phone(1)
	testenv.Eventually(t, "a code is asked for", func() bool { return askCode(p.Weir, answers(1)).StatusCode == 202 })
	_, code := p.carrier.Await(t, phone, 1)
	reference := register(t, p.Weir, answers(1, "sms_code", code))
	p.people[reference] = 1
	awaitStatus(t, p.Weir, reference, "accepted")
	p.seal(t, e2e.WeirBinary(t), "--winners 1")
	command(t, p.Dir, true, runDraw, "has no link until you set")
	p.awaitText(t, reference, "on the site where you registered")

	own := p.URL + "/_weir/forms/housing/" + reference + "/answers"
	tab := browser.Start(t).Tab(t, browser.Options{})
	tab.Open(own + "?lang=ar")
	tab.Type("[name=national_id]", e2e.NationalID(1))
	tab.Type("[name=phone]", phone)
	tab.Screenshot("draw-proof-ar")
	tab.Click("#submit")
	tab.Click("#declining summary")
	tab.Screenshot("decline-needs-code-ar")
	tab.Audit()
	tab.Click("#decline-by-code")
	tab.Await(`location.search.includes("by=code") && document.readyState === "complete"`)
	tab.Type("[name=phone]", phone)
	tab.Click("#submit")
	_, short := p.carrier.Await(t, phone, 3)
	for range 5 {
		e2e.Send("POST", own, answers(1, "sms_code", "0")).Want(t, 422, "code_wrong")
	}
	tab.Type("[name=sms_code]", short)
	tab.Click("#submit")
	tab.AwaitText("سيكون أطول")
	tab.Screenshot("code-out-of-guesses-ar")
	tab.Click("#resend")
	_, long := p.carrier.Await(t, phone, 4)
	tab.Await(`!document.querySelector("#answers").disabled`)
	tab.Eval(`document.querySelector("[name=sms_code]").value = ""`)
	tab.Type("[name=sms_code]", long)
	tab.Click("#submit")
	tab.Click("#declining summary")
	tab.Click("#decline-submit")
	p.awaitText(t, reference, "has given up its place")
}
