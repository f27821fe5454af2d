package main

import (
	"log/slog"
	"net/http"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/room/line"
)

const queued = http.StatusServiceUnavailable

func invitations(b *bench, n int) {
	s := b.newSite("rooms: [{name: launch, match: /*, admit: 1/1h}]")
	s.Restart(b)
	s.Signal(syscall.SIGTERM)
	s.Wait()
	journal := weir.Must(line.InFile(filepath.Join(s.dataDir(), "rooms", "launch.line")))
	rules := line.Rules{Session: time.Minute, MaxSession: time.Hour, Hold: time.Hour, MaxWaiting: 1}
	filled := weir.Must(line.Open(journal, rules, slog.Default()))
	inLanes(fillingLanes, n, func(i int) { b.Check(filled.Invite(uint64(i+1), time.Now().Add(time.Hour), true)) })
	b.Check(filled.Close())
	s.start(linear)

	const invite = "POST /api/rooms/{room}/invitations"
	s.admin(flat, invite, "")
	s.admin(linear, "GET /api/rooms/{room}/invitations", "")
	made := each(turns, func(int) string { return s.call(invite, `{"single_use": true}`).Get("token").Str })
	s.best(flat, "going in with one", func(turn int) {
		s.send(http.StatusOK, http.MethodGet, s.URL, "", "Weir-Ticket", made[turn])
	})
	s.adminOnEach(flat, "DELETE /api/rooms/{room}/invitations/{invitation}", "", "invitation", made)
	s.steering()
}

func (s *site) steering() {
	for _, call := range [][2]string{
		{"PATCH /api/rooms/{room}", `{"capacity": 5000}`},
		{"PUT /api/rooms/{room}/message", `{"message": "Only standing places are left."}`},
		{"DELETE /api/rooms/{room}/message"}, {"DELETE /api/rooms/{room}/rate"},
		{"POST /api/rooms/{room}/sold-out"}, {"POST /api/rooms/{room}/reopen"},
	} {
		s.admin(flat, call[0], call[1])
	}
}

func accountsWaiting(b *bench, n int) {
	s := b.newSite("jwt: {secret: " + sharedSecret + "}\nrooms: [{name: launch, admit: 1/1h, one_per: \"jwt:sub\"}]")
	s.Restart(b)
	s.call("POST /api/rooms/{room}/pause", "")
	join := func(i int) {
		token := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{"sub": strconv.Itoa(i)})
		s.send(queued, http.MethodGet, s.URL, "", "X-Forwarded-For", scattered(i),
			"Authorization", "Bearer "+weir.Must(token.SignedString([]byte(sharedSecret))))
	}
	s.once(linear, "all of them joining", func() { inParallel(n, join) })
	s.start(linear)
	s.best(flat, "one more joining", func(turn int) { join(n + turn) })
	s.best(flat, "one coming back without a ticket", join)
	s.steering()
}
