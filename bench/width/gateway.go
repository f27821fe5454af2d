package main

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/testenv"
)

func ruleConfig(n int) string {
	return "limits:\n" + numbered(n, "  - {name: r%d, match: /api/route%[1]d/*, rate: 1000000/1h}\n")
}

func address(i int) string { return fmt.Sprintf("10.%d.%d.%d", i>>16, i>>8&255, i&255) }

// scattered puts each client in the next /16, or a room would see one busy network.
func scattered(i int) string { return fmt.Sprintf("%d.%d.%d.1", 240+i>>8&15, i&255, i>>12) }

func accessLog(lines int) string {
	return strings.Join(each(lines, func(i int) string {
		at := time.Unix(1_800_000_000+int64(i/1000), 0).UTC().Format("02/Jan/2006:15:04:05 -0700")
		return fmt.Sprintf(`%s - - [%s] "GET /api/route%d/item HTTP/1.1" 200 5 "-" "curl"`+"\n", address(i), at, i%10)
	}), "")
}

func servedRules(b *bench, n int) {
	s, path := b.newSite(ruleConfig(n)), fmt.Sprintf("/api/route%d/item", n-1)
	s.names["rule"] = fmt.Sprint("r", n-1)
	s.command(linear, "explain", "GET "+path)
	testenv.WriteFile(b, s.Dir, "access.log", accessLog(1000))
	s.command(linear, "replay", "access.log")
	s.start(linear)
	s.get(flat, "a proxied GET", http.StatusOK, path)
	s.once(linear, "a reload", func() { s.Reload(b, s.config) })
	s.time(linear, "GET /metrics", func() { s.send(http.StatusOK, http.MethodGet, s.AdminURL+"/metrics", "") })
	s.admin(linear, "GET /api/overview", "")
	who := fmt.Sprintf(`{"rule": %q, "client": "192.0.2.1"}`, s.names["rule"])
	s.admin(linear, "POST /api/clients/lookup", who)
	s.admin(linear, "POST /api/clients/reset", who)
	s.adminOnce(linear, "PUT /api/rules/{rule}/mode", `{"shadow": true}`)
}

func bans(b *bench, n int) {
	s := b.newSite(ruleConfig(10))
	s.Restart(b)
	// As the admin API would have left them, without its n commits.
	until := time.Now().Add(time.Hour).Format(time.RFC3339)
	s.call("POST /api/bans", `{"client": "192.0.2.1"}`)
	testenv.WriteFile(b, s.Dir, "weir-data/bans.v1.json", "{"+strings.Join(each(n, func(i int) string {
		return fmt.Sprintf(`"%d": {"id": "%[1]d", "client": %q, "until": %q}`, i, address(i), until)
	}), ",")+"}")
	testenv.WriteFile(b, s.Dir, "weir-data/audit.v1.jsonl",
		numbered(40*n, `{"at":"2027-01-01T00:00:00Z","call":"POST /api/bans","note":"%d","status":200}`+"\n"))
	s.names["ban"] = s.adminOnce(linear, "POST /api/bans", `{"client": "192.0.2.2"}`).Get("id").Str
	s.adminOnce(linear, "DELETE /api/bans/{ban}", "")
	s.get(flat, "a banned GET", http.StatusForbidden, "/", "X-Forwarded-For", address(n-1))
	s.admin(linear, "GET /api/overview", "")
	s.admin(linear, "GET /api/audit", "")
}

func replay(b *bench, n int) {
	s := b.newSite(ruleConfig(10))
	testenv.WriteFile(b, s.Dir, "access.log", accessLog(n))
	s.command(linear, "replay", "access.log")
}

func waiting(b *bench, n int) {
	s := b.newSite("rooms: [{name: launch, match: /*, admit: 1/1h}]")
	s.Restart(b)
	s.call("POST /api/rooms/{room}/pause", "")
	join := func(i int) string {
		_, header := s.send(queued, http.MethodGet, s.URL, "", "X-Forwarded-For", scattered(i))
		ticket, _, _ := strings.Cut(header.Get("Set-Cookie"), ";")
		return ticket
	}
	s.once(linear, "all of them joining", func() { inParallel(n, func(i int) { join(i) }) })
	s.start(linear)
	ticket, next := "", n
	s.time(flat, "one more joining", func() { ticket, next = join(next), next+1 })
	s.get(flat, "a poll", queued, "/_weir/rooms/launch/turn", "Cookie", ticket)
	s.get(flat, "the waiting page", queued, "/", append(asBrowser, "Cookie", ticket)...)
	s.get(flat, "now serving", http.StatusOK, "/_weir/rooms/launch")
	for _, call := range [][2]string{
		{"GET /api/rooms"}, {"GET /api/rooms/{room}"}, {"POST /api/rooms/{room}/invitations"},
		{"POST /api/rooms/{room}/rate", `{"admit": "2/1h"}`},
		{"POST /api/rooms/{room}/resume"}, {"POST /api/rooms/{room}/pause"}, {"POST /api/rooms/{room}/reset"},
	} {
		s.admin(flat, call[0], call[1])
	}
}

func crowd(b *bench, n int) {
	s := b.newSite("")
	s.Restart(b)
	s.command(linear, "rehearse", fmt.Sprintf("%s --people %d --over 1s --html report.html", s.URL, n))
	s.command(linear, "simulate", fmt.Sprintf("--people %d --capacity %g", 5*n, float64(n)/2000))
	s.admin(linear, "POST /api/simulate", fmt.Sprintf(`{"people": %d, "capacity": %g}`, 5*n, float64(n)/2000))
}

func fixedJobs(b *bench, _ int) {
	b.time(flat, "ParseRate and ParseDuration", func() {
		weir.Must(weir.ParseRate("100 per 15 minutes"))
		weir.Must(weir.ParseDuration("2 days"))
	})
	s := b.newSite(formConfig(1, 10, "steps: [{sms: Received}]"))
	for _, listed := range regexp.MustCompile(`(?m)^  ([a-z]+)  `).FindAllStringSubmatch(s.run("--help"), -1) {
		b.offered["weir "+listed[1]] = true
	}
	for _, command := range [][2]string{
		{"--help"}, {"help", "serve"}, {"version"}, {"schema"}, {"completion", "bash"}, {"texts", "fr"},
	} {
		s.command(flat, command[0], command[1])
	}
	s.commandOnce(flat, "init", "form -c new/weir.yaml")
	s.once(flat, "weir work", func() {
		probes := testenv.FreeAddr(b)
		testenv.Start(b, e2e.WeirBinary(b), "work", "-c", s.ConfigPath(), "--admin", probes).AwaitPort(b, probes)
	})
	s.start(flat)
	for _, path := range []string{
		"/_weir/challenge", "/_weir/challenge.js", "/_weir/assets/any/challenge/assets/solve.js", "/_weir/forms/housing/",
		"/_weir/forms/housing/state",
	} {
		s.get(flat, "GET "+path, http.StatusOK, path, asBrowser...)
	}
	s.get(flat, "GET /_weir/rehearsal/solution", http.StatusOK, "/_weir/rehearsal/solution", "Weir-Rehearsal",
		s.call(startRehearsal, "").Get("mark").Str)
	for _, call := range []string{"GET /", "GET /openapi.yaml", "GET /healthz", "GET /readyz", "GET /api/calls"} {
		s.admin(flat, call, "")
	}

	dashboard := testenv.FreeAddr(b)
	s.once(flat, "weir demo", func() {
		demo := testenv.Start(b, e2e.WeirBinary(b), "demo", "--listen", testenv.FreeAddr(b), "--admin", dashboard,
			"--people", "1")
		b.Cleanup(func() { demo.Signal(syscall.SIGTERM); demo.Wait() }) // so that it removes its data
		testenv.Eventually(b, "the demo is up", func() bool { return strings.Contains(demo.Output(), "#token=") })
		s.AdminURL, s.token = "http://"+dashboard, regexp.MustCompile(`#token=(\w+)`).FindStringSubmatch(demo.Output())[1]
	})
	s.noteCalls()
	s.admin(flat, "GET /api/demo", "")
	s.adminOnce(flat, "POST /api/demo/crowd", "")
}
