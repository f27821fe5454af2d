package jobs_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/tidwall/gjson"

	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/testenv"
)

const claimSteps = `    steps:
      - sms: "received {reference}"
      - rules: [{field: wilaya, in: ["16"], reason: Elsewhere.}]
      - webhook: {url: "%[1]s/check", secret: a-secret-for-tests-only}
      - redis_stream: {url: %[2]q, stream: housing, await: false}
      - sms: "passed {reference}"
      - sms: {when: rejected, text: "rejected {reference} {reason}"}
sms: {http: {url: "%[1]s/sms"}, regions: [DZ], rate: 500/1s, daily_budget: 100}
`

func TestAClaimLooksLikeARegistration(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	heard := map[string][]string{} // texts by number, and each check's "rival" by reference
	services := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		who, what := gjson.GetBytes(body, "to").Str, gjson.GetBytes(body, "text").Str
		if r.URL.Path == "/check" {
			who, what = gjson.GetBytes(body, "data.reference").Str, gjson.GetBytes(body, "data.rival").Raw
		}
		mu.Lock()
		defer mu.Unlock()
		heard[who] = append(heard[who], what)
	}))
	t.Cleanup(services.Close)
	hear := func(who string, count int) (all []string) {
		testenv.Eventually(t, fmt.Sprintf("there are %d calls for %s", count, who), func() bool {
			mu.Lock()
			defer mu.Unlock()
			all = slices.Sorted(slices.Values(heard[who]))
			return len(all) == count
		})
		return all
	}
	broker := testenv.StartRedis(t)
	stream := redis.NewClient(&redis.Options{Addr: broker.Addr})
	t.Cleanup(func() { _ = stream.Close() })
	w := e2e.StartWeir(t, housing+fmt.Sprintf(claimSteps, services.URL, broker.URL()))

	// seen is all that a submitter is shown, apart from their own reference and the time.
	seen := func(person, id int, wilaya, status string) (reference, shown string) {
		got := submit(t, w, answers(person, "national_id", e2e.NationalID(id), "wilaya", wilaya))
		reference = got.Field("reference")
		awaitStatus(t, w, reference, status)
		got.Header.Del("Date")
		page := e2e.Send("GET", w.URL+got.Field("receipt"), "", "Accept", "text/html")
		shown = fmt.Sprint(got, receipt(w, reference).Text, page.Text, hear(e2e.Phone(person), 2))
		instants := regexp.MustCompile(`\d{4}-\d\d-\d\d[T ][\d:.]+`)
		return reference, instants.ReplaceAllString(strings.ReplaceAll(shown, reference, ""), "")
	}
	first, toFirst := seen(1, 1, "16", "accepted")
	claim, toClaim := seen(2, 1, "16", "accepted")
	_, toIneligible := seen(3, 3, "01", "rejected")
	ineligibleClaim, toIneligibleClaim := seen(4, 1, "01", "rejected")
	if toFirst != toClaim || toIneligible != toIneligibleClaim {
		t.Errorf("a claim can be told apart:\n%s\n%s\n%s\n%s", toFirst, toClaim, toIneligible, toIneligibleClaim)
	}
	e2e.Contains(t, toClaim, "Checks passed", "The final decision", `"provisional":true`)

	// The operator's side tells them apart.
	streamed := func() string { return fmt.Sprint(stream.XRange(t.Context(), "housing", "-", "+").Val()) }
	published := func() string { return fmt.Sprint(strings.Count(streamed(), "registration.check"), " published") }
	e2e.Contains(t, fmt.Sprint(hear(first, 1), hear(claim, 1), published()), "[false] [true]1 published")
	admin(w, "GET", "/api/forms/housing", "").Want(t, 200,
		`{"registrations":2,"unconfirmed":0,"checking":0,"accepted":1,"rejected":1,"claims":2,"open_claims":2}`)
	if exported := command(t, w.Dir, true, "export housing", first); strings.Contains(exported, claim) {
		t.Errorf("the claim was exported:\n%s", exported)
	}
	admin(w, "GET", "/api/forms/housing/claims", "").Want(t, 200)
	testenv.Eventually(t, "the audit log names whose answers were read", func() bool {
		return strings.Contains(admin(w, "GET", "/api/audit?search="+first, "").Text, "read the rival claims in housing")
	})
	admin(w, "POST", "/api/forms/housing/claims/"+ineligibleClaim+"/dismiss", "").Want(t, 200)
	receipt(w, ineligibleClaim).Want(t, 200, `"status":"dismissed","received_at"`)
	admin(w, "POST", "/api/forms/housing/claims/"+claim+"/uphold", "").Want(t, 200)
	awaitStatus(t, w, claim, "accepted")
	awaitStatus(t, w, first, "dismissed")
	e2e.Contains(t, fmt.Sprint(hear(claim, 2), published()), "[false true]2 published")
	displaced := regexp.MustCompile(`"registration.updated"[^}]*"` + first + `"[^}]*"status":"dismissed"`)
	testenv.Eventually(t, "the broker hears of the displaced row", func() bool { return displaced.MatchString(streamed()) })
}
