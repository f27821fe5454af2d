// Package demo is the world around the Weir of "weir demo": two copies of a fragile
// site, a slow eligibility check, an SMS inbox, and a crowd to send.
package demo

import (
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/loadtest/origin"
	"github.com/weir/weir/internal/sleep"
)

const (
	inboxSize = 20
	checkTime = 2 * time.Second
)

var site = origin.Options{Capacity: 50, Workers: 5, Backlog: 400, Slowdown: 3}

//go:embed weir.yaml
var configTemplate string

// A Demo serves on free loopback ports until it is closed.
type Demo struct {
	people      int
	servers     []*http.Server
	servicesURL string

	mu            sync.Mutex
	bare, guarded side
	running       bool
	failure       string
	inbox         []message
}

type message struct {
	At   time.Time `json:"at"`
	ID   string    `json:"id"`
	To   string    `json:"to"`
	Text string    `json:"text"`
}

// Start opens the servers. A crowd will have this many people.
func Start(people int) (d *Demo, err error) {
	d = &Demo{people: people, bare: side{origin: origin.New(site)}, guarded: side{origin: origin.New(site)}}
	services := http.NewServeMux()
	services.HandleFunc("POST /sms", d.receiveSMS)
	services.HandleFunc("POST /eligibility", func(w http.ResponseWriter, r *http.Request) {
		_ = sleep.For(r.Context(), checkTime)
		_, _ = io.WriteString(w, `{"outcome": "accepted"}`)
	})
	handlers := map[*string]http.Handler{
		&d.bare.URL: d.bare.origin, &d.guarded.URL: d.guarded.origin, &d.servicesURL: services,
	}
	for url, handler := range handlers {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			d.Close()
			return nil, err
		}
		server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
		*url = "http://" + listener.Addr().String()
		d.servers = append(d.servers, server)
		go func() { _ = server.Serve(listener) }()
	}
	return d, nil
}

// Close stops the servers.
func (d *Demo) Close() {
	for _, server := range d.servers {
		_ = server.Close()
	}
}

// Config returns Weir's configuration, given the YAML of the form's fields.
func (d *Demo) Config(fields string) string {
	return strings.NewReplacer(
		"ORIGIN_URL", d.guarded.URL, "SERVICES_URL", d.servicesURL, "HOOK_SECRET", rand.Text(), "FIELDS", fields,
	).Replace(configTemplate)
}

// Route adds the demo to the admin API of the Weir at publicURL. run starts work
// that ends with that Weir.
func (d *Demo) Route(api *admin.API, publicURL string, run func(func(context.Context))) {
	d.guarded.URL = publicURL
	api.Handle(admin.Call{Pattern: "GET /api/demo"}, admin.JSON(d.state))
	sendCrowd := admin.Call{Pattern: "POST /api/demo/crowd", Action: "send/sent the demo's crowd"}
	api.Handle(sendCrowd, admin.JSON(func(*http.Request, admin.Nothing) (admin.Nothing, error) {
		return admin.Nothing{}, d.startCrowd(run)
	}))
}

func (d *Demo) receiveSMS(w http.ResponseWriter, r *http.Request) {
	var m message
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 16<<10)).Decode(&m); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	m.At = time.Now()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.inbox = slices.Insert(d.inbox[:min(len(d.inbox), inboxSize-1)], 0, m)
}

type state struct {
	Running  bool      `json:"running"`
	Error    string    `json:"error,omitempty"`
	People   int       `json:"people"`
	Capacity float64   `json:"capacity"`
	FormURL  string    `json:"form_url"`
	Bare     side      `json:"bare"`
	Guarded  side      `json:"guarded"`
	Inbox    []message `json:"inbox"`
}

func (d *Demo) state(*http.Request, admin.Nothing) (state, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := state{
		Running: d.running, Error: d.failure, People: d.people, Capacity: site.Capacity,
		FormURL: d.guarded.URL + "/apply", Bare: d.bare, Guarded: d.guarded, Inbox: append([]message{}, d.inbox...),
	}
	s.Bare.Seconds = append([]second{}, d.bare.Seconds...)
	s.Guarded.Seconds = append([]second{}, d.guarded.Seconds...)
	return s, nil
}
