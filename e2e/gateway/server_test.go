package gateway_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/coder/websocket"

	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/testenv"
)

func drain(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }

func TestOversizedAndSlowRequestsAreCutOff(t *testing.T) {
	t.Parallel()
	w := e2e.StartGateway(t, drain, "server: {max_body: 1KiB, header_timeout: 2s, body_timeout: 2s}\n"+
		"limits: [{match: /refused, rate: 0}]")
	const post = "POST / HTTP/1.1\r\nHost: a\r\n"
	cases := map[string]int{
		post + "Content-Length: 1024\r\n\r\n" + strings.Repeat("x", 1024):               200,
		post + "Content-Length: 1025\r\n\r\n":                                           413,
		post + "Transfer-Encoding: chunked\r\n\r\n800\r\n" + strings.Repeat("x", 0x800): 413,
		post + "A: " + strings.Repeat("x", 40<<10) + "\r\n\r\n":                         431,
		post + "Content-Length: 10\r\n\r\nx":                                            408,
		post:                                                                            0,
		"POST /refused HTTP/1.1\r\nHost: a\r\nContent-Length: 10\r\n\r\n":               429,
	}
	conns := map[string]rawConn{}
	for request := range cases {
		conns[request] = dialRaw(t, w.Addr, request)
	}
	for request, want := range cases {
		e2e.Equal(t, fmt.Sprintf("%.70q", request), conns[request].status(), want)
	}
	if _, err := conns[post].Read(make([]byte, 1)); os.IsTimeout(err) {
		t.Error("the connection with half a header is still open")
	}
	e2e.Equal(t, "errors blamed on the upstream", w.Metric(t, `weir_upstream_replies_total{status="error"}`), 0)
	awaitCutoffs(t, w, "body_too_large", 2)
	awaitCutoffs(t, w, "body_too_slow", 1)
	awaitCutoffs(t, w, "bad_header", 2)
	e2e.Equal(t, "the log names the setting", strings.Contains(w.Output(), "body_too_slow see=server.body_timeout"), true)
}

func awaitCutoffs(t *testing.T, w *e2e.Weir, reason string, count float64) {
	t.Helper()
	testenv.Eventually(t, fmt.Sprint(count, " requests are counted as ", reason), func() bool {
		return w.Metric(t, `weir_requests_cut_off_total{reason="`+reason+`"}`) == count
	})
}

func TestClientThatStopsReadingIsDropped(t *testing.T) {
	t.Parallel()
	stopped := make(chan bool)
	w := e2e.StartGateway(t, func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 64<<10))
		}
		stopped <- true
	}, "server: {write_timeout: 1s}")
	dialRaw(t, w.Addr, "GET / HTTP/1.1\r\nHost: a\r\n\r\n")
	e2e.Await(t, "the HTTP/1.1 download ends", stopped)

	var h2c http.Protocols
	h2c.SetUnencryptedHTTP2(true)
	response, err := (&http.Client{Transport: &http.Transport{Protocols: &h2c}}).Get(w.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	e2e.Await(t, "the HTTP/2 download ends", stopped)
	awaitCutoffs(t, w, "reply_not_read", 2)
}

func TestShutdownLetsRequestsFinish(t *testing.T) {
	t.Parallel()
	started, finish, done := make(chan bool), make(chan bool), make(chan e2e.Reply)
	w := e2e.StartGateway(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/ws" {
			testenv.EchoSocket(w, r)
			return
		}
		started <- true
		<-finish
		e2e.AnswerOK(w, r)
	}, "")
	conn, _, err := websocket.Dial(t.Context(), w.URL+"/ws", nil)
	if err != nil {
		t.Fatal(err)
	}
	go func() { done <- e2e.Get(w.URL) }()
	e2e.Await(t, "the request is under way", started)
	e2e.Equal(t, "ready", e2e.Get(w.AdminURL+"/readyz").StatusCode, 200)
	w.Signal(syscall.SIGTERM)
	testenv.Eventually(t, "it is not ready", func() bool { return e2e.Get(w.AdminURL+"/readyz").StatusCode == 503 })
	e2e.Equal(t, "alive", e2e.Get(w.AdminURL+"/healthz").StatusCode, 200)
	close(finish)
	e2e.Equal(t, "the reply", e2e.Await(t, "the reply comes", done).Text, "ok")
	e2e.Equal(t, "exit status", w.Wait(), 0)
	if _, _, err := conn.Read(t.Context()); err == nil {
		t.Error("the WebSocket is still open")
	}
}

func TestAdminAPINeedsItsTokenAndIsNotPublic(t *testing.T) {
	t.Parallel()
	w := e2e.StartGateway(t, e2e.AnswerOK, "")
	e2e.Equal(t, "no token", e2e.Get(w.AdminURL+"/api/x").StatusCode, 401)
	e2e.Equal(t, "a wrong token", e2e.Get(w.AdminURL+"/api/x", "Authorization", "Bearer wrong").StatusCode, 401)
	e2e.Equal(t, "the token", e2e.Get(w.AdminURL+"/api/x", "Authorization", "Bearer "+e2e.AdminToken).StatusCode, 404)
	e2e.Equal(t, "a profile without it", e2e.Get(w.AdminURL+"/debug/pprof/profile?seconds=1").StatusCode, 401)
	e2e.Get(w.AdminURL+"/debug/pprof/heap").Want(t, http.StatusUnauthorized)
	e2e.Get(w.AdminURL+"/debug/pprof/heap?debug=1", "Authorization", "Bearer "+e2e.AdminToken).
		Want(t, http.StatusOK, "heap profile")
	e2e.Equal(t, "/metrics in public", e2e.Get(w.URL+"/metrics").Text, "ok")
}

func TestDelayedRequestWhoseClientLeavesNeverArrives(t *testing.T) {
	t.Parallel()
	var arrived atomic.Int64
	w := e2e.StartGateway(t, func(http.ResponseWriter, *http.Request) { arrived.Add(1) },
		"limits: [{name: a, rate: 1/h, algorithm: leaky-bucket, queue: 1}]")
	e2e.Get(w.URL)
	for i, request := range []string{
		"GET / HTTP/1.1\r\nHost: a\r\n\r\n",
		"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 4\r\n\r\nbody",
	} {
		conn := dialRaw(t, w.Addr, request)
		testenv.Eventually(t, "it has the one place", func() bool {
			return w.Metric(t, `weir_limit_decisions_total{rule="a",verdict="delayed"}`) == float64(i+1)
		})
		e2e.Equal(t, "the next in line", e2e.Get(w.URL).StatusCode, 429)
		_ = conn.Conn.(interface{ CloseWrite() error }).CloseWrite()
		e2e.Equal(t, "the leaver", conn.status(), 408)
	}
	e2e.Equal(t, "requests at the upstream", arrived.Load(), 1)
}
