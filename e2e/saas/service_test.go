// Package saas_test runs examples/saas on two nodes, behind examples/haproxy.
package saas_test

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/e2e/browser"
	"github.com/weir/weir/internal/testenv"
)

// The two names that the tests' Chromium can resolve stand for the example's.
const (
	siteHost = "localhost"
	apiHost  = browser.PlainHost
)

// clientIP is not HAProxy's address, so it reaches a back end only by the PROXY protocol.
const clientIP = "127.0.0.9"

type node struct {
	*e2e.Weir
	env []string
}

// A service is the whole example, running.
type service struct {
	nodes             []*node
	backEnds, haproxy *testenv.Process
	dir, config       string
	// public and plain are HAProxy's addresses.
	public, plain       string
	site, api, identity string
	tls                 *tls.Config
	// client opens a connection for each request, so that HAProxy gives them to the nodes in turn.
	client *http.Client
}

func startService(t *testing.T) *service {
	s := &service{dir: t.TempDir()}
	replacements := []string{
		"www.example.org", siteHost, "api.example.org", apiHost, "/tmp/saas-notes.sock", s.dir + "/notes.sock",
		// A busy machine must not look like an outage of Redis.
		"redis://127.0.0.1:6379", testenv.StartRedis(t).URL() + "\n  timeout: 10s",
	}
	at := map[string]string{}
	for _, port := range strings.Fields("8443 8441 8442 8080 8081 8082 9091 9092 3000 3001 3002 50051") {
		at[port] = testenv.FreeAddr(t)
		replacements = append(replacements, "127.0.0.1:"+port, at[port], "port "+port, "port "+testenv.Port(at[port]))
	}
	adapted := func(path string) string {
		text := string(weir.Must(os.ReadFile("../../examples/" + path)))
		return testenv.WriteFile(t, s.dir, filepath.Base(path), strings.NewReplacer(replacements...).Replace(text))
	}
	s.config = adapted("saas/weir.yaml")
	s.public, s.plain = at["8443"], at["8080"]
	s.site = "https://" + net.JoinHostPort(siteHost, testenv.Port(s.public))
	s.api = "https://" + net.JoinHostPort(apiHost, testenv.Port(s.public))
	s.identity = "http://" + at["3002"]

	if output, err := exec.Command("go", "build", "-C", "../../examples/saas", "-o", s.dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	s.backEnds = testenv.Start(t, s.dir+"/saas", "-site", at["3000"], "-model", at["3001"], "-identity", at["3002"],
		"-grpc", at["50051"], "-notes", s.dir+"/notes.sock", "-api", s.api)
	s.backEnds.AwaitPort(t, at["3002"])

	// An order that began before HAProxy listened would fail, and wait 10 s.
	authority := testenv.StartPebble(t, s.plain, s.public, time.Hour)
	authority.Signal(syscall.SIGSTOP)
	for _, number := range []string{"1", "2"} {
		admin := at["909"+number]
		n := &node{Weir: &e2e.Weir{AdminAddr: admin, AdminURL: "http://" + admin}, env: []string{
			"LISTEN=" + at["844"+number], "LISTEN_HTTP=" + at["808"+number], "ADMIN=" + admin, "DATA_DIR=" + t.TempDir(),
			"WEIR_ADMIN_TOKEN=" + e2e.AdminToken, "WEIR_SECRET=a-secret-for-tests-only-on-every-node",
			"ACME_DIRECTORY=" + authority.Directory, "ACME_CA=" + authority.CAFile,
		}}
		s.nodes = append(s.nodes, n)
		s.serve(t, n)
	}
	s.haproxy = testenv.Start(t, "haproxy", "-db", "-n", "500", "-f", adapted("haproxy/haproxy.cfg"))
	s.haproxy.AwaitPort(t, s.plain)
	authority.Signal(syscall.SIGCONT)
	for _, n := range s.nodes {
		testenv.Eventually(t, "each node has the certificate", func() bool {
			time.Sleep(100 * time.Millisecond)
			if strings.Contains(n.Output(), "could not be ordered") {
				t.Fatal(n.Output())
			}
			return n.Metric(t, "weir_tls_certificate_expiry_timestamp_seconds") > 0
		})
	}

	s.tls = &tls.Config{RootCAs: authority.Roots}
	s.client = s.newClient(&http.Transport{DisableKeepAlives: true})
	return s
}

func (s *service) dial(ctx context.Context, _ string) (net.Conn, error) {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(clientIP)}}
	return dialer.DialContext(ctx, "tcp", s.public)
}

func (s *service) newClient(transport *http.Transport) *http.Client {
	transport.TLSClientConfig = s.tls.Clone()
	transport.DialContext = func(ctx context.Context, _, address string) (net.Conn, error) { return s.dial(ctx, address) }
	return &http.Client{Transport: transport}
}

func (s *service) command(t *testing.T, n *node, args ...string) *exec.Cmd {
	command := exec.Command(e2e.WeirBinary(t), args...)
	command.Dir = s.dir
	command.Env = append(os.Environ(), n.env...)
	return command
}

func (s *service) serve(t *testing.T, n *node) {
	process := testenv.StartCommand(t, s.command(t, n, "serve", "--watch"))
	t.Cleanup(func() {
		output := process.Output()
		if t.Failed() || strings.Contains(output, "DATA RACE") || strings.Contains(output, "a handler panicked") {
			t.Errorf("the node at %s logged:\n%s", n.AdminAddr, output)
		}
	})
	n.Process = process
	n.AwaitPort(t, n.AdminAddr)
}

// run returns what a command of weir prints on the first node.
func (s *service) run(t *testing.T, args ...string) string {
	t.Helper()
	var complaints strings.Builder
	command := s.command(t, s.nodes[0], args...)
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		t.Fatalf("weir %s: %v\n%s", args, err, &complaints)
	}
	return strings.TrimSpace(string(output))
}

// issue returns a new key once both nodes know it.
func (s *service) issue(t *testing.T, account, plan string) string {
	t.Helper()
	key := s.run(t, "keys", "issue", account, "--plan", plan)
	s.awaitBoth(t, key, `"account":"`+account+`"`)
	return key
}

// awaitBoth returns once two questions in a row about a key's usage, one to each node, have text in their answers.
func (s *service) awaitBoth(t *testing.T, key, text string) {
	t.Helper()
	says := func() bool { return strings.Contains(s.get("/_weir/usage", key).Text, text) }
	testenv.Eventually(t, "both nodes say "+text, func() bool {
		first := says()
		return says() && first
	})
}

func (s *service) get(path, key string, headers ...string) e2e.Reply {
	return e2e.SendBy(s.client, http.MethodGet, s.api+path, "", append(headers, "X-API-Key", key)...)
}
