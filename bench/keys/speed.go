package main

import (
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"strings"
	"time"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/testenv"
)

// Each request takes the next key and the next route. The file holds keys of one length, end to end.
const wrkScript = `local keys, width, routes = io.open(%q):read("*a"), %d, %d
local count, sent = #keys / width, math.floor(%f * #keys / width)
request = function()
  sent = sent + 1
  local at = sent %% count * width
  return "GET /service-" .. sent %% routes .. "/items HTTP/1.1\r\nHost: api.example.org\r\nX-API-Key: " ..
    keys:sub(at + 1, at + width) .. "\r\n\r\n"
end`

// busyKeys is how many keys are in use in the row that is not the worst case.
const busyKeys = 1000

// compareSpeed counts requests for each CPU-second, which the core that wrk and the origin share does not cap.
func compareSpeed(r *rig.Run) {
	origin := testenv.StartNginx(r, `server { listen LISTEN backlog=4096; return 200 "ok\n"; }`, rig.OnOtherCore...)
	var routes strings.Builder
	for i := range *routeCount {
		const route = "  - {match: {host: api.example.org, path: /service-%d/*}, upstream: \"http://%s\"}\n"
		fmt.Fprintf(&routes, route, i, origin.Addr)
	}
	small := e2e.NewWeir(r, "upstream: http://"+origin.Addr+keyLimits)
	large := e2e.NewWeir(r, "routes:\n"+routes.String()+keyLimits)
	plain := e2e.NewWeir(r, "upstream: http://"+origin.Addr+"\nlimits: [{rate: 10000000/1s}]")
	oneKey, allKeys := fill(r, small, nil, 1), fill(r, large, nil, *keyCount)
	rand.Shuffle(len(allKeys), func(i, j int) { allKeys[i], allKeys[j] = allKeys[j], allKeys[i] })
	debug.FreeOSMemory()
	for _, w := range []*e2e.Weir{small, large, plain} {
		w.Wrapper = []string{"taskset", "-c", "0"}
	}
	plain.Restart(r)
	start(r, small, "Start on one core: 1 route, 1 key")
	start(r, large, fmt.Sprintf("Start on one core: %d routes, %d keys, %d accounts", *routeCount, *keyCount, *accountCount))

	rates := rig.Medians(*rounds,
		perCPUSecond(r, small, oneKey), perCPUSecond(r, large, allKeys[:min(busyKeys, len(allKeys))]),
		perCPUSecond(r, large, allKeys), perCPUSecond(r, plain, oneKey), perCPUSecond(r, large, allKeys[:1]))
	share := func(rate float64) string { return fmt.Sprintf("%s, %.0f%%", rig.Thousands(rate), 100*rate/rates[0]) }
	rig.Row("Requests a CPU-second: 1 route, 1 key", rig.Thousands(rates[0]), "")
	rig.Row("All routes and keys, 1 key in use", share(rates[4]), "90%")
	rig.Row(fmt.Sprintf("All routes and keys, %d keys in use", busyKeys), share(rates[1]), "90%")
	rig.Row("All routes and keys, another key on each request", share(rates[2]), "90%")
	rig.Row("1 route, a limit by address and no keys", share(rates[3]), "")
	rig.Row("Most memory of the large gateway", fmt.Sprintf("%.0f MB", rig.PeakMegabytes(large.PID())), "")
}

func perCPUSecond(r *rig.Run, w *e2e.Weir, keys []string) func() float64 {
	dir := r.TempDir()
	keysFile := testenv.WriteFile(r, dir, "keys", strings.Join(keys, ""))
	return func() float64 {
		script := fmt.Sprintf(wrkScript, keysFile, len(keys[0]), *routeCount, rand.Float64())
		before := rig.CPU(w.PID())
		load := r.Wrk(*length, "-s", testenv.WriteFile(r, dir, "load.lua", script), w.URL)
		// The use of the last second is still to be stored, and is part of the cost.
		time.Sleep(time.Second)
		if load.SocketErrors || load.NotOK > 0 || load.Requests == 0 {
			r.Fatalf("wrong replies: %+v\n%s", load, w.Output())
		}
		return float64(load.Requests) / (rig.CPU(w.PID()) - before).Seconds()
	}
}
