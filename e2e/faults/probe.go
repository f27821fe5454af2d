package faults

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/room"
	"github.com/weir/weir/internal/testenv"
)

// probe asks every node for a ticket and a reference. It returns the last reference,
// or nothing if any was withheld.
func (s *Site) probe() (reference string) {
	for _, node := range s.Nodes {
		s.probes++
		if s.ask(http.MethodGet, node.Addr+"/apply", "").Header.Get(room.TicketHeader) == "" {
			return ""
		}
		reference = s.ask(http.MethodPost, node.Addr+"/probe", fmt.Sprintf(`{"serial": "%d"}`, s.probes)).Field("reference")
		if reference == "" {
			return ""
		}
	}
	return reference
}

// ask gives each probe an address of its own, so that no limit refuses it.
func (s *Site) ask(method, target, body string) e2e.Reply {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 250, byte(s.probes>>8), byte(s.probes))}}
	transport := &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true}
	scheme := "http://"
	if s.plan.Roots != nil {
		scheme = "https://"
		transport.TLSClientConfig = &tls.Config{RootCAs: s.plan.Roots}
	}
	client := &http.Client{Transport: transport, Timeout: 10 * time.Second}
	return e2e.SendBy(client, method, scheme+target, body, "Content-Type", "application/json")
}

func (s *Site) accepted(reference string) bool {
	var status string
	const query = `SELECT status FROM weir_registrations WHERE reference = $1`
	_ = s.DB.Reader.QueryRowContext(context.Background(), query, reference).Scan(&status)
	return status == "accepted"
}

// Logs returns what the nodes and the worker have written since they last started.
func (s *Site) Logs() (logs string) {
	for i, node := range s.Nodes {
		logs += fmt.Sprintf("== node %d\n%s", i+1, node.Output())
	}
	if s.worker != nil {
		logs += "== worker\n" + s.worker.Output()
	}
	return logs
}

// await is testenv.Eventually, with the logs if it fails.
func (s *Site) await(what string, holds func() bool) {
	testenv.Eventually(withLogs{s.t, s}, what, holds)
}

type withLogs struct {
	testenv.T
	site *Site
}

func (t withLogs) Fatalf(format string, args ...any) {
	t.T.Fatalf(format+"\n%s", append(args, t.site.Logs())...)
}
