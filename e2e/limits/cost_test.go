package limits_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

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
