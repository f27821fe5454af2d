package gateway_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/clientaddr"
	"github.com/weir/weir/internal/gateway"
	"github.com/weir/weir/internal/rules"
	"github.com/weir/weir/internal/stage"
)

// chainWithRoom has a stand-in for a room that guards /sale, and lets in those who say "Inside".
func chainWithRoom(config rules.Config) *gateway.Chain {
	guards := func(r *stage.Request) bool { return r.URL.Path == "/sale" }
	room := stage.Func(func(r *stage.Request, out *stage.Outcome) {
		if gateway.IsOwnPath(r.URL.Path) || (guards(r) && !r.Header.Has("Inside")) {
			out.Reply(http.StatusAccepted, nil)
		}
	})
	bound := gateway.NewOwnBound(&clientaddr.Finder{}, func(r *stage.Request) string { return r.Header.Get("Ticket") })
	chain := gateway.NewChain(gateway.Stages{Rooms: room, MayAnswer: guards}, bound)
	chain.SetLimits(weir.Must(rules.New(config)))
	chain.SetRoutes(weir.Must(gateway.NewRoutes([]gateway.Route{{Upstream: emptySite{}}})))
	return chain
}

type emptySite struct{}

func (emptySite) Serve(http.ResponseWriter, *stage.Request) {}

// tally sends a request many times, and counts the statuses.
func tally(handler http.Handler, times int, path string, headers ...string) string {
	r := httptest.NewRequest(http.MethodGet, path, nil)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	counts := map[int]int{}
	for range times {
		recorder := httptest.NewRecorder()
		handler.ServeHTTP(recorder, r)
		counts[recorder.Code]++
	}
	return strings.TrimPrefix(fmt.Sprint(counts), "map")
}

func TestOwnRepliesAreBoundedByTicketOrAddress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		chain := chainWithRoom(rules.Config{Exempt: []rules.Match{{Headers: map[string]string{"Monitor": "*"}}}})
		equal(t, "inside", tally(chain, 1000, "/sale", "Ticket", "a", "Inside", "yes"), "[200:1000]")
		equal(t, "one ticket", tally(chain, 401, "/_weir/rooms/sale/turn", "Ticket", "a"), "[202:400 429:1]")
		equal(t, "its waiting replies", tally(chain, 1, "/sale", "Ticket", "a"), "[429:1]")
		equal(t, "one address", tally(chain, 100_001, "/sale"), "[202:100000 429:1]")
		equal(t, "a ticket at that address", tally(chain, 1, "/sale", "Ticket", "b"), "[202:1]")
		equal(t, "the rest of the site", tally(chain, 1, "/news"), "[200:1]")
		equal(t, "exempt", tally(chain, 1, "/sale", "Monitor", "yes"), "[202:1]")
		time.Sleep(time.Second)
		equal(t, "the ticket, a second later", tally(chain, 21, "/sale", "Ticket", "a"), "[202:20 429:1]")
		equal(t, "the address, a second later", tally(chain, 5001, "/sale"), "[202:5000 429:1]")

		allowed := chainWithRoom(rules.Config{Allow: []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}})
		equal(t, "allowed", tally(allowed, 500, "/sale", "Ticket", "a"), "[202:500]")
	})
}

func TestOwnPathsMeetOnlyTheRulesThatNameThem(t *testing.T) {
	chain := chainWithRoom(rules.Config{Rules: []rules.Rule{
		{Limit: weir.PerHour(3), Match: rules.Match{Paths: []string{"/*", "/_weir/challenge"}}},
	}})
	equal(t, "not named", tally(chain, 5, "/_weir/rooms/sale"), "[202:5]")
	equal(t, "named", tally(chain, 2, "/_weir/challenge"), "[202:2]")
	equal(t, "the same counter", tally(chain, 2, "/news"), "[200:1 429:1]")
	equal(t, "named, once spent", tally(chain, 1, "/_weir/challenge"), "[429:1]")
	equal(t, "waiting, once spent", tally(chain, 1, "/sale"), "[202:1]")
}

func TestDeniedClientsGetNoPlaceInLine(t *testing.T) {
	isBanned := func(key string) bool { return key == "=x" }
	byKey := rules.Rule{Limit: weir.PerHour(1), Key: rules.ByHeader("User"), Deny: isBanned}
	for _, config := range []rules.Config{
		{Deny: []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}},
		{Rules: []rules.Rule{byKey}},
	} {
		chain := chainWithRoom(config)
		for _, path := range []string{"/sale", "/_weir/rooms/sale/turn", "/news"} {
			equal(t, path, tally(chain, 1, path, "User", "x"), "[403:1]")
		}
		equal(t, "the refusal's style sheet", tally(chain, 1, "/_weir/assets/a/page.css", "User", "x"), "[202:1]")
	}
}

// bare returns a view that has no http.Request behind it.
func bare(method, path string, bodyLength int64, headers ...string) *stage.Request {
	r := &stage.Request{
		Context: context.Background(), Method: method, URL: &url.URL{Path: path},
		RemoteAddr: "192.0.2.1:1", ContentLength: bodyLength,
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Add(headers[i], headers[i+1])
	}
	return r
}

func TestABareViewGetsTheRepliesThatNetHTTPDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := rules.Config{Rules: []rules.Rule{{Limit: weir.PerHour(2), Key: rules.ByHeader("User")}}}
		served, decided := chainWithRoom(config), chainWithRoom(config)
		var out stage.Outcome
		for _, path := range []string{"/news", "/sale", "/news", "/news", "/_weir/rooms/sale"} {
			r := httptest.NewRequest(http.MethodGet, path, nil)
			r.Header.Set("User", "a")
			r.Header.Set("Origin", "https://app.example")
			want := httptest.NewRecorder()
			served.ServeHTTP(want, r)

			decided.Decide(bare(http.MethodGet, path, 0, "user", "a", "ORIGIN", "https://app.example"), &out)
			status := cmp.Or(out.Status, http.StatusOK)
			out.BeforeHeader(status)
			header := http.Header{}
			for name, value := range out.Header.All() {
				header.Add(name, value)
			}
			equal(t, path, fmt.Sprint(status, header), fmt.Sprint(want.Code, want.Header()))
			equal(t, path, string(out.Body), want.Body.String())
			out.End(true)
			out.Reset()
		}
	})
}

func TestWhatNeedsNetHTTPIsHandedOverUncharged(t *testing.T) {
	on := func(path string) rules.Match { return rules.Match{Paths: []string{path}} }
	hourly := weir.PerHour(1)
	chain := chainWithRoom(rules.Config{Rules: []rules.Rule{
		{Limit: hourly},
		{Limit: hourly, Match: on("/login"), Key: rules.ByAll(rules.ByAddress(), rules.ByField("user"))},
		{Limit: hourly, Match: on("/func"), Key: rules.ByFunc("host", func(r *http.Request) string { return r.Host })},
		{Limit: hourly, Match: on("/judged"), CountReply: weir.Must(rules.ReplyHeader("Location", "/login"))},
		{Limit: hourly, Match: on("/chat"), Per: rules.PerMessage},
	}})
	action := func(r *stage.Request) stage.Action {
		var out stage.Outcome
		chain.Decide(r, &out)
		out.End(true)
		return out.Action
	}
	for _, r := range []*stage.Request{
		bare(http.MethodPost, "/login", 9),
		bare(http.MethodGet, "/func", 0),
		bare(http.MethodGet, "/judged", 0),
		bare(http.MethodGet, "/chat", 0, "Upgrade", "websocket"),
		bare(http.MethodOptions, "/", 0, "Origin", "null", "Access-Control-Request-Method", "PUT"),
	} {
		equal(t, r.URL.Path, action(r), stage.HandOver)
	}
	equal(t, "a field with no body to read", action(bare(http.MethodGet, "/login", 0)), stage.Pass)
	equal(t, "a body that nothing reads", action(bare(http.MethodPost, "/news", 9)), stage.Reply)
}
