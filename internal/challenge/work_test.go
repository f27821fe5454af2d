package challenge_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/page"
)

func solved(t *testing.T, issued []byte) string {
	t.Helper()
	payload, err := challenge.Solve(issued)
	if err != nil {
		t.Fatal(err)
	}
	return payload
}

func deny(c *challenge.Challenger, err error) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	fill := func(r *stage.Request, out *stage.Outcome) { c.Deny(r, out, err) }
	stage.Func(fill).ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/", nil))
	return w
}

func TestAnEasyProofIsRefusedUnspentWithAChallengeThatWillDo(t *testing.T) {
	c := challenge.New(challenge.Options{Keys: keys, Difficulty: 0.001})
	issued, _ := json.Marshal(c.IssueFor(request(), 3))
	easy := solved(t, issued)
	for _, payload := range []string{easy, "", "junk"} {
		w := deny(c, c.RedeemFor(request(), payload, 4))
		reply := gjson.ParseBytes(w.Body.Bytes())
		if w.Code != http.StatusForbidden || reply.Get("work").Int() != 4 {
			t.Fatalf("got %d %s", w.Code, w.Body)
		}
		hard := solved(t, []byte(reply.Get("challenge").Raw))
		if err := c.RedeemFor(request(), hard, 4); err != nil {
			t.Error(err)
		}
		if err := c.RedeemFor(request(), hard, 4); !errors.Is(err, challenge.ErrSpent) {
			t.Errorf("a second use got %v", err)
		}
	}
	expect(t, c, easy, nil)
	if err := c.RedeemFor(request(), c.Presolved(), challenge.MaxWork+1); err != nil {
		t.Errorf("the hardest proof got %v", err)
	}
}

func TestOneProofPaysEveryStageOfItsRequestAndNoOther(t *testing.T) {
	site, err := page.New(page.Brand{})
	if err != nil {
		t.Fatal(err)
	}
	c := challenge.New(challenge.Options{Keys: keys, Site: site})
	payload, spentElsewhere := c.Presolved(), c.Presolved()
	expect(t, c, spentElsewhere, nil)
	guard := c.Guard(func(*stage.Request) bool { return true })
	form := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if err := c.RedeemFor(stage.View(r), payload, 4); err != nil {
			t.Errorf("the request's own proof got %v", err)
		}
		if err := c.RedeemFor(stage.View(r), spentElsewhere, 1); !errors.Is(err, challenge.ErrSpent) {
			t.Errorf("another proof got %v", err)
		}
	})
	toForm := stage.Func(func(_ *stage.Request, out *stage.Outcome) { out.Serve(form) })
	guarded := stage.Handler(stage.NewSequence(guard, toForm), nil)
	for _, want := range []int{http.StatusOK, http.StatusForbidden} {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/", nil)
		r.Header.Set(challenge.Header, payload)
		guarded.ServeHTTP(w, r)
		if w.Code != want {
			t.Errorf("got %d, want %d", w.Code, want)
		}
	}
}

func TestWaitingInsteadOfWorkingIsA429(t *testing.T) {
	c := challenge.New(challenge.Options{Keys: keys})
	w := deny(c, challenge.TooEasy{Work: 2, Wait: 1200 * time.Millisecond})
	work := gjson.Get(w.Body.String(), "work").Int()
	if w.Code != http.StatusTooManyRequests || w.Header().Get("Retry-After") != "2" || work != 2 {
		t.Errorf("got %d %v %s", w.Code, w.Header(), w.Body)
	}
}

func TestWorkMultipliesTheSearch(t *testing.T) {
	for _, want := range []struct {
		difficulty float64
		query      string
		status     int
		counters   int64
	}{
		{1, "", 200, 12_001},
		{0.5, "?work=8", 200, 48_001},
		{1, "?work=32", 200, 384_001},
		{20, "?work=32", 200, 1_920_001},
		{1, "?work=33", 400, 0},
		{1, "?work=0", 400, 0},
		{1, "?work=1.5", 400, 0},
	} {
		w := httptest.NewRecorder()
		c := challenge.New(challenge.Options{Keys: keys, Difficulty: want.difficulty})
		stage.Func(c.Offer).ServeHTTP(w, httptest.NewRequest(http.MethodGet, challenge.Path+want.query, nil))
		if w.Code != want.status || gjson.Get(w.Body.String(), "parameters.data.counters").Int() != want.counters {
			t.Errorf("%+v: got %d %s", want, w.Code, w.Body)
		}
	}
}
