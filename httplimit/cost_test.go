package httplimit_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/httplimit"
)

// reportCost gives the query's cost in the way that the query names.
var reportCost = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	cost := r.URL.Query()["cost"]
	switch r.URL.Query().Get("as") {
	case "announced":
		w.Header().Set("Trailer", "X-Cost")
		w.Header().Set("X-Cost", "0")
		echoStatus(w, r)
		w.Header()["X-Cost"] = cost
	case "trailer":
		echoStatus(w, r)
		w.Header()[http.TrailerPrefix+"X-Cost"] = cost
	default:
		w.Header()["X-Cost"] = cost
		echoStatus(w, r)
	}
})

func TestCostIsSettledFromTheReply(t *testing.T) {
	onBothStores(t, func(s *site) {
		s.serve(rules(httplimit.Rule{
			Key: httplimit.ByQuery("k"), Limit: weir.PerHour(1000), Cost: 100, CostHeader: "x-cost",
			Count: httplimit.Successes,
		}), reportCost)
		for query, spent := range map[string]int{
			"cost=7": 7, "cost=0": 0, "cost=100": 100, "cost=600": 600, "cost=6.1": 7, "cost=3&cost=9": 9,
			"cost=7&as=trailer": 7, "cost=600&as=trailer": 600, "cost=600&as=announced": 600, "cost=600&status=500": 0,
			"": 100, "cost=": 100, "cost=-5": 100, "cost=many": 100, "cost=NaN": 100, "cost=Inf": 100,
		} {
			s.send("GET /?k=%x-&%s", query, query)
			got := s.send("GET /?k=%x-&cost=0", query).Result().Header.Get("RateLimit-Remaining")
			if got != strconv.Itoa(1000-spent) {
				s.Errorf("%q left %s", query, got)
			}
		}
		s.expect("200 429", "GET /?k=wild&cost=1e300")
	})
}

func TestADebtIsToldAndPaid(t *testing.T) {
	waits := map[weir.Algorithm]string{
		weir.TokenBucket: "91", weir.FixedWindow: "120", weir.SlidingWindow: "151", weir.SlidingLog: "120",
	}
	onBothStores(t, func(s *site) {
		for algorithm, wait := range waits {
			limit := weir.Limit{Count: 100, Period: time.Minute, Algorithm: algorithm}
			s.serve(rules(httplimit.Rule{Name: "a", Limit: limit, CostHeader: "X-Cost"}), reportCost)
			told := s.send("GET /?cost=250").Header().Get("RateLimit-Reset")
			if retry := s.send("GET /").Header().Get("Retry-After"); told != wait || retry != wait {
				s.Errorf("%v: the reset was %s and the wait %s, not %s", algorithm, told, retry, wait)
			}
			s.clock.Advance(3 * time.Minute)
			s.expect("200", "GET /")
		}
	})
}

func TestAReplyThatBreaksOffKeepsItsReserve(t *testing.T) {
	s := newSite(t, httplimit.Config{})
	breakOff := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Trailer", "X-Cost")
		w.Header().Set("X-Cost", "0")
		echoStatus(w, r)
		panic(http.ErrAbortHandler)
	})
	config := rules(httplimit.Rule{Limit: weir.PerHour(100), Cost: 60, CostHeader: "X-Cost"})
	func() {
		defer func() { _ = recover() }()
		s.serve(config, breakOff).send("GET /")
	}()
	s.serve(config, echoStatus).expect("429", "GET /")
}

func TestAReserveAboveTheLimitIsCutDown(t *testing.T) {
	s := newSite(t, httplimit.Config{})
	s.serve(rules(httplimit.Rule{Limit: weir.PerHour(50), Cost: 1000, CostHeader: "X-Cost"}), reportCost)
	s.expect("200 200 200 429", "GET /?cost=0", "GET /?cost=0", "GET /", "GET /")
}

func TestHandlerSeesTheDecisionAndSettles(t *testing.T) {
	var kept context.Context
	var seen httplimit.Admission
	var errs []error
	handler := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		kept = r.Context()
		seen, _ = httplimit.FromContext(kept)
		errs = nil
		for _, rule := range []string{"outer", "elsewhere", "outer", "misspelt"} {
			errs = append(errs, httplimit.Settle(kept, rule, 95))
		}
	})
	inner := weir.Must(httplimit.New(httplimit.Config{InContext: true, Rules: []httplimit.Rule{
		{Name: "inner", Limit: weir.PerHour(50)},
		{Name: "elsewhere", Limit: weir.PerHour(1), Match: httplimit.Match{Paths: []string{"/other"}}},
	}}))
	outer := rules(httplimit.Rule{Name: "outer", Limit: weir.PerHour(100), Cost: 10})
	outer.InContext = true
	s := newSite(t, httplimit.Config{}).serve(outer, inner.Wrap(handler))

	s.expect("200 429", "GET /")
	got := fmt.Sprint(seen.Decision.Remaining, len(seen.Rules), seen.Rules["outer"].Decision.Remaining)
	if got != "49 2 90" {
		t.Errorf("the handler saw %+v", seen)
	}
	if cmp.Or(errs[0], errs[1]) != nil || errs[2] == nil || !errors.Is(errs[3], httplimit.ErrNoSuchRule) {
		t.Errorf("settling gave %v", errs)
	}
	if httplimit.Settle(kept, "inner", 5) == nil || httplimit.Settle(t.Context(), "inner", 5) == nil {
		t.Error("a request that has ended, or none at all, was settled")
	}
	if _, found := httplimit.FromContext(t.Context()); found {
		t.Error("an empty context has an admission")
	}
}

func TestAFunctionChoosesTheLimit(t *testing.T) {
	limits := map[string]weir.Limit{
		"/five": weir.PerMinute(5), "/hourly": weir.PerHour(1), "/free": httplimit.NoLimit, "/invalid": {Count: 1},
	}
	onBothStores(t, func(s *site) {
		s.serve(rules(httplimit.Rule{
			Key: httplimit.ByHeader("K"), Limit: threePerMinute,
			LimitFor: func(r *http.Request) weir.Limit { return limits[r.URL.Path] },
		}), echoStatus)
		s.expect("200 200 200 429", "GET /\nK: a")
		s.expect("200 200 429", "GET /five\nK: a")
		s.expect("200 429", "GET /hourly\nK: a")
		s.expect("200 200 200 200", "GET /free\nK: a")
		s.expect("500 500 500 429", "GET /invalid\nK: b")
		if policy := s.send("GET /five\nK: c").Header().Get("RateLimit-Policy"); policy != "5;w=60" {
			s.Errorf("the policy is %s", policy)
		}
	})
}
