package main

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/testenv"
)

// checkUsage compares the export with what the upstream counted for each account.
func checkUsage(r *rig.Run) {
	r.Scope(func() { crowdWithRestart(r, syscall.SIGTERM, "restarted", "equal") })
	r.Scope(func() { crowdWithRestart(r, syscall.SIGKILL, "killed", "") })
}

func crowdWithRestart(r *rig.Run, signal syscall.Signal, verb, target string) {
	var mu sync.Mutex
	served := map[string]int64{}
	origin := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		served[request.Header.Get("Weir-Account")]++
	}))
	defer origin.Close()
	config := onRedis(testenv.StartRedis(r)) + "upstream: " + origin.URL + keyLimits
	nodes := []*e2e.Weir{e2e.StartWeir(r, config), e2e.StartWeir(r, config)}
	yesterday := time.Now().UTC().AddDate(0, 0, -1).Format(time.DateOnly)

	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	var isOver atomic.Bool
	var crowd sync.WaitGroup
	for i := range 32 {
		key := issue(r, nodes[0], fmt.Sprint("customer-", i%20)).Field("key")
		crowd.Go(func() {
			for sent := i; !isOver.Load(); sent++ {
				e2e.SendBy(client, http.MethodPost, nodes[sent%2].URL, "", "X-API-Key", key)
			}
		})
	}
	time.Sleep(*length)
	nodes[1].Signal(signal)
	nodes[1].Wait()
	nodes[1].Restart(r)
	time.Sleep(*length)
	isOver.Store(true)
	crowd.Wait()
	time.Sleep(2 * time.Second)

	exported := map[string]int64{}
	for _, row := range callAdmin(r, nodes[0], http.MethodGet, "/api/usage?from="+yesterday, "").Get("usage").Array() {
		exported[row.Get("account").Str] += row.Get("requests").Int()
	}
	mu.Lock()
	defer mu.Unlock()
	figure := fmt.Sprintf("%d of %d; equal for every account: %v",
		total(exported), total(served), maps.Equal(exported, served))
	rig.Row("Exported use against the upstream's count, one of two nodes "+verb, figure, target)
}

func total(counts map[string]int64) (sum int64) {
	for _, count := range counts {
		sum += count
	}
	return sum
}
