package listener

import (
	"io"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/weir/weir/internal/testenv"
)

// quietStreams echoes in a tunnel at /tunnel, and begins a reply that never ends at /events.
func quietStreams(w http.ResponseWriter, r *http.Request) {
	control := http.NewResponseController(w)
	switch r.URL.Path {
	case "/tunnel":
		conn, _, _ := control.Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, "open\n")
		_, _ = io.Copy(conn, conn)
	case "/events":
		_ = control.Flush()
		<-r.Context().Done()
	default:
		answerByHTTP(w, r)
	}
}

func (c *client) expectLine() {
	c.t.Helper()
	if _, err := c.replies.ReadString('\n'); err != nil {
		c.t.Fatal(err)
	}
}

func TestQuietStreamsNeverLockOutNewcomers(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"/tunnel", "/events"} {
		s := startServer(t, Options{Bounds: Bounds{MaxConnections: 4}, Handler: http.HandlerFunc(quietStreams)})
		var streams []*client
		for i := range 4 {
			streams = append(streams, s.dial(t, get(path)))
			streams[i].expectLine()
		}
		// An event stream whose write has yet to return would make way before the others count as quiet.
		isWriting := func(c *connection) bool { return c.writes.Load() > 0 }
		testenv.Eventually(t, "all are quiet", func() bool { return !slices.ContainsFunc(s.connections.all(), isWriting) })
		testenv.Eventually(t, "a newcomer is served beside "+path, func() bool {
			return s.dial(t, get("/")).next().body == "http / "
		})
		streams[0].expectClosed()
	}
}

func TestAFewTunnelsOutlastAFloodOfConnections(t *testing.T) {
	s := startServer(t, Options{Bounds: Bounds{MaxConnections: 4}, Handler: http.HandlerFunc(quietStreams)})
	tunnel := s.dial(t, get("/tunnel"))
	tunnel.expectLine()
	for range 12 {
		s.dial(t, "")
	}
	s.awaitMetric(t, "weir_connections_evicted_total", "", 9)
	tunnel.send("still here\n")
	tunnel.expectLine()
}

func TestOnlyASlowWriteMakesWayBeforeAnIdleConnection(t *testing.T) {
	for _, phase := range []int32{phaseTunnel, phaseHTTP, phaseFront} {
		for writingFor, makesWay := range map[time.Duration]bool{0: false, 2 * slowWrite: true} {
			writer, idle := &connection{}, &connection{}
			writer.phase.Store(phase)
			writer.beginRequest()
			writer.beginWrite(sinceStart() - int64(writingFor))
			idle.endRequest()
			l := &connections{open: map[*connection]struct{}{writer: {}, idle: {}}}
			if chosen, _ := l.longestWaiting(evictionSample, 0); (chosen == writer) != makesWay {
				t.Errorf("phase %d, writing for %v: making way is not %v", phase, writingFor, makesWay)
			}
			delete(l.open, idle)
			if chosen, _ := l.longestWaiting(evictionSample, 0); chosen != writer {
				t.Errorf("phase %d, writing for %v: it locks newcomers out", phase, writingFor)
			}
		}
	}
}
