package gateway_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testenv"
)

// These tests drive the built binary.

var answerOK = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") })

func startOrigin(t *testing.T, handler http.Handler) string {
	origin := httptest.NewServer(handler)
	t.Cleanup(origin.Close)
	return origin.URL
}

func startGateway(t *testing.T, handler http.HandlerFunc, config string) *testenv.Weir {
	t.Helper()
	return testenv.StartWeir(t, fmt.Sprintf("upstream: %s\n%s", startOrigin(t, handler), config))
}

type reply struct {
	*http.Response
	body string
}

// clientAt sends from one of the loopback addresses.
func clientAt(t *testing.T, addr string) *http.Client {
	transport := &http.Transport{DialContext: (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(addr)}}).DialContext, MaxIdleConnsPerHost: 64}
	t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport, Timeout: time.Minute}
}

// send reports a failure as the status 0. headers are names and values in turn.
func send(client *http.Client, method, url, body string, headers ...string) reply {
	r := weir.Must(http.NewRequest(method, url, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		r.Header.Add(headers[i], headers[i+1])
	}
	response, err := client.Do(r)
	if err != nil {
		return reply{&http.Response{}, err.Error()}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return reply{&http.Response{}, err.Error()}
	}
	return reply{response, string(text)}
}

func get(url string, headers ...string) reply {
	return send(http.DefaultClient, http.MethodGet, url, "", headers...)
}

func statuses(count int, next func() reply) string {
	codes := make([]int, count)
	for i := range codes {
		codes[i] = next().StatusCode
	}
	return strings.Trim(fmt.Sprint(codes), "[]")
}

func equal[V comparable](t *testing.T, what string, got, want V) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// rawConn is a connection on which a test writes the bytes itself.
type rawConn struct {
	net.Conn
	replies *bufio.Reader
}

func dialRaw(t *testing.T, addr, text string) rawConn {
	conn := weir.Must(net.Dial("tcp", addr))
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	_, _ = io.WriteString(conn, text)
	return rawConn{conn, bufio.NewReader(conn)}
}

func (c rawConn) status() int {
	response, err := http.ReadResponse(c.replies, nil)
	if err != nil {
		return 0
	}
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode
}

func await[V any](t *testing.T, what string, channel <-chan V) V {
	t.Helper()
	select {
	case value := <-channel:
		return value
	case <-time.After(time.Minute):
		t.Fatalf("timed out waiting until %s", what)
		panic("unreachable")
	}
}
