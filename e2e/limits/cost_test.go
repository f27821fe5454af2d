package limits_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/testenv"
)

const meteredAPI = `
api_keys: {file: %q, required: true}
limits:
  - name: tokens
    match: /v1/*
    key: api-key
    rate: {free: 10000/3000d}
    in_flight: {free: 4}
    cost: {reply_header: X-Tokens-Used, reserve: 1000}
upstream: %s
`

// meteredOrigin reports a cost of 3,000 in a header or, for a stream, in a trailer.
func meteredOrigin(served *atomic.Int64) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		served.Add(3000)
		if r.URL.Path == "/v1/whole" {
			w.Header().Set("X-Tokens-Used", "3000")
			fmt.Fprint(w, r.Header.Get("Weir-Plan"))
			return
		}
		fmt.Fprint(w, r.Header.Get("Weir-Plan"))
		_ = http.NewResponseController(w).Flush()
		w.Header().Set(http.TrailerPrefix+"X-Tokens-Used", "3000")
	}
}

func TestACostKnownAfterwardsHoldsOverAFleet(t *testing.T) {
	t.Parallel()
	var served atomic.Int64
	keys := testenv.WriteFile(t, t.TempDir(), "keys.csv", "key,plan\nalone,free\ncrowd,free\n")
	config := redisConfig(testenv.StartRedis(t).URL(), patient) +
		fmt.Sprintf(meteredAPI, keys, e2e.StartOrigin(t, meteredOrigin(&served)))
	fleet := []*e2e.Weir{e2e.StartWeir(t, config), e2e.StartWeir(t, config)}

	e2e.Get(fleet[0].URL+"/").Want(t, http.StatusOK)
	e2e.Get(fleet[0].URL+"/v1/whole", "X-API-Key", "wrong").Want(t, http.StatusUnauthorized, "not known")
	e2e.Get(fleet[0].URL+"/v1/stream", "X-API-Key", "alone", "Weir-Plan", "forged").Want(t, http.StatusOK, "free")
	// A head of this size is served by net/http, and not by the front.
	e2e.Get(fleet[1].URL+"/v1/stream", "X-API-Key", "alone", "Padding", strings.Repeat("x", 10<<10)).Want(t, http.StatusOK)
	testenv.Eventually(t, "both trailers are settled", func() bool {
		return strings.Contains(e2e.Get(fleet[0].URL+"/_weir/usage", "X-API-Key", "alone").Text, `"remaining":4000`)
	})
	whole := e2e.Get(fleet[0].URL+"/v1/whole", "X-API-Key", "alone").Want(t, http.StatusOK)
	e2e.Equal(t, "left after three replies", whole.Header.Get("RateLimit-Remaining"), "1000")

	served.Store(0)
	var senders sync.WaitGroup
	for sender := range 20 {
		senders.Go(func() {
			for _, path := range []string{"/v1/stream", "/v1/whole", "/v1/stream", "/v1/whole"} {
				e2e.Get(fleet[sender%2].URL+path, "X-API-Key", "crowd")
			}
		})
	}
	senders.Wait()
	const bound = 10_000 + 4*(3000-1000)
	if got := served.Load(); got < 12_000 || got > bound {
		t.Errorf("%d tokens were served", got)
	}
	e2e.Get(fleet[1].URL+"/v1/whole", "X-API-Key", "crowd").Want(t, http.StatusTooManyRequests, "tokens")
}

func TestLeavingBeforeTheTrailerDoesNotDodgeItsCost(t *testing.T) {
	t.Parallel()
	left := make(chan struct{})
	origin := e2e.StartOrigin(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "the answer")
		_ = http.NewResponseController(w).Flush()
		<-left
		// The reply goes on for long enough that Weir must notice the client's absence, by reading and by writing.
		for range 4 {
			time.Sleep(50 * time.Millisecond)
			fmt.Fprint(w, strings.Repeat("more", 4096))
			_ = http.NewResponseController(w).Flush()
		}
		w.Header().Set(http.TrailerPrefix+"X-Tokens-Used", "3000")
	})
	// A padded request is served by net/http, and one with a long body goes upstream through it too.
	ways := map[string]struct{ padding, body int }{"front": {}, "padded": {padding: 10 << 10}, "upload": {body: 200 << 10}}
	keys := testenv.WriteFile(t, t.TempDir(), "keys.csv", "key,plan\nfront,free\npadded,free\nupload,free\n")
	w := e2e.StartWeir(t, fmt.Sprintf(meteredAPI, keys, origin))
	for key, way := range ways {
		body := strings.NewReader(strings.Repeat("x", way.body))
		request := weir.Must(http.NewRequest(http.MethodPost, w.URL+"/v1/stream", body))
		request.Header = http.Header{"X-Api-Key": {key}, "Padding": {strings.Repeat("x", way.padding)}}
		response := weir.Must(http.DefaultClient.Do(request))
		weir.Must(io.ReadFull(response.Body, make([]byte, len("the answer"))))
		_ = response.Body.Close()
	}
	close(left)
	for key := range ways {
		testenv.Eventually(t, key+" pays the whole cost", func() bool {
			return e2e.Get(w.URL+"/_weir/usage", "X-API-Key", key).Field("limits.0.remaining") == "7000"
		})
	}
}
