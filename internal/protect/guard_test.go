package protect

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/internal/stage"
)

// A site is a guard in front of a handler that takes a second, and notes the paths that it starts on.
type site struct {
	guard *Guard
	work  http.HandlerFunc

	mu      sync.Mutex
	started []string
	refunds int
	calls   sync.WaitGroup
}

func newSite(options Options) *site {
	return &site{guard: New("site", options), work: func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		time.Sleep(second)
	}}
}

func (s *site) Refund() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refunds++
}
func (s *site) BeforeHeader(int, *stage.Header) {}
func (s *site) End(bool)                        {}

// send returns once the request has gone as far as it can for now.
func (s *site) send(r *http.Request, handed stage.Handed) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	limits := stage.Func(func(r *stage.Request, out *stage.Outcome) {
		r.Handed = handed
		out.Watch(s)
	})
	handler := stage.Handler(stage.Sequence{limits, s.guard}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.started = append(s.started, r.URL.Path[1:])
		s.mu.Unlock()
		s.work(w, r)
	}))
	s.calls.Go(func() { handler.ServeHTTP(recorder, r) })
	synctest.Wait()
	return recorder
}

func (s *site) wantStarted(t *testing.T, want string) {
	t.Helper()
	s.calls.Wait()
	if got := strings.Join(s.started, " "); got != want {
		t.Errorf("started %q, want %q", got, want)
	}
}

func get(path string) *http.Request { return httptest.NewRequest(http.MethodGet, "/"+path, nil) }

func TestTheOrderOfService(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(Options{Max: 1, Wait: time.Minute})
		for _, path := range []string{"first", "flood1", "flood2", "flood3"} {
			s.send(get(path), stage.Handed{})
		}
		s.send(get("report"), stage.Handed{Priority: -1})
		s.send(get("key"), stage.Handed{Client: "192.0.2.1"}) // named as the flooder's address is
		s.send(get("paid"), stage.Handed{Priority: 5})
		s.send(get("inside"), stage.Handed{Pass: stage.RoomPass{Room: "launch", Key: "7"}, Priority: -1})
		s.wantStarted(t, "first inside paid flood1 key flood2 flood3 report")
	})
}

func TestAFullQueueRefusesTheFlooderAndRefundsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(Options{Max: 1, Queue: 2, Wait: time.Minute})
		s.send(get("first"), stage.Handed{})
		s.send(get("flood1"), stage.Handed{})
		pushedOut := s.send(get("flood2"), stage.Handed{})
		s.send(get("light"), stage.Handed{Client: "light"})
		s.wantStarted(t, "first flood1 light")
		if pushedOut.Code != http.StatusServiceUnavailable || pushedOut.Header().Get("Retry-After") == "" || s.refunds != 1 {
			t.Errorf("%d %v, with %d refunds", pushedOut.Code, pushedOut.Header(), s.refunds)
		}
		if got, want := s.guard.Status().Counts, (Counts{Passed: 1, Delayed: 2, Refused: 1}); got != want {
			t.Errorf("counts: %+v", got)
		}
	})
}

func TestARefusalIsInTheFormThatTheClientReads(t *testing.T) {
	for header, want := range map[string]string{
		"Accept: text/html":              "503 text/html; charset=utf-8 ",
		"Accept: */*":                    "503 application/problem+json ",
		"Content-Type: application/grpc": "200 application/grpc 14",
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newSite(Options{Max: 1, Wait: 100 * ms})
			s.send(get("first"), stage.Handed{})
			r := httptest.NewRequest(http.MethodPost, "/late", strings.NewReader("x"))
			name, value, _ := strings.Cut(header, ": ")
			r.Header.Set(name, value)
			reply := s.send(r, stage.Handed{})
			s.wantStarted(t, "first")
			got := fmt.Sprint(reply.Code, " ", reply.Header().Get("Content-Type"), " ", reply.Header().Get("Grpc-Status"))
			if got != want {
				t.Errorf("%s: %s", header, got)
			}
		})
	}
}

func TestWorkThatNobodyAwaitsIsNotStarted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(Options{Max: 1, Wait: time.Minute})
		s.send(get("a"), stage.Handed{})
		s.calls.Wait() // now it knows that /a takes a second
		s.send(get("first"), stage.Handed{})

		ctx, leave := context.WithCancel(t.Context())
		s.send(get("left").WithContext(ctx), stage.Handed{})
		leave()
		s.send(get("gone").WithContext(ctx), stage.Handed{})
		hurried, cancel := context.WithTimeout(t.Context(), 1500*ms)
		defer cancel()
		s.send(get("a").WithContext(hurried), stage.Handed{})
		call := get("a")
		call.Header.Set("Grpc-Timeout", "1500m")
		s.send(call, stage.Handed{})
		s.send(get("patient"), stage.Handed{})

		s.wantStarted(t, "a first patient")
		if status := s.guard.Status(); status.InFlight != 0 || status.Left != 1 || status.Refused != 2 || s.refunds != 4 {
			t.Errorf("%+v, with %d refunds", status, s.refunds)
		}
	})
}

type slowBody struct{ left int }

func (b *slowBody) Read(p []byte) (int, error) {
	if b.left == 0 {
		return 0, io.EOF
	}
	time.Sleep(second)
	b.left--
	return copy(p, "x"), nil
}

func TestSlowClientsAndStreamsAreNotSlowness(t *testing.T) {
	upload := func(length int64) func() *http.Request {
		return func() *http.Request {
			r := httptest.NewRequest(http.MethodPost, "/", &slowBody{left: 8})
			r.ContentLength = length
			return r
		}
	}
	for name, request := range map[string]func() *http.Request{
		"a slow form":   upload(8),
		"a slow upload": upload(-1),
		"a stream":      func() *http.Request { return get("?stream") },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newSite(Options{Max: 4})
				s.work = func(w http.ResponseWriter, r *http.Request) {
					if body, _ := io.ReadAll(r.Body); r.Method == http.MethodPost && string(body) != "xxxxxxxx" {
						t.Errorf("the body is %q", body)
					}
					time.Sleep(20 * ms)
					w.WriteHeader(http.StatusOK)
					if r.URL.RawQuery == "stream" {
						time.Sleep(time.Minute)
					}
				}
				for range 100 {
					s.send(request(), stage.Handed{})
					time.Sleep(50 * ms)
				}
				s.calls.Wait()
				status := s.guard.Status()
				if status.Passed != 100 || status.Limit != 4 || status.InFlight != 0 || status.Latency.Round(ms) != 20*ms {
					t.Errorf("%+v", status)
				}
			})
		})
	}
}

func TestLongPollsDoNotKeepTheirSlots(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(Options{Max: 1, Exempt: func(r *stage.Request) bool { return r.URL.Path == "/exempt" }})
		s.work = func(http.ResponseWriter, *http.Request) { time.Sleep(time.Minute) }
		s.send(get("exempt"), stage.Handed{})
		s.send(get("poll"), stage.Handed{})
		time.Sleep(longPoll + second)
		s.send(get("next"), stage.Handed{})
		s.wantStarted(t, "exempt poll next")
	})
}

func TestAPanicFreesItsSlot(t *testing.T) {
	guard := New("", Options{})
	defer func() {
		if recover() == nil || guard.Status().InFlight != 0 {
			t.Errorf("%+v", guard.Status())
		}
	}()
	broken := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic("broken") })
	stage.Handler(guard, broken).ServeHTTP(httptest.NewRecorder(), get(""))
}

func TestThoseWhoReturnWhenToldAreServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard := New("", Options{Max: 5})
		handler := stage.Handler(guard, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(100 * ms) }))
		for range 20 {
			handler.ServeHTTP(httptest.NewRecorder(), get(""))
		}
		tries := make([]int, 600)
		var crowd sync.WaitGroup
		for person := range tries {
			crowd.Go(func() {
				for isRefused := true; isRefused; tries[person]++ {
					reply := httptest.NewRecorder()
					handler.ServeHTTP(reply, get(""))
					isRefused = reply.Code != http.StatusOK
					wait, _ := time.ParseDuration(reply.Header().Get("Retry-After") + "s")
					time.Sleep(wait)
				}
			})
		}
		crowd.Wait()
		slices.Sort(tries)
		if tries[300] != 2 || tries[570] != 2 {
			t.Errorf("the median person tried %d times, and the 95th in 100 %d times", tries[300], tries[570])
		}
	})
}

func TestASetKeepsWhatWasLearnt(t *testing.T) {
	var set Set
	kept := set.Guard("kept", Options{})
	set.Guard("dropped", Options{})
	set.Prune()
	isSame := set.Guard("kept", Options{Max: 3}) == kept
	set.Prune()
	if statuses := set.Statuses(); !isSame || len(statuses) != 1 || statuses[0].Limit != 3 {
		t.Errorf("%v, %+v", isSame, statuses)
	}
}

func FuzzRequest(f *testing.F) {
	f.Add("/api/v1/users/17", "100m")
	f.Add("", "99999999H")
	f.Fuzz(func(t *testing.T, path, timeout string) {
		kindOf(http.MethodGet, path)
		r := &stage.Request{Context: t.Context()}
		r.Header.Add("Grpc-Timeout", timeout)
		if got, _ := timeoutOf(r); got < 0 || got > time.Hour {
			t.Errorf("%q is %v", timeout, got)
		}
	})
}

func TestKindsIgnoreIDs(t *testing.T) {
	orders := kindOf("GET", "/api/v1/orders/17")
	if kindOf("GET", "/api/v2/orders/93/lines") != orders || kindOf("GET", "/api/v1/search") == orders {
		t.Error("the kinds are not by route")
	}
}

func passOne(guard *Guard, r *stage.Request, out *stage.Outcome) {
	guard.Decide(r, out)
	out.BeforeHeader(http.StatusOK)
	out.End(true)
	out.Reset()
}

func TestAnUncontendedRequestAllocatesNothing(t *testing.T) {
	guard, r, out := New("", Options{}), stage.View(get("api/orders")), &stage.Outcome{}
	// The average is rounded down, which forgives the race detector for emptying pools now and then.
	if allocations := testing.AllocsPerRun(1000, func() { passOne(guard, r, out) }); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkUncontended(b *testing.B) {
	guard, r, out := New("", Options{}), stage.View(get("api/orders")), &stage.Outcome{}
	for b.Loop() {
		passOne(guard, r, out)
	}
}
