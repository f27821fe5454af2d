package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/room"
	"github.com/weir/weir/internal/testenv"
)

const (
	stalledPost = "POST /apply HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\nContent-Length: 99\r\n\r\n{"
	eventStream = "GET /events HTTP/1.1\r\nHost: a\r\n\r\n"
)

func endlessEvents(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/events" {
		w.Header().Set("Content-Type", "text/event-stream")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}
}

// A tally is what a crowd met with.
type tally struct {
	mu              sync.Mutex
	waits           []time.Duration
	refused, failed int
	// places has each ticket's place, in a line that never moves.
	places map[string]int64
}

// visit joins the line on a new connection, and then registers on the same one.
func (t *tally) visit(url string) {
	person, dialer := newPerson()
	transport := &http.Transport{DialContext: dialer.DialContext}
	defer transport.CloseIdleConnections()
	client := &http.Client{Transport: transport, Timeout: time.Minute}
	start := time.Now()
	joined := e2e.SendBy(client, http.MethodGet, url+"/sale", "")
	registered := register(client, url, person)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waits = append(t.waits, time.Since(start))
	switch {
	case errors.Is(joined.Err, syscall.ECONNREFUSED) || errors.Is(registered.Err, syscall.ECONNREFUSED):
		t.refused++
	case joined.Get("place").Int() == 0 || registered.StatusCode != http.StatusAccepted:
		t.failed++
	default:
		t.places[joined.Cookies()[0].Value] = joined.Get("place").Int()
	}
}

// lostPlaces counts the tickets whose place is not what they were told, or is another's too.
func (t *tally) lostPlaces(url string) (lost int) {
	taken := map[int64]bool{}
	for ticket, place := range t.places {
		if e2e.Get(url+"/sale", room.TicketHeader, ticket).Get("place").Int() != place || taken[place] {
			lost++
		}
		taken[place] = true
	}
	return lost
}

// restart sends SIGTERM, and starts a new process at once, as often as it takes. held is sent first, and left open.
func restart(r *rig.Run, name, held string) {
	origin := httptest.NewServer(http.HandlerFunc(endlessEvents))
	r.Cleanup(origin.Close)
	w := e2e.NewWeir(r, form+"rooms: [{name: sale, match: /sale, capacity: 1}]\nupstream: "+origin.URL)
	w.Wrapper = rig.OnMeasuredCore
	w.Restart(r)
	e2e.Get(w.URL + "/sale") // takes the one seat
	if held != "" {
		conn, err := net.Dial("tcp", w.Addr)
		r.Check(err)
		defer conn.Close()
		_, _ = io.WriteString(conn, held)
	}
	seen := &tally{places: map[string]int64{}}
	var stopped atomic.Bool
	var crowd sync.WaitGroup
	for range 32 {
		crowd.Go(func() {
			for ; !stopped.Load(); time.Sleep(20 * time.Millisecond) {
				seen.visit(w.URL)
			}
		})
	}
	time.Sleep(*length / 8)
	w.Signal(syscall.SIGTERM)
	var next *testenv.Process
	testenv.Eventually(r, "a new process serves", func() bool {
		if next == nil || next.Exited() {
			next = testenv.Start(r, "taskset", "-c", "0", e2e.WeirBinary(r), "serve", "-c", w.ConfigPath())
		}
		return strings.Contains(next.Output(), "listening")
	})
	time.Sleep(*length / 8)
	stopped.Store(true)
	crowd.Wait()
	rig.Row("restart "+name, fmt.Sprintf("of %d people, %d refused, %d failed, %d lost a place; the longest took %v",
		len(seen.waits), seen.refused, seen.failed, seen.lostPlaces(w.URL), percentile(seen.waits, 100)), "0, 0 and 0")
}
