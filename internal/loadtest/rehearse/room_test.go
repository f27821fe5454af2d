package rehearse

import (
	"bytes"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/clientaddr"
	"github.com/weir/weir/internal/loadtest/crowd"
	"github.com/weir/weir/internal/room"
	"github.com/weir/weir/internal/room/line"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/internal/web/page"
)

// startRoom serves a room that admits one person an hour, and whose waiting replies have the status 200.
func startRoom(t *testing.T) *httptest.Server {
	rules := room.Defaults
	rules.Admit = room.PaceOf(weir.Rate{Count: 1, Period: time.Hour}, 0)
	log := slog.New(slog.DiscardHandler)
	l := weir.Must(line.New(line.InMemory(time.Now), rules, log))
	go l.Run(t.Context())
	keys := [][]byte{[]byte("key")}
	plenty := weir.Rate{Count: 100, Period: time.Second}
	launch := weir.Must(room.New(room.Options{
		Name: "launch", Guards: func(*stage.Request) bool { return true }, Status: http.StatusOK,
		Requests: plenty, Submissions: plenty, Challenger: challenge.New(challenge.Options{Keys: keys}),
		Line: l, Keys: keys, Site: weir.Must(page.New(page.Brand{})), Log: log,
		Clients: &clientaddr.Finder{TrustedProxies: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}},
		Store:   weir.NewMemory(weir.MemoryOptions{}),
	}))
	upstream := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	server := httptest.NewServer(stage.Handler(room.Rooms{launch}, upstream))
	t.Cleanup(server.Close)
	return server
}

func TestPeopleFarBackReadTheSharedDocument(t *testing.T) {
	t.Parallel()
	site := startRoom(t)
	o := patient(1, site.URL+"/apply")
	o.Clients = ByHeader
	target := weir.Must(readTarget(o.URL, ""))
	sc := weir.Must(newScript(&o, target, nil))
	c := &connection{endpoint: weir.Must(locate(t.Context(), target, "", nil)), ctx: t.Context(), kept: new(bytes.Buffer)}
	defer c.close()
	var j job
	ask := func(step crowd.Step) outcome {
		j.Step = step
		request := sc.append(nil, sc.next(new([]byte), &j), &j)
		reply := weir.Must(c.exchange(request, sc.source(&j), time.Now().Add(time.Minute)))
		keepTicket(&j, reply)
		return judge(&j, reply)
	}
	expect := func(step crowd.Step, want crowd.Verdict) {
		t.Helper()
		if got := ask(step); got.Verdict != want {
			t.Fatalf("place %d, %v: got %+v, want %d", j.place, step, got, want)
		}
	}
	expect(crowd.Page, crowd.Done)
	for address := range int32(1100) {
		j = job{Request: crowd.Request{Address: address}}
		expect(crowd.Page, crowd.Wait)
		ask(crowd.Poll)
	}
	testenv.Eventually(t, "those ahead are counted", func() bool {
		return ask(crowd.Poll).Verdict == crowd.Far && j.turn > 1000
	})
	expect(crowd.Watch, crowd.Far)
	if j.place != 1101 {
		t.Errorf("the ticket was not kept: the place is %d", j.place)
	}
	j.place, j.turn = 100, 100
	expect(crowd.Watch, crowd.Done)

	o.GiveUp = 0
	if r := run(t, o); r.GaveUp != 1 || !strings.Contains(r.Warnings[0], "still hold places") {
		t.Errorf("got %+v, %q", r.Progress, r.Warnings)
	}
}

func TestLostPlacesAreNotBlamedOnTheRoomWhenTheGeneratorIsBehind(t *testing.T) {
	for behind, cause := range map[bool]string{false: "too short for them", true: "The generator may have"} {
		var r Result
		r.Places.Lost = 1
		r.Generator.Behind = behind
		r.warn(&Options{}, nil)
		if len(r.Warnings) != 1 || !strings.Contains(r.Warnings[0], cause) {
			t.Errorf("behind is %v: got %q", behind, r.Warnings)
		}
	}
}
