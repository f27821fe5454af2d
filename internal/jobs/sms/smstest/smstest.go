// Package smstest gives tests real codes, sent to a gateway whose messages they can read.
package smstest

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/jobs/sms"
	"github.com/weir/weir/internal/testenv"
)

// A Carrier is an HTTP gateway that keeps what it is sent.
type Carrier struct {
	// URL is for an http gateway's url.
	URL string

	mu       sync.Mutex
	inboxes  map[string][]string
	statuses map[string]int
}

// StartCarrier serves until the test ends.
func StartCarrier(t *testing.T) *Carrier {
	c := &Carrier{inboxes: map[string][]string{}, statuses: map[string]int{}}
	server := httptest.NewServer(http.HandlerFunc(c.serve))
	t.Cleanup(server.Close)
	c.URL = server.URL + "/?to={to}&text={text}"
	return c
}

// Everyone stands for every number in Answer.
const Everyone = ""

// Answer makes the gateway refuse messages to a number with a status, or take them again with 0.
func (c *Carrier) Answer(number string, status int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.statuses[number] = status
}

func (c *Carrier) serve(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	to := r.FormValue("to")
	if status := max(c.statuses[Everyone], c.statuses[to]); status != 0 {
		w.WriteHeader(status)
		return
	}
	c.inboxes[to] = append(c.inboxes[to], r.FormValue("text"))
}

// Inbox returns the messages that a number in E.164 form has had.
func (c *Carrier) Inbox(number string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.inboxes[number])
}

// Await returns a number's nth message, counting from 1, and the code in it.
func (c *Carrier) Await(t *testing.T, number string, nth int) (text, code string) {
	t.Helper()
	testenv.Eventually(t, "an SMS reaches "+number, func() bool { return len(c.Inbox(number)) >= nth })
	text = c.Inbox(number)[nth-1]
	return text, CodeIn(text)
}

var codePattern = regexp.MustCompile(`\d{6,}`)

// CodeIn returns the code in one of Weir's own texts.
func CodeIn(text string) string { return codePattern.FindString(text) }

// Start sends Algerian mobiles' codes to a new Carrier, at no set rate, until the test ends.
func Start(t *testing.T, db *database.DB, dailyBudget int64) (*sms.Codes, *Carrier) {
	carrier, key := StartCarrier(t), make([]byte, 32)
	outbox := sms.NewOutbox(sms.Options{
		DB: db, Budget: sms.Budget{Daily: dailyBudget}, Concurrency: 8, Keys: [][]byte{key},
		HasWorker: true, Patience: time.Minute, Log: slog.New(slog.DiscardHandler),
	})
	sender := &sms.Sender{
		Outbox: outbox, Gateway: sms.HTTP{Method: "GET", URL: carrier.URL}.Gateway(), Gate: openGate{},
		Timeout: time.Minute, Count: func(string, string) {}, Warn: func(string, error) {},
	}
	var running sync.WaitGroup
	running.Go(func() { sender.Run(t.Context(), t.Context()) })
	t.Cleanup(running.Wait)
	return sms.NewCodes(outbox, sms.Regions{"DZ"}, key), carrier
}

type openGate struct{}

func (openGate) IsOpen() bool { return true }
func (openGate) Enter() bool  { return true }
func (openGate) Leave()       {}
