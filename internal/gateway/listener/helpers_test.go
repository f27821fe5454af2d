package listener

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/certs"
	"github.com/weir/weir/internal/testenv"
)

// A testServer has a front that takes GET requests and replies "front PATH", after calling any hook
// for that path. net/http replies "http PATH BODY".
type testServer struct {
	*Server
	registry *prometheus.Registry
	trust    *tls.Config // nil without TLS
}

type hooks map[string]func(*Conn)

func (h hooks) front(c *Conn, received []byte) (int, Next) {
	head, _, whole := bytes.Cut(received, []byte("\r\n\r\n"))
	if !whole {
		return 0, NeedMore
	}
	words := strings.Fields(string(head))
	if words[0] != http.MethodGet {
		return 0, HandOver
	}
	if hook := h[words[1]]; hook != nil {
		hook(c)
	}
	body := "front " + words[1]
	_, _ = fmt.Fprintf(c, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	return len(head) + 4, KeepAlive
}

func answerByHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	w.Header().Set("Seen", fmt.Sprint(r.Proto, " ", r.TLS != nil, " ", r.RemoteAddr))
	_, _ = fmt.Fprintf(w, "http %s %s", r.URL.Path, body)
}

func startServer(t *testing.T, options Options) *testServer {
	s := &testServer{registry: prometheus.NewRegistry()}
	options.Address = "127.0.0.1:0"
	if options.Handler == nil {
		options.Handler = http.HandlerFunc(answerByHTTP)
	}
	options.Log = slog.New(slog.DiscardHandler)
	options.Metrics = s.registry
	options.MaxHeader = cmp.Or(options.MaxHeader, 32<<10)
	s.Server = weir.Must(Listen(options))
	go func() { _ = s.Serve() }()
	t.Cleanup(func() { s.Shutdown(t.Context()) }) // which has ended by then
	return s
}

func newCertificate(t *testing.T) (certs.Set, *tls.Config) {
	config := testenv.WriteCertificate(t, t.TempDir(), "site").Config
	return certs.NewSet(&config.Certificates[0]), &tls.Config{RootCAs: config.RootCAs, ServerName: "127.0.0.1"}
}

// withAndWithoutTLS gives the test a way to start servers that have a front.
func withAndWithoutTLS(t *testing.T, test func(t *testing.T, start func(Bounds, hooks) *testServer)) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has the front")
	}
	t.Parallel()
	for _, scheme := range []string{"http", "https"} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			test(t, func(bounds Bounds, h hooks) *testServer {
				options := Options{Bounds: bounds, Front: h.front}
				var trust *tls.Config
				if scheme == "https" {
					options.Certificates, trust = newCertificate(t)
				}
				s := startServer(t, options)
				s.trust = trust
				return s
			})
		})
	}
}

// metric returns the value of the series that has this label's value, or no label.
func (s *testServer) metric(name, label string) float64 {
	for _, family := range weir.Must(s.registry.Gather()) {
		for _, series := range family.GetMetric() {
			labels := series.GetLabel()
			if family.GetName() == name && (len(labels) == 0 || labels[0].GetValue() == label) {
				return series.GetCounter().GetValue() + series.GetGauge().GetValue()
			}
		}
	}
	return 0
}

func (s *testServer) awaitMetric(t *testing.T, name, label string, want float64) {
	t.Helper()
	testenv.Eventually(t, fmt.Sprint(name, " ", label, " is ", want), func() bool { return s.metric(name, label) == want })
}

type client struct {
	net.Conn
	t       *testing.T
	replies *bufio.Reader
}

func (s *testServer) dial(t *testing.T, text string) *client {
	conn := weir.Must(net.Dial("tcp", s.Addr().String()))
	if s.trust != nil {
		conn = tls.Client(conn, s.trust)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	c := &client{Conn: conn, t: t, replies: bufio.NewReader(conn)}
	c.send(text)
	return c
}

func (c *client) send(text string) { _, _ = io.WriteString(c, text) }

type answer struct {
	header http.Header
	body   string // or the error
}

func (c *client) next() answer {
	reply, err := http.ReadResponse(c.replies, nil)
	if err != nil {
		return answer{body: err.Error()}
	}
	body, _ := io.ReadAll(reply.Body)
	return answer{reply.Header, string(body)}
}

func (c *client) expect(body string) http.Header {
	c.t.Helper()
	got := c.next()
	if got.body != body {
		c.t.Fatalf("got %q, want %q", got.body, body)
	}
	return got.header
}

// expectClosed returns what came first.
func (c *client) expectClosed() string {
	c.t.Helper()
	rest, err := io.ReadAll(c.replies)
	if os.IsTimeout(err) {
		c.t.Fatal("the connection is still open")
	}
	return string(rest)
}

func get(path string) string { return "GET " + path + " HTTP/1.1\r\nHost: a\r\n\r\n" }

func post(path, body string) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n%s", path, len(body), body)
}
