package listener

import (
	"net/http"
	"testing"

	"github.com/weir/weir/internal/testenv"
)

func TestConnectionAcceptedBeforeTheEndGetsItsFirstRequestAnswered(t *testing.T) {
	withAndWithoutTLS(t, func(t *testing.T, start func(Bounds, hooks) *testServer) {
		s := start(Bounds{}, nil)
		forFront, forHTTP := s.dial(t, ""), s.dial(t, "")
		s.awaitMetric(t, "weir_connections", "", 2)
		s.Quiesce(t.Context())
		forFront.send(get("/"))
		forHTTP.send(post("/", ""))
		forFront.expect("front /")
		forHTTP.expect("http / ")
		forHTTP.expectClosed()
	})
}

func TestAwaitRequestsWaitsOnlyForThoseUnderWay(t *testing.T) {
	arrived := make(chan bool, 2)
	s := startServer(t, Options{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			arrived <- true
		}
		quietStreams(w, r)
	})})
	const stalled = "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\nx"
	s.dial(t, get("/tunnel")).expectLine()
	early := s.dial(t, stalled)
	<-arrived
	done := make(chan bool)
	go func() {
		s.AwaitRequests(t.Context())
		close(done)
	}()
	testenv.Eventually(t, "it is waiting", func() bool {
		for _, c := range s.connections.all() {
			if c.awaited.Load() {
				return true
			}
		}
		return false
	})
	s.dial(t, get("/")).expect("http / ")
	s.dial(t, stalled)
	<-arrived
	select {
	case <-done:
		t.Fatal("it did not wait")
	default:
	}
	early.send("y")
	early.expect("http / xy")
	<-done
}
