package sms

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/database/databasetest"
	"github.com/weir/weir/internal/form/registry"
)

func TestCodes(t *testing.T) {
	t.Parallel()
	databasetest.Run(t, map[string]func(*testing.T, databasetest.Location){
		"life": testLife, "gaps": testGaps, "guesses": testGuesses, "budget": testBudget,
		"a stranger":                     testStranger,
		"a dead number":                  testDeadNumber,
		"a late code's life":             testLateLife,
		"a late code that is not needed": testUnwantedLate,
		"a link that is down":            testLinkDown,
		"a link that is back unseen":     testLinkBackUnseen,
		"a gateway that fails":           testFailingGateway,
		"a sender that dies":             testLostClaim,
		"nobody to send":                 testNoWorkers,
		"one number":                     testOneNumber,
	})
}

func testLife(t *testing.T, at databasetest.Location) {
	d := newDesk(t, at, 100)
	d.check(owner, "123456", 0, ErrExpired)
	equal(t, d.ask(owner, 0), nil)
	var name string
	var letter, sealed []byte
	equal(t, d.outbox.DB.Reader.QueryRow(`SELECT name || number, sealed FROM weir_letters`).Scan(&name, &letter), nil)
	const sent = 40 * time.Second
	code := d.turn(sent, nil)[0].Text
	equal(t, d.outbox.DB.Reader.QueryRow(`SELECT sealed FROM weir_codes`).Scan(&sealed), nil)
	if len(code) != CodeLength || bytes.Contains(sealed, []byte(code)) || strings.Contains(name+string(letter), mobile[1:]) {
		t.Errorf("the code %q, or its number, is stored in the clear", code)
	}
	d.check(Holder{"housing", "another", mobile}, code, sent, ErrExpired)
	for range 2 * maxGuesses { // as when a submission is retried through an outage
		d.check(owner, code, sent+CodeLifetime-time.Second, nil)
	}
	d.check(owner, code, sent+CodeLifetime, ErrExpired)

	code = d.send(20 * time.Minute)
	equal(t, d.Use(owner, "", noon.Add(20*time.Minute)), nil)
	d.check(owner, code, 20*time.Minute, ErrExpired)
	for hours, want := range []int64{1, 0} {
		equal(t, d.outbox.Prune(t.Context(), noon.Add(time.Duration(hours+1)*countsLifetime)), nil)
		equal(t, d.count("weir_codes"), want)
		equal(t, d.count("weir_letters"), want)
	}
}

func testGaps(t *testing.T, at databasetest.Location) {
	d := newDesk(t, at, 100)
	first, elapsed := d.send(0), time.Duration(0)
	for _, gap := range []time.Duration{30 * time.Second, time.Minute, 2 * time.Minute, 4 * time.Minute, time.Hour} {
		elapsed += gap
		want := TooSoon{Wait: time.Second, Locked: gap == time.Hour, CodeValid: true}
		equal[error](t, d.ask(owner, elapsed-time.Second), want)
		if code := d.send(elapsed); code != first && gap < CodeLifetime {
			t.Errorf("the resend after %v has another code", gap)
		}
	}
	equal(t, d.status(0).Used, 6)
}

func testGuesses(t *testing.T, at databasetest.Location) {
	nodes := []*desk{newDesk(t, at, 100), newDesk(t, at, 100)}
	d := nodes[0]
	code := d.send(0)
	d.check(owner, "wrong", 0, ErrWrongCode)
	d.send(time.Minute)
	got := together(100, func(i int) error { return nodes[i%2].Check(owner, fmt.Sprint("wrong", i), noon.Add(time.Minute)) })
	if got[ErrWrongCode] != maxGuesses-1 || got[ErrNoGuesses] != 100-got[ErrWrongCode] {
		t.Errorf("got %v", got)
	}
	d.check(owner, code, time.Minute, ErrNoGuesses)

	// The replacement comes at once, and no number of guesses ends it.
	long := d.send(time.Minute)
	equal(t, len(long), longCodeLength)
	d.check(owner, code, time.Minute, ErrWrongCode)
	got = together(100, func(i int) error { return nodes[i%2].Check(owner, fmt.Sprint("wrong", i), noon.Add(time.Minute)) })
	equal(t, got[ErrWrongCode], 100)
	d.check(owner, long, time.Minute, nil)
	equal[error](t, d.ask(owner, time.Minute), TooSoon{Wait: 2 * time.Minute, CodeValid: true})
	equal(t, len(d.send(2*time.Hour)), CodeLength)
}

// Whatever a stranger asks for and guesses, the owner holds a code that works or can ask for one.
func testStranger(t *testing.T, at databasetest.Location) {
	d := newDesk(t, at, 1000)
	random := rand.New(rand.NewPCG(1, 2))
	var elapsed time.Duration
	var latest string
	ask := func() {
		if d.ask(owner, elapsed) == nil {
			latest = d.turn(elapsed, nil)[0].Text
		}
	}
	sendWrongGuesses := func() {
		together(maxGuesses, func(int) error { return d.Check(owner, "wrong", noon.Add(elapsed)) })
	}
	for range 12 {
		elapsed += time.Duration(random.IntN(25)) * time.Minute
		ask()
		if random.IntN(3) == 0 {
			sendWrongGuesses()
			ask()
			sendWrongGuesses()
		}
		d.check(owner, latest, elapsed, nil)
	}
}

func testBudget(t *testing.T, at databasetest.Location) {
	nodes := []*desk{newDesk(t, at, 20), newDesk(t, at, 20)}
	d := nodes[0]
	if got := together(30, func(int) error { return d.outbox.payForText(noon) }); got[nil] != 16 {
		t.Errorf("other messages must leave a fifth for codes: %v", got)
	}
	got := together(60, func(i int) error { return nodes[i%2].ask(person(i), 0) })
	if got[nil] != 4 || got[ErrNotSoon] != 56 {
		t.Errorf("got %v", got)
	}
	equal(t, d.status(0).Used, 16)
	equal(t, len(nodes[1].turn(0, nil)), 4)
	equal(t, d.status(0).Used, 20)
	equal(t, strings.Count(nodes[1].log.String(), "codes_stopped=true"), 1)

	d = newDesk(t, at, 20) // a restart
	equal(t, d.isExcused(owner, 0), true)
	var references []string
	for i := range 21 {
		references = append(references, weir.Must(d.post(person(100+i), 0)))
	}
	equal(t, d.progress(references[19], 0).In, 12*time.Hour+2*time.Second)
	equal(t, d.progress(references[20], 0).In, 36*time.Hour+100*time.Millisecond)
	equal(t, len(d.turn(12*time.Hour-time.Second, nil)), 0)
	equal(t, d.turn(12*time.Hour, nil)[0].To, person(100).Number)
}

func testDeadNumber(t *testing.T, at databasetest.Location) {
	d := newDesk(t, at, 100)
	equal(t, d.ask(owner, 0), nil)
	equal(t, d.isExcused(owner, 0), false)
	unsent := d.turn(0, Refusal{400})[0].Text
	equal(t, d.isExcused(owner, 0), true)
	equal(t, d.isExcused(person(1), 0), false)
	d.check(owner, unsent, 0, ErrExpired)

	reference := weir.Must(d.post(person(2), 0))
	d.turn(0, Refusal{400})
	equal(t, d.progress(reference, 0).State, Failed)
	equal(t, d.status(0).Used, 0)
}

func testLateLife(t *testing.T, at databasetest.Location) {
	d := newDesk(t, at, 100)
	reference := weir.Must(d.post(owner, 0))
	equal(t, d.progress(reference, 0), Progress{State: Waiting, In: time.Second})
	const sent = 72 * time.Hour
	code := d.turn(sent, nil)[0].Text
	equal(t, d.progress(reference, sent), Progress{State: Sent, ResendAfter: firstGap, CodeValid: true})
	weir.Must(d.post(owner, sent+time.Hour)) // the form is sent again
	equal(t, len(d.turn(sent+time.Hour, nil)), 0)
	equal(t, d.outbox.Prune(t.Context(), noon.Add(sent+LateLifetime-time.Second)), nil)
	d.check(owner, code, sent+LateLifetime-time.Second, nil)
	d.check(owner, code, sent+LateLifetime, ErrExpired)
}

func testUnwantedLate(t *testing.T, at databasetest.Location) {
	d := newDesk(t, at, 100)
	equal(t, d.register.Erase(t.Context(), weir.Must(d.post(person(1), 0))), nil)
	equal(t, d.count("weir_letters WHERE length(sealed) > 0"), 0)
	weir.Must(d.register.Waive(weir.Must(d.post(person(2), 0)), registry.Act{}))
	weir.Must(d.post(person(3), 0))
	equal(t, d.register.Close(t.Context()), nil)
	equal(t, len(d.turn(0, nil)), 0)
	equal(t, d.status(0).Late+d.status(0).Used, 0)
}

func testLinkDown(t *testing.T, at databasetest.Location) {
	d := newDesk(t, at, 100)
	first := weir.Must(d.post(person(1), 0))
	code := d.turn(0, ErrQueued)[0].Text
	equal(t, d.status(0), Status{Budget: 100, Held: 1})
	equal(t, d.progress(first, 0).State, Waiting)
	equal(t, d.ask(owner, 0), ErrNotSoon)
	equal(t, d.outbox.payForText(noon), ErrLinkDown)
	equal(t, strings.Count(d.log.String(), "link to the carrier is down"), 1)

	// One message at a time tries it.
	for i := range 10 {
		equal(t, d.progress(weir.Must(d.post(person(10+i), 0)), 0), Progress{State: Waiting})
	}
	equal(t, len(d.turn(time.Second/2, ErrQueued)), 0)
	equal(t, len(d.turn(time.Hour, ErrQueued)), 1)
	equal(t, len(d.turn(time.Hour+59*time.Second, ErrQueued)), 0)

	const back = 10 * time.Hour
	equal(t, len(d.turn(back, nil)), 1)
	equal(t, len(d.turn(back, nil))+len(d.turn(back, nil))+len(d.turn(back, nil)), 8)
	status := d.status(back)
	equal(t, [3]int64{status.Used, status.Held, status.Late}, [3]int64{11, 0, 0})
	equal(t, d.progress(first, back).State, Sent)
	d.check(person(1), code, back+LateLifetime-time.Second, nil)
}

func testLinkBackUnseen(t *testing.T, at databasetest.Location) {
	d := newDesk(t, at, 100)
	reference := weir.Must(d.post(owner, 0))
	d.check(owner, d.turn(0, ErrQueued)[0].Text, time.Hour, nil)
	equal(t, d.Use(owner, reference, noon.Add(time.Hour)), nil)
	equal(t, len(d.turn(time.Hour, nil)), 0)
	status := d.status(time.Hour)
	equal(t, status, Status{Budget: 100, Used: 1, GatewayUp: true, Wait: status.Wait})
}

func testFailingGateway(t *testing.T, at databasetest.Location) {
	d := newDesk(t, at, 100)
	reference := weir.Must(d.post(owner, 0))
	for hour := range 2 * lateAttempts {
		equal(t, len(d.turn(time.Duration(hour)*time.Hour, Refusal{503})), 1)
	}
	const back = 2 * lateAttempts * time.Hour
	equal(t, d.progress(reference, back), Progress{State: Waiting})
	equal(t, d.isExcused(person(1), back), true)
	equal(t, d.status(0).Used, 0)
	d.check(owner, d.turn(back, nil)[0].Text, back, nil)
	equal(t, d.isExcused(person(1), back), false)
}

func testLostClaim(t *testing.T, at databasetest.Location) {
	d := newDesk(t, at, 100)
	reference := weir.Must(d.post(owner, 0))
	lost := weir.Must(d.outbox.claim(0, testLease, noon)).claims[0]
	equal(t, len(d.turn(testLease-time.Second, nil)), 0)
	again := d.turn(testLease, nil)[0]
	equal(t, again.ID+again.Text, lost.ID+lost.Text)

	// The first sender was only frozen, and cannot undo the newer result.
	equal(t, d.outbox.settle(lost, attempt{noon, noon.Add(testLease), Refusal{400}}), nil)
	equal(t, d.progress(reference, testLease).State, Sent)
	d.check(owner, again.Text, testLease, nil)
	equal(t, d.status(0).Used, 1)
}

func testNoWorkers(t *testing.T, at databasetest.Location) {
	d := newDesk(t, at, 100)
	d.outbox.HasWorker = false
	equal(t, d.ask(owner, 0), ErrNotSoon)
	equal(t, d.progress(weir.Must(d.post(owner, 0)), 0).In, 0)
	weir.Must(d.outbox.DB.Writer.Exec(`INSERT INTO weir_workers VALUES ('a', ` + d.outbox.DB.Clock() + ` + 3600000, '{}')`))
	equal(t, d.ask(person(1), 0), nil)
	equal(t, d.isExcused(owner, 0), true) // who was told to go on without a code
}

func testOneNumber(t *testing.T, at databasetest.Location) {
	nodes := []*desk{newDesk(t, at, 100), newDesk(t, at, 100)}
	got := together(20, func(i int) error {
		_, err := nodes[i%2].post(Holder{"housing", fmt.Sprint(i), mobile}, 0)
		return err
	})
	if got[nil] != 2 || got[ErrNumberBusy] != 18 {
		t.Errorf("got %v", got)
	}
}
