package main

import (
	"fmt"
	"net/http"
	"runtime/debug"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/accounts"
	"github.com/weir/weir/internal/testenv"
)

const revocations = 50

// measureFleet revokes keys on two nodes that hold them all, then empties their Redis and adds a third.
func measureFleet(r *rig.Run) {
	server := testenv.StartRedis(r)
	client := redis.NewClient(&redis.Options{Addr: server.Addr})
	defer client.Close()
	origin := testenv.StartNginx(r, `server { listen LISTEN; return 200 "ok\n"; }`)
	config := onRedis(server) + "upstream: http://" + origin.Addr + keyLimits
	nodes := []*e2e.Weir{e2e.NewWeir(r, config), e2e.NewWeir(r, config), e2e.NewWeir(r, config)}
	keys := fill(r, nodes[0], client, *keyCount)
	debug.FreeOSMemory()
	rig.Row(fmt.Sprintf("Redis with %d keys", *keyCount), fmt.Sprintf("%.0f MB", rig.ResidentMegabytes(server.PID())), "")
	start(r, nodes[0], "Start of a new node on that Redis")
	nodes[1].Restart(r)

	var delays []time.Duration
	for i, key := range keys[:revocations] {
		awaitStatus(r, nodes[:2], key, http.StatusOK)
		began := time.Now()
		callAdmin(r, nodes[i%2], http.MethodDelete, "/api/keys/"+accounts.ID(key), "")
		awaitStatus(r, nodes[:2], key, http.StatusUnauthorized)
		delays = append(delays, time.Since(began))
	}
	slices.Sort(delays)
	median, worst := delays[revocations/2].Round(time.Microsecond), slices.Max(delays).Round(time.Microsecond)
	rig.Row(fmt.Sprintf("A revocation reaches both nodes: median and worst of %d", revocations),
		fmt.Sprintf("%v, %v", median, worst), "2 s")

	server.Restart(r)
	began := time.Now()
	nodes[2].Restart(r)
	testenv.Eventually(r, "the new node has every key", func() bool {
		return nodes[2].Metric(r, "weir_issued_keys") == float64(*keyCount)
	})
	rig.Row("Redis comes back empty: until a new node has every key", fmt.Sprintf("%.1f s", time.Since(began).Seconds()), "")
	awaitStatus(r, nodes, keys[0], http.StatusUnauthorized)
	awaitStatus(r, nodes, keys[len(keys)-1], http.StatusOK)
}

func awaitStatus(r *rig.Run, nodes []*e2e.Weir, key string, status int) {
	deadline := time.Now().Add(30 * time.Second)
	for _, w := range nodes {
		for e2e.Get(w.URL, "X-API-Key", key).StatusCode != status {
			if time.Now().After(deadline) {
				r.Fatalf("a key never got %d\n%s", status, w.Output())
			}
			time.Sleep(time.Millisecond)
		}
	}
}
