package rehearse

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/loadtest/crowd"
)

// patient people are all served in the end, however slow the machine is.
func patient(people int, address string) Options {
	o := Options{Scenario: Usual(100 * time.Millisecond), URL: address}
	o.People = people
	o.Bots = 0
	o.Patience = time.Minute
	o.GiveUp = 5 * time.Minute
	o.Retry = 20 * time.Millisecond
	o.Connections = 32
	o.Mode = Light
	return o
}

func run(t *testing.T, o Options) *Result {
	t.Helper()
	result, err := Run(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestTheWorkThatAFormAsksForIsFetched(t *testing.T) {
	o := patient(1, "http://127.0.0.1:1/")
	sc := weir.Must(newScript(&o, weir.Must(readTarget(o.URL, "")), nil))
	j := job{Request: crowd.Request{Step: crowd.Submit}}
	refusal := []byte(`{"code":"challenge","work":7}`)
	got := judge(&j, response{Response: &http.Response{StatusCode: http.StatusForbidden}, body: refusal})
	j.Step = crowd.Solve
	request := string(sc.append(nil, sc.next(new([]byte), &j), &j))
	if got.Verdict != crowd.Unsolved || !strings.Contains(request, "?work=7 ") {
		t.Errorf("%+v, and then %s", got, request)
	}
}
