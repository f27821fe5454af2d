package room

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/clientaddr"
	"github.com/weir/weir/internal/room/line"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/internal/testenv/norace"
	"github.com/weir/weir/internal/web/page"
	"github.com/weir/weir/internal/web/reply"
	"github.com/weir/weir/redisstore"
)

// A gate is a room that lets nobody in, served without a network.
type gate struct {
	*Room
	t       *testing.T
	handler http.Handler
}

// stoppedStore never refills an allowance by itself, however slow the test is.
func stoppedStore(now *time.Time) weir.Store {
	return weir.NewMemory(weir.MemoryOptions{Clock: func() time.Time { return *now }})
}

func newGate(t *testing.T, store weir.Store, join *weir.Rate) *gate {
	keys, log := [][]byte{[]byte("key")}, slog.New(slog.DiscardHandler)
	journal := weir.Must(line.InFile(filepath.Join(t.TempDir(), "line")))
	rules := line.Rules{Session: time.Minute, MaxSession: time.Hour, Hold: time.Hour, MaxWaiting: 1e6}
	l := weir.Must(line.New(journal, rules, log))
	t.Cleanup(func() { _ = l.Close() })
	rate := weir.Rate{Count: 10, Period: time.Second}
	room := weir.Must(New(Options{
		Name: "launch", Guards: func(*stage.Request) bool { return true },
		Join: join, Requests: rate, Submissions: rate,
		Challenger: challenge.New(challenge.Options{Keys: keys, Difficulty: 0.00001}),
		Line:       l, Keys: keys, Site: weir.Must(page.New(page.Brand{})),
		Clients: &clientaddr.Finder{}, Store: store, Log: log,
	}))
	return &gate{Room: room, t: t, handler: stage.Handler(Rooms{room}, http.NotFoundHandler())}
}

func (g *gate) get(address, path string, header ...string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	r.RemoteAddr = address
	for i := 0; i < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	g.handler.ServeHTTP(w, r)
	return w
}

func gotTicket(w *httptest.ResponseRecorder) bool { return w.Header().Get("Set-Cookie") != "" }

// ask returns the price of a ticket, or zero if one was given.
func (g *gate) ask(address string, header ...string) (work int) {
	w := g.get(address, "/", header...)
	work = int(gjson.Get(w.Body.String(), "work").Int())
	if gotTicket(w) == (work > 0) {
		g.t.Fatalf("neither a ticket nor a price: %d %s", w.Code, w.Body)
	}
	return work
}

func (g *gate) solution(work int) string {
	issued := g.Challenger.IssueFor(&stage.Request{Context: g.t.Context()}, work)
	return weir.Must(challenge.Solve(reply.Encode(issued)))
}

func TestTwentyThousandBehindFiveAddressesAllGetTickets(t *testing.T) {
	norace.Only(t)
	t.Parallel()
	g := newGate(t, stoppedStore(new(time.Now())), nil)
	byPrice := map[int]int{}
	for person := range 20_000 {
		address := fmt.Sprint("203.0.113.", person%5)
		price := g.ask(address)
		byPrice[price]++
		if price > 0 && g.ask(address, challenge.Header, g.Challenger.Presolved()) != 0 {
			t.Fatalf("person %d paid and got nothing", person)
		}
	}
	t.Logf("people by the work that they were asked for: %v", byPrice)
	if byPrice[0] != 2000 || byPrice[topPrice] != 18_000 || g.Line.Status().Waiting != 20_000 {
		t.Errorf("%d are waiting", g.Line.Status().Waiting)
	}
	if price := g.ask("203.0.114.1"); price != 0 {
		t.Errorf("the next network pays %d", price)
	}
}

func TestWiderNetworksCount(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		address   func(n int) string
		free      int
		neighbour string
	}{
		"an address": {func(int) string { return "192.0.2.1" }, 1000, "192.0.2.2"},
		"a /24":      {func(n int) string { return fmt.Sprint("192.0.2.", n%256) }, 2000, "192.0.3.1"},
		"a /16":      {func(n int) string { return fmt.Sprintf("198.18.%d.1", n%256) }, 4000, "198.19.0.1"},
		"a /56":      {func(n int) string { return fmt.Sprintf("[2001:db8::%x]:1", n) }, 1000, "[2001:db8:0:100::1]:1"},
		"a /48":      {func(n int) string { return fmt.Sprintf("[3fff:0:0:%x00::]:1", n%256) }, 2000, "[3fff:0:1::]:1"},
		"a /32":      {func(n int) string { return fmt.Sprintf("[2001:db8:%x::1]:1", n) }, 4000, "[3fff::1]:1"},
	} {
		t.Run(name, func(t *testing.T) {
			g, free := newGate(t, stoppedStore(new(time.Now())), nil), 0
			for free <= c.free && g.ask(c.address(free)) == 0 {
				free++
			}
			if price := g.ask(c.neighbour); free != c.free || price != 0 {
				t.Errorf("%d tickets were free, and a neighbour pays %d", free, price)
			}
		})
	}
}

func TestARisingPriceIsPaidAtMostTwice(t *testing.T) {
	t.Parallel()
	const address = "192.0.2.1"
	g := newGate(t, stoppedStore(new(time.Now())), nil)
	for g.ask(address) == 0 {
	}
	for n := range recentTickets {
		g.ask(fmt.Sprintf("240.%d.0.1", n%256))
	}
	slow := g.solution(g.ask(address))
	for g.ask(address) == 1 {
		g.ask(address, challenge.Header, g.Challenger.Presolved())
	}
	if price := g.ask(address, challenge.Header, slow); price != topPrice {
		t.Fatalf("the second price is %d", price)
	}
	slow = g.solution(topPrice)
	for range recentTickets {
		g.ask(address, challenge.Header, g.Challenger.Presolved())
	}
	if g.ask(address, challenge.Header, slow) != 0 || g.ask(address, challenge.Header, slow) == 0 {
		t.Error("the second solution must buy one ticket, and only one")
	}
}

func TestThoseWhoCannotSolveGetTheRefill(t *testing.T) {
	t.Parallel()
	const address, unsolved = "192.0.2.1", "/_weir/rooms/launch/turn?unsolved=1"
	now := time.Now()
	g := newGate(t, stoppedStore(&now), nil)
	for g.ask(address) == 0 {
	}
	told := g.get(address, unsolved)
	if gjson.Get(told.Body.String(), "state").Str != "crowded" || told.Header().Get("Retry-After") == "" {
		t.Errorf("%d %s", told.Code, told.Body)
	}
	now = now.Add(6 * time.Second)
	for range 50 {
		if gotTicket(g.get(address, "/", "Accept", "text/html")) ||
			g.ask(address, challenge.Header, g.solution(topPrice)) != 0 {
			t.Fatal("a browser that may be able to solve must do so")
		}
	}
	tickets := 0
	for gotTicket(g.get(address, unsolved, "Accept", "text/html")) {
		tickets++
	}
	if tickets != 10 {
		t.Errorf("six seconds gave %d tickets", tickets)
	}
}

func TestAWrittenJoinIsFreeAndHard(t *testing.T) {
	t.Parallel()
	g := newGate(t, stoppedStore(new(time.Now())), &weir.Rate{Count: 2500, Period: time.Hour})
	for range 2500 {
		if price := g.ask("192.0.2.1"); price != 0 {
			t.Fatalf("a ticket within join costs %d", price)
		}
	}
	if w := g.get("192.0.2.1", "/", challenge.Header, g.Challenger.Presolved()); w.Code != http.StatusTooManyRequests {
		t.Errorf("work bought a ticket beyond join: %d %s", w.Code, w.Body)
	}
	for n := range 2500 {
		g.ask(fmt.Sprint("192.0.2.", 2+n%100))
	}
	if g.ask("192.0.2.200") == 0 {
		t.Error("the network's allowance has no end")
	}
}

func TestNodesShareTheFreeAllowance(t *testing.T) {
	t.Parallel()
	url := testenv.StartRedis(t).URL()
	var nodes [2]*gate
	for i := range nodes {
		store := weir.Must(redisstore.Open(redisstore.Options{URL: url, Timeout: time.Minute}))
		defer store.Close()
		nodes[i] = newGate(t, store, nil)
	}
	began, free := time.Now(), 0
	for nodes[free%2].ask("192.0.2.1") == 0 {
		free++
	}
	if refill := int(2 * time.Since(began).Seconds()); free < 1000 || free > 1000+refill {
		t.Errorf("%d tickets were free", free)
	}
	if nodes[0].ask("192.0.2.1", challenge.Header, nodes[0].solution(topPrice)) != 0 {
		t.Error("work bought nothing")
	}
}

func TestThePriceFollowsTheRecentShareInFixedMemory(t *testing.T) {
	random, tl := rand.New(rand.NewPCG(1, 2)), newToll(nil, func(string, weir.Rate, int64) *weir.Limiter { return nil })
	heavy := source{"", "192.0.2.0/24"}
	for _, want := range []struct {
		share float64
		price int
	}{{1, 4}, {0.05, 1}, {0.66, 3}, {0.33, 2}, {0, 1}} {
		for range 2 * recentTickets {
			from := source{fmt.Sprint(random.Uint64())}
			if random.Float64() < want.share {
				from = heavy
			}
			tl.record(from)
		}
		if got := tl.price(heavy); got != want.price || len(tl.taken) > recentTickets {
			t.Errorf("a share of %v costs %d, with %d keys kept", want.share, got, len(tl.taken))
		}
	}
}
