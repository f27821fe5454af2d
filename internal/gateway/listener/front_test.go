package listener

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/testenv"
)

const cutOff = "weir_requests_cut_off_total"

func TestHandOverKeepsTheBytesTheAddressAndTLS(t *testing.T) {
	withAndWithoutTLS(t, func(t *testing.T, start func(Bounds, hooks) *testServer) {
		seen := make(chan string, 1)
		s := start(Bounds{}, hooks{"/1": func(c *Conn) { seen <- fmt.Sprint("HTTP/1.1 ", c.TLS(), " ", c.RemoteAddr()) }})
		c := s.dial(t, get("/1")+get("/2")+post("/3", "body")+get("/4"))
		c.expect("front /1")
		c.expect("front /2")
		seenByHTTP := c.expect("http /3 body").Get("Seen")
		c.expect("http /4 ")
		seenByFront := <-seen
		want := fmt.Sprint("HTTP/1.1 ", s.trust != nil, " ", c.LocalAddr())
		if seenByFront != want || seenByHTTP != want {
			t.Errorf("the front saw %q and net/http %q, want %q", seenByFront, seenByHTTP, want)
		}
	})
}

func TestEveryRequestIsAnsweredInOrderHoweverItsBytesAreCut(t *testing.T) {
	withAndWithoutTLS(t, func(t *testing.T, start func(Bounds, hooks) *testServer) {
		s := start(Bounds{}, nil)
		random := rand.New(rand.NewPCG(1, 8))
		for range 40 {
			var paths []string
			var text string
			for i := range 1 + random.IntN(30) {
				paths = append(paths, fmt.Sprint("/", i, strings.Repeat("x", random.IntN(1<<random.IntN(15)))))
				text += get(paths[i])
			}
			var pieces []string
			for longest := 16 << random.IntN(12); text != ""; {
				n := min(1+random.IntN(longest), len(text))
				pieces, text = append(pieces, text[:n]), text[n:]
			}
			c := s.dial(t, "")
			go func() {
				for _, piece := range pieces {
					c.send(piece)
					runtime.Gosched()
				}
			}()
			for _, path := range paths {
				if got := strings.Fields(c.next().body); len(got) != 2 || got[1] != path {
					t.Fatalf("asked for %.20q, and got %.20q", path, got)
				}
			}
		}
	})
}

func TestRequestSentDuringAnotherIsSeenWithoutATimer(t *testing.T) {
	withAndWithoutTLS(t, func(t *testing.T, start func(Bounds, hooks) *testServer) {
		step := make(chan bool)
		s := start(Bounds{}, hooks{"/held": func(c *Conn) {
			step <- true
			<-step
			c.setReadDeadline(never)
		}})
		c := s.dial(t, get("/held"))
		<-step
		c.send(get("/next"))
		s.dial(t, get("/other")).expect("front /other") // so the poller has run
		step <- true
		c.expect("front /held")
		c.expect("front /next")
	})
}

func TestFrontSeesNothingLargerThanTheBounds(t *testing.T) {
	withAndWithoutTLS(t, func(t *testing.T, start func(Bounds, hooks) *testServer) {
		path := "/" + strings.Repeat("x", 1024)
		for _, bounds := range []Bounds{{MaxHeader: 1024}, {MaxBody: 1024}} {
			start(bounds, nil).dial(t, get(path)).expect("http " + path + " ")
		}
	})
}

func TestParkedConnectionWakes(t *testing.T) {
	withAndWithoutTLS(t, func(t *testing.T, start func(Bounds, hooks) *testServer) {
		conns := make(chan *Conn, 1)
		c := start(Bounds{}, hooks{"/1": func(c *Conn) { conns <- c }}).dial(t, get("/1"))
		c.expect("front /1")
		served := <-conns
		testenv.Eventually(t, "it is parked", func() bool {
			stacks := make([]byte, 1<<20)
			return strings.Contains(string(stacks[:runtime.Stack(stacks, true)]), fmt.Sprintf(".park(%p", served))
		})
		c.send(get("/2"))
		c.expect("front /2")
	})
}

func TestTimeOutsApplyBeforeTheHandOver(t *testing.T) {
	withAndWithoutTLS(t, func(t *testing.T, start func(Bounds, hooks) *testServer) {
		const timeout = 1500 * time.Millisecond
		begun := time.Now()
		headers := start(Bounds{HeaderTimeout: timeout}, nil)
		silent := headers.dial(t, "")
		half := headers.dial(t, "GET / HTTP/1.1\r\n")
		later := headers.dial(t, get("/")+"GET / HTTP/1.1\r\n")
		kept := headers.dial(t, get("/"))
		handed := headers.dial(t, post("/", "body"))
		idle := start(Bounds{IdleTimeout: timeout}, nil).dial(t, get("/"))
		for _, c := range []*client{idle, silent, half, later} {
			c.expectClosed()
			if waited := time.Since(begun); waited < timeout {
				t.Errorf("closed after only %v", waited)
			}
		}
		headers.awaitMetric(t, cutOff, "bad_header", 2)
		kept.send(get("/again"))
		kept.expect("front /")
		kept.expect("front /again")
		handed.send(get("/again"))
		handed.expect("http / body")
		handed.expect("http /again ")
	})
}

func TestClientThatStopsReadingTheFrontIsCutOffOrEvicted(t *testing.T) {
	withAndWithoutTLS(t, func(t *testing.T, start func(Bounds, hooks) *testServer) {
		endless := hooks{"/endless": func(c *Conn) {
			for err := error(nil); err == nil; {
				_, err = c.Write(make([]byte, 64<<10))
			}
		}}
		s := start(Bounds{WriteTimeout: time.Second}, endless)
		s.dial(t, get("/endless"))
		s.awaitMetric(t, cutOff, "reply_not_read", 1)
		s.awaitMetric(t, "weir_connections", "", 0)

		s = start(Bounds{MaxConnections: 1}, endless)
		stalled := s.dial(t, get("/endless"))
		_, _ = stalled.replies.ReadByte()
		testenv.Eventually(t, "a newcomer is served", func() bool { return s.dial(t, get("/")).next().body == "front /" })
		stalled.expectClosed()
	})
}

func TestOnlyIdleConnectionsMakeWay(t *testing.T) {
	withAndWithoutTLS(t, func(t *testing.T, start func(Bounds, hooks) *testServer) {
		step := make(chan bool)
		s := start(Bounds{MaxConnections: 2}, hooks{"/held": func(*Conn) {
			step <- true
			<-step
		}})
		busy := s.dial(t, get("/held"))
		<-step
		idle := s.dial(t, get("/"))
		idle.expect("front /")
		testenv.Eventually(t, "a newcomer is served", func() bool { return s.dial(t, get("/")).next().body == "front /" })
		idle.expectClosed()
		step <- true
		busy.expect("front /held")
	})
}

func TestContextEndsWhenTheClientLeaves(t *testing.T) {
	withAndWithoutTLS(t, func(t *testing.T, start func(Bounds, hooks) *testServer) {
		contexts := make(chan context.Context)
		s := start(Bounds{}, hooks{"/held": func(c *Conn) {
			left := c.Context().Done()
			contexts <- c.Context()
			<-left
		}})
		s.dial(t, get("/held")).send(get("/pipelined"))
		stays := <-contexts
		leaver := s.dial(t, get("/held"))
		leaves := <-contexts
		_ = leaver.Close()
		testenv.Eventually(t, "the leaver's context ends", func() bool { return leaves.Err() != nil })
		if stays.Err() != nil {
			t.Error("the context of a client that stayed has ended")
		}
		testenv.Eventually(t, "the leaver's watch is dropped", func() bool {
			s.hangUps.mu.Lock()
			defer s.hangUps.mu.Unlock()
			return len(s.hangUps.cancels) == 1
		})
	})
}

func TestShutdownWaitsForTheFrontAndClosesIdleConnections(t *testing.T) {
	withAndWithoutTLS(t, func(t *testing.T, start func(Bounds, hooks) *testServer) {
		step := make(chan bool)
		s := start(Bounds{}, hooks{"/held": func(c *Conn) {
			step <- true
			<-step
			step <- c.Closing() && c.Context().Err() == nil
		}})
		idle := s.dial(t, get("/"))
		idle.expect("front /")
		busy := s.dial(t, get("/held"))
		<-step
		ended := make(chan bool)
		go func() {
			s.Shutdown(t.Context())
			close(ended)
		}()
		idle.expectClosed()
		step <- true
		if !<-step {
			t.Error("the request was not told of the shutdown, or was cancelled")
		}
		busy.expect("front /held")
		busy.expectClosed()
		<-ended
	})
}

func TestPanicInTheFrontCostsOneConnection(t *testing.T) {
	withAndWithoutTLS(t, func(t *testing.T, start func(Bounds, hooks) *testServer) {
		s := start(Bounds{}, hooks{"/panic": func(*Conn) { panic("a fault") }})
		s.dial(t, get("/panic")).expectClosed()
		s.awaitMetric(t, "weir_connections", "", 0)
		s.dial(t, get("/")).expect("front /")
	})
}

func TestUntrustedProxyIsNoticedOnBothPaths(t *testing.T) {
	withAndWithoutTLS(t, func(t *testing.T, start func(Bounds, hooks) *testServer) {
		for _, method := range []string{http.MethodGet, http.MethodDelete} {
			s := start(Bounds{}, nil)
			request := method + " / HTTP/1.1\r\nHost: a\r\nX-Forwarded-For: 203.0.113.9\r\n\r\n"
			s.dial(t, strings.Repeat(request, proxySampleSize))
			s.awaitMetric(t, "weir_untrusted_proxy", "127.0.0.1", 1)
		}
	})
}

func TestHTTP2GoesPastTheFront(t *testing.T) {
	withAndWithoutTLS(t, func(t *testing.T, start func(Bounds, hooks) *testServer) {
		s := start(Bounds{}, nil)
		transport := &http.Transport{TLSClientConfig: s.trust, Protocols: new(http.Protocols)}
		defer transport.CloseIdleConnections()
		transport.Protocols.SetHTTP2(true)
		transport.Protocols.SetUnencryptedHTTP2(true)
		scheme := "http://"
		if s.trust != nil {
			scheme = "https://"
		}
		reply, err := (&http.Client{Transport: transport}).Get(scheme + s.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer reply.Body.Close()
		seen := reply.Header.Get("Seen")
		if !strings.HasPrefix(seen, fmt.Sprint("HTTP/2.0 ", s.trust != nil, " 127.0.0.1:")) {
			t.Errorf("net/http saw %q", seen)
		}
	})
}

func TestPlainRequestToTheTLSPortIsTold(t *testing.T) {
	certificate, _ := newCertificate(t)
	s := startServer(t, Options{Certificates: certificate, Front: hooks{}.front})
	if told := s.dial(t, get("/")).expectClosed(); !strings.Contains(told, "HTTP request to an HTTPS server") {
		t.Errorf("got %q", told)
	}
}

func TestDefaultCapsFollowMemory(t *testing.T) {
	const gibibyteContainer = 3 << 30 / 4
	for _, c := range []struct {
		configured           int
		memory               int64
		connections, streams int
	}{
		{0, gibibyteContainer, 100_663, 25_165},
		{0, math.MaxInt64, 10_000, 10_000},
		{500, gibibyteContainer, 500, 500},
	} {
		if connections, streams := caps(c.configured, c.memory); connections != c.connections || streams != c.streams {
			t.Errorf("%+v: got %d and %d", c, connections, streams)
		}
	}
}
