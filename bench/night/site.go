package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/e2e/faults"
	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/loadtest/rehearse"
	"github.com/weir/weir/internal/testenv"
)

// settings surround the example's form. Everything that they do not name has its default.
const settings = `
sms: {http: {url: "%s/sms"}, regions: [DZ], daily_budget: 1000000, rate: %d/1s}
tls: {cert: %q, key: %q}
limits: [{name: site, rate: 3000/1m}]
rooms: [{name: launch, match: /apply, admit: %d/1s}]
%s    verify: phone
    steps: [{webhook: {url: %q, secret: for-the-benchmark}}]
`

type site struct {
	nodes       []*e2e.Weir
	fleet       *e2e.Fleet // nil on SQLite
	db          *database.DB
	certificate testenv.Certificate
	messages    chan rehearse.Message
	outsideURL  string
}

// newSite starts what is outside Weir.
func newSite(r *rig.Run) *site {
	s := &site{
		certificate: testenv.WriteCertificate(r, r.TempDir(), "night"),
		messages:    make(chan rehearse.Message, 10_000),
	}
	outside := httptest.NewServer(http.HandlerFunc(s.serveOutside))
	r.Cleanup(outside.Close)
	s.outsideURL = outside.URL
	return s
}

func (s *site) config(r *rig.Run, webhookURL string) string {
	return fmt.Sprintf(settings,
		s.outsideURL, *smsRate, s.certificate.CertFile, s.certificate.KeyFile, *admit, exampleForm(r), webhookURL)
}

func startSite(r *rig.Run) *site {
	s := newSite(r)
	config := s.config(r, s.outsideURL+"/check")
	var err error
	switch *setUp {
	case "sqlite":
		s.nodes = []*e2e.Weir{e2e.StartWeir(r, config)}
		s.db, err = database.OpenSQLite(context.Background(), filepath.Join(s.nodes[0].Dir, "weir-data", "weir.db"))
	case "fleet":
		postgres := testenv.StartPostgres(r, "shared_buffers=1GB", "max_wal_size=4GB")
		// The pool is that of examples/fleet. Tests keep two connections and swap them, to provoke faults.
		s.fleet = e2e.StartFleetOn(r, testenv.StartRedis(r, "--appendonly", "yes"), postgres, config,
			"default_pool_size = 10", "server_round_robin = 0")
		s.nodes = s.fleet.Nodes
		s.db, err = database.OpenPostgres(context.Background(), s.fleet.DirectURL)
	default:
		r.Fatalf("-setup is sqlite or fleet")
	}
	r.Check(err)
	r.Cleanup(func() { _ = s.db.Close() })
	return s
}

func exampleForm(r *rig.Run) string {
	folder := filepath.Join(e2e.Root(), "examples", "housing")
	text, err := os.ReadFile(filepath.Join(folder, "weir.yaml"))
	r.Check(err)
	_, form, _ := strings.Cut(string(text), "\nforms:")
	inFolder := strings.NewReplacer("wilayas.csv", folder+"/wilayas.csv", "communes.csv", folder+"/communes.csv")
	return "forms:" + inFolder.Replace(form)
}

// serveOutside is the SMS gateway, and a registry that accepts everyone.
func (s *site) serveOutside(_ http.ResponseWriter, r *http.Request) {
	var message rehearse.Message
	if r.URL.Path == "/sms" && json.NewDecoder(r.Body).Decode(&message) == nil {
		select {
		case s.messages <- message:
		case <-r.Context().Done():
		}
	}
	_, _ = io.Copy(io.Discard, r.Body)
}

func (s *site) countChecking() (count int, err error) {
	const query = "SELECT count(*) FROM " + faults.CrowdsRows + " AND status IN ('received', 'checking')"
	err = s.db.Reader.QueryRow(query).Scan(&count)
	return count, err
}
