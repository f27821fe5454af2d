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
	"time"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/loadtest/rehearse"
	"github.com/weir/weir/internal/testenv"
)

// additions follow the example's form. Everything that they do not name has its default.
const additions = `    verify: phone
    steps: [{webhook: {url: "%[1]s/check", secret: for-the-benchmark}}]
sms: {http: {url: "%[1]s/sms"}, regions: [DZ], daily_budget: 1000000, rate: %[2]d/1s}
tls: {cert: %[3]q, key: %[4]q}
limits: [{name: site, rate: 3000/1m}]
rooms: [{name: launch, admit: %[5]d/1s}]
`

type site struct {
	nodes       []*e2e.Weir
	fleet       *e2e.Fleet // nil on SQLite
	db          *database.DB
	certificate testenv.Certificate
	messages    chan rehearse.Message
	// ended is what processes that have been replaced used.
	endedCPU       time.Duration
	endedMegabytes float64
}

func startSite(r *rig.Run) *site {
	s := &site{
		certificate: testenv.WriteCertificate(r, r.TempDir(), "night"),
		messages:    make(chan rehearse.Message, 10_000),
	}
	outside := httptest.NewServer(http.HandlerFunc(s.serveOutside))
	r.Cleanup(outside.Close)
	config := exampleForm(r) +
		fmt.Sprintf(additions, outside.URL, *smsRate, s.certificate.CertFile, s.certificate.KeyFile, *admit)
	var err error
	switch *setUp {
	case "sqlite":
		s.nodes = []*e2e.Weir{e2e.StartWeir(r, config)}
		s.db, err = database.OpenSQLite(context.Background(), filepath.Join(s.nodes[0].Dir, "weir-data", "weir.db"))
	case "fleet":
		postgres := testenv.StartPostgres(r, "shared_buffers=1GB", "max_wal_size=4GB")
		s.fleet = e2e.StartFleetOn(r, testenv.StartRedis(r, "--appendonly", "yes"), postgres, config)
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

func (s *site) eachRow(visit func(reference, subject string)) error {
	rows, err := s.db.Reader.Query("SELECT reference, subject FROM weir_registrations")
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var reference, subject string
		if err := rows.Scan(&reference, &subject); err != nil {
			return err
		}
		visit(reference, subject)
	}
	return rows.Err()
}

func (s *site) countChecking() (count int, err error) {
	const query = "SELECT count(*) FROM weir_registrations WHERE status IN ('received', 'checking')"
	err = s.db.Reader.QueryRow(query).Scan(&count)
	return count, err
}

func (s *site) note(pid int) {
	s.endedCPU += rig.CPU(pid)
	s.endedMegabytes = max(s.endedMegabytes, rig.PeakMegabytes(pid))
}
