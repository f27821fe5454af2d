package jobs_test

import (
	"os"
	"testing"

	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/jobs/sms/smstest"
	"github.com/weir/weir/internal/testenv"
)

const sealNow = "draw seal housing --winners 1 --ceremony dice --at 2090-01-01T00:00:00Z"

func TestTheSealAsksAboutPhonesThatWereNeverProved(t *testing.T) {
	t.Parallel()
	carrier := smstest.StartCarrier(t)
	w := e2e.StartWeir(t, housing+"    order: draw")
	register(t, w, answers(1))
	w.WriteConfig(t, housing+"    order: draw\n    verify: phone"+carrierAt(carrier))
	w.Restart(t)
	askCode(w, answers(2)).Want(t, 202)
	_, code := carrier.Await(t, e2e.Phone(2), 1)
	register(t, w, answers(2, "sms_code", code))
	command(t, w.Dir, false, sealNow, "never proved: 1")
	command(t, w.Dir, true, sealNow+" --dry-run --with-unproved", `"entries": 2,`)
	command(t, w.Dir, true, sealNow+" --without-unproved", "Entries sealed: 1")
}

// WEIR_EARLIER_BINARY names a release that kept codes as jobs.
func TestAnUpgradeWithCodesAndJobsUnderWay(t *testing.T) {
	earlier := os.Getenv("WEIR_EARLIER_BINARY")
	if earlier == "" {
		t.Skip("set WEIR_EARLIER_BINARY")
	}
	t.Parallel()
	postgres := testenv.StartPostgres(t, "fsync=off")
	t.Run("sqlite", func(t *testing.T) { testUpgrade(t, earlier, "") })
	t.Run("postgres", func(t *testing.T) { testUpgrade(t, earlier, "database: "+postgres.NewDatabase(t)) })
}

func testUpgrade(t *testing.T, earlier, database string) {
	t.Parallel()
	awaitFullDay()
	carrier := smstest.StartCarrier(t)
	config := housing + "    order: draw\n    verify: phone\n    steps: {sms: 'Thank you'}" + carrierAt(carrier) + database
	w := e2e.NewWeir(t, config)
	serveEarlier := func() {
		w.Process = testenv.Start(t, earlier, "serve", "-c", w.ConfigPath())
		w.AwaitPort(t, w.AdminAddr)
	}
	serveEarlier()
	askCode(w, answers(1)).Want(t, 202)
	_, sentBefore := carrier.Await(t, e2e.Phone(1), 1)
	carrier.Answer(e2e.Phone(2), 503)
	askCode(w, answers(2)).Want(t, 202)
	var unproved string
	testenv.Eventually(t, "person 2 is let in without a code", func() bool {
		unproved = submit(t, w, answers(2)).Field("reference")
		return unproved != ""
	})
	awaitStatus(t, w, unproved, "accepted") // and their text is being retried
	w.Kill()
	w.WriteConfig(t, config+"\nworkers: false")
	serveEarlier()
	askCode(w, answers(3)).Want(t, 202)

	carrier.Answer(e2e.Phone(2), 0)
	w.WriteConfig(t, config)
	w.Restart(t)
	receipt(w, unproved).Want(t, 200, `"status":"accepted"`)
	_, queuedBefore := carrier.Await(t, e2e.Phone(3), 1)
	awaitStatus(t, w, register(t, w, answers(1, "sms_code", sentBefore)), "accepted")
	awaitStatus(t, w, register(t, w, answers(3, "sms_code", queuedBefore)), "accepted")
	for person := 1; person <= 3; person++ {
		carrier.Await(t, e2e.Phone(person), 2)
	}
	workOnEarlierRow(t, w, carrier, unproved)
	command(t, w.Dir, false, sealNow, "never proved: 1")
	command(t, w.Dir, true, sealNow+" --with-unproved", "Entries sealed: 3")
	eraseEveryone(t, w, unproved)
}

// workOnEarlierRow makes the staff's calls on person 2's row, which the earlier release wrote.
func workOnEarlierRow(t *testing.T, w *e2e.Weir, carrier *smstest.Carrier, reference string) {
	one := housingAPI + "/registrations/" + reference
	admin(w, "POST", housingAPI+"/search", `{"text": "`+e2e.Phone(2)+`"}`).Want(t, 200, reference)
	admin(w, "POST", one+"/reject", `{"reason": "Owns a house."}`).Want(t, 200)
	awaitText(t, carrier, 2, "Owns a house.")
	admin(w, "PATCH", one, `{"answers": {"wilaya": "01"}, "reason": "A typo."}`).Want(t, 200)
	awaitStatus(t, w, reference, "accepted")
	admin(w, "POST", housingAPI+"/recheck", "").Want(t, 200, `"rechecked":3`)
	testenv.Eventually(t, "all are checked again, and counted", func() bool {
		return admin(w, "GET", housingAPI+"/counts?by=wilaya", "").Field("rows.#.counts.accepted") == "[1,2]"
	})
	e2e.Equal(t, "the history", admin(w, "GET", one+"/history", "").Field("history.#.action"),
		`["submitted","rejected","corrected","accepted","rechecked"]`)
}
