package listener

import (
	"crypto/tls"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir"
)

// orderOfTurns has clients arrive 1 ms apart, and then wait for pause. Capitals are returning clients.
// It returns them in the order of their turns. One that got none is followed by "!".
func orderOfTurns(t *testing.T, capacity int, clients string, pause time.Duration) (order string) {
	synctest.Test(t, func(*testing.T) {
		q := newHandshakeQueue(capacity, 10*time.Second, slog.New(slog.DiscardHandler))
		var mu sync.Mutex
		for name := range strings.SplitSeq(clients, "") {
			go func() {
				if q.await(name == strings.ToUpper(name)) == nil {
					name += "!"
				}
				mu.Lock()
				defer mu.Unlock()
				order += name
			}()
			time.Sleep(time.Millisecond)
		}
		time.Sleep(pause)
		q.close()
		for waiter := q.next(); waiter != nil; waiter = q.next() {
			waiter.answer <- make(turn)
			synctest.Wait()
		}
	})
	return order
}

func TestOrderOfHandshakes(t *testing.T) {
	for _, c := range []struct {
		why      string
		capacity int
		clients  string
		pause    time.Duration
		want     string
	}{
		{"in turn", 9, "abc", 0, "abc"},
		{"a backlog serves the newest", 9, "abc", 2 * time.Second, "cba"},
		{"returning clients go first, but not always", 9, "abCDEFG", 0, "CDEaFGb"},
		{"a full queue drops the oldest of the larger kind", 3, "Abcd", 0, "b!Acd"},
		{"nobody waits for ever", 9, "ab", time.Minute, "a!b!"},
	} {
		if got := orderOfTurns(t, c.capacity, c.clients, c.pause); got != c.want {
			t.Errorf("%s: got %s, want %s", c.why, got, c.want)
		}
	}
}

func TestOpenConnectionsGoOnWhileHandshakesWait(t *testing.T) {
	certificates, trust := newCertificate(t)
	s := startServer(t, Options{Certificates: certificates, Bounds: Bounds{MaxConnections: 4, HeaderTimeout: time.Hour}})
	s.trust = trust
	inside := s.dial(t, get("/"))
	inside.expect("http / ")
	var held []turn
	for range s.handshakes.givers {
		held = append(held, s.handshakes.await(false))
	}
	results := make(chan error)
	for i := range 3 {
		conn := tls.Client(weir.Must(net.Dial("tcp", s.Addr().String())), s.trust)
		defer conn.Close()
		go func() { results <- conn.Handshake() }()
		s.awaitMetric(t, "weir_tls_handshakes_waiting", "", float64(min(i+1, 2)))
	}
	if <-results == nil {
		t.Fatal("a handshake was done without a turn")
	}
	s.awaitMetric(t, "weir_tls_handshakes_dropped_total", "", 1)
	inside.send(get("/again"))
	inside.expect("http /again ")
	for _, given := range held {
		given <- struct{}{}
	}
	for range 2 {
		if err := <-results; err != nil {
			t.Error(err)
		}
	}
}

// A silentConn sends the hello, and never reads the answer.
type silentConn struct{ net.Conn }

func (silentConn) Read([]byte) (int, error) { return 0, net.ErrClosed }

func TestClientThatStallsInItsHandshakeHoldsNoTurn(t *testing.T) {
	certificates, trust := newCertificate(t)
	s := startServer(t, Options{Certificates: certificates})
	s.trust = trust
	for range s.handshakes.givers + 1 {
		conn := weir.Must(net.Dial("tcp", s.Addr().String()))
		defer conn.Close()
		_ = tls.Client(silentConn{conn}, trust).Handshake()
	}
	s.dial(t, get("/")).expect("http / ")
}
