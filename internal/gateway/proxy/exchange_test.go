package proxy

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/stage"
)

func proxyTo(t *testing.T, base string, handler http.HandlerFunc) *Proxy {
	origin := httptest.NewServer(handler)
	t.Cleanup(origin.Close)
	proxy := New(Options{
		Upstreams: []url.URL{*weir.Must(url.Parse(origin.URL + base))},
		Log:       slog.New(slog.DiscardHandler),
		Bulkheads: &Bulkheads{},
		Metrics:   NewMetrics(prometheus.NewRegistry()),
	})
	t.Cleanup(proxy.Close)
	return proxy
}

// Loopback takes any request in one send. A real network does not.
func TestRequestLargerThanTheSendBufferArrivesWhole(t *testing.T) {
	proxy := proxyTo(t, "", func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(weir.Must(io.ReadAll(r.Body)))
	})
	proxy.upstreams.servers[0].dial = func(_ context.Context, network, address string) (net.Conn, error) {
		conn := weir.Must(net.Dial(network, address))
		return conn, conn.(*net.TCPConn).SetWriteBuffer(4 << 10)
	}
	for _, text := range []string{"first ", "again "} {
		body := strings.Repeat(text, wholeBody/len(text))
		reply := httptest.NewRecorder()
		proxy.Serve(reply, stage.View(httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))))
		if reply.Body.String() != body {
			t.Fatalf("status %d, and %d of %d bytes", reply.Code, reply.Body.Len(), len(body))
		}
	}
}
