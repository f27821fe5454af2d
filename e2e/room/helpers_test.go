package room_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/room"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/testenv"
)

const (
	cookieName = "weir_room_launch"
	signUp     = `<!doctype html><meta charset=utf-8>
		<form method=post action=/send><input name=text><button>Send</button></form>`
)

// A site is the real binary, with a room called launch, in front of an upstream.
type site struct {
	*e2e.Weir
	t      *testing.T
	config string
	hits   *atomic.Int64
}

// startSite takes the room's fields, and any other lines of the file.
func startSite(t *testing.T, fields string, others ...string) *site {
	t.Helper()
	s := newSite(t, fields, others...)
	s.Restart(t)
	return s
}

func newSite(t *testing.T, fields string, others ...string) *site {
	s := &site{t: t, hits: new(atomic.Int64)}
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.hits.Add(1)
		w.Header().Set("Cache-Control", "public, max-age=60")
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.Header().Set("Access-Control-Allow-Headers", room.TicketHeader)
		switch r.URL.Path {
		case "/end", "/release", "/keep":
			w.Header().Set(room.SessionHeader, r.URL.Path[1:])
		case "/last-one":
			w.Header().Set(room.RoomHeader, "sold-out")
		case "/turn":
			fmt.Fprint(w, "upstream got ", r.Header.Values(stage.TurnHeader))
			return
		case "/early-hints":
			w.WriteHeader(http.StatusEarlyHints)
			w.Header().Set("Set-Cookie", "theirs=1")
		case "/fail":
			w.WriteHeader(http.StatusBadGateway)
		case "/sign-in":
			w.Header()["Set-Cookie"] = []string{"session=1; SameSite=Lax", "open=1; SameSite=None; Secure"}
		case "/echo":
			echo(w, r)
			return
		case "/form":
			fmt.Fprint(w, signUp)
			return
		}
		if status, err := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/status/")); err == nil {
			w.WriteHeader(status)
		}
		fmt.Fprintf(w, "upstream got %s %s", r.URL.RequestURI(), r.PostFormValue("text"))
	}))
	t.Cleanup(upstream.Close)
	s.config = fmt.Sprintf("upstream: %s\ntrusted_proxies: [127.0.0.1]\nrooms: [{name: launch, %s}]\n%s",
		upstream.URL, fields, strings.Join(others, "\n"))
	s.Weir = e2e.NewWeir(t, s.config)
	return s
}

// echo says what an upstream's defences against forged requests would look at.
func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	own := slices.DeleteFunc(r.Cookies(), func(c *http.Cookie) bool { return strings.HasPrefix(c.Name, "weir_") })
	fmt.Fprintf(w, "upstream got %q as %s, %s from %s, with %v",
		body, r.Header.Get("Content-Type"), r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin"), own)
}

func reachedUpstream(r e2e.Reply) bool { return strings.HasPrefix(r.Text, "upstream got") }

func (s *site) admin(action, body string) e2e.Reply {
	s.t.Helper()
	r := s.call("POST", "/"+action, body)
	if r.StatusCode != http.StatusOK {
		s.t.Fatalf("%s: %v", action, r)
	}
	return r
}

// call takes a path below the room's own in the admin API.
func (s *site) call(method, path, body string) e2e.Reply {
	s.t.Helper()
	return e2e.MustSend(s.t, method, s.AdminURL+"/api/rooms/launch"+path, body, "Authorization", "Bearer "+e2e.AdminToken)
}

// reload takes pairs of old and new text in the first configuration.
func (s *site) reload(replacements ...string) bool {
	s.t.Helper()
	return s.Reload(s.t, strings.NewReplacer(replacements...).Replace(s.config))
}

// onOneNodeAndOnTwo gives a test two nodes of one site, which are the same one the first time.
func onOneNodeAndOnTwo(t *testing.T, fields, others string, test func(t *testing.T, a, b *site)) {
	t.Parallel()
	t.Run("one node", func(t *testing.T) {
		t.Parallel()
		s := startSite(t, fields, others)
		test(t, s, s)
	})
	t.Run("a fleet", func(t *testing.T) {
		t.Parallel()
		redis := testenv.StartRedis(t)
		shared := "secret: a-secret-for-tests-only-on-every-node\nredis: {timeout: 30s, url: " + redis.URL() + "}"
		test(t, startSite(t, fields, others, shared), startSite(t, fields, others, shared))
	})
}

func (s *site) inside() float64 { return s.Metric(s.t, `weir_room_inside{room="launch"}`) }

// A visitor keeps the room's cookie.
type visitor struct {
	t          *testing.T
	url, token string
}

func (s *site) visitor() *visitor { return &visitor{t: s.t, url: s.URL} }

func (s *site) arrive(count int) (visitors []*visitor) {
	for range count {
		v := s.visitor()
		v.do("GET", "/")
		visitors = append(visitors, v)
	}
	return visitors
}

func (v *visitor) do(method, path string, header ...string) e2e.Reply {
	v.t.Helper()
	if v.token != "" {
		header = append(header, "Cookie", cookieName+"="+v.token)
	}
	r := e2e.MustSend(v.t, method, v.url+path, "", header...)
	for _, cookie := range r.Cookies() {
		if cookie.Name == cookieName {
			v.token = cookie.Value
		}
	}
	return r
}

func (v *visitor) expectIn(method, path string) e2e.Reply {
	v.t.Helper()
	r := v.do(method, path)
	if !reachedUpstream(r) {
		v.t.Fatalf("%s %s was turned away: %v", method, path, r)
	}
	return r
}

func (v *visitor) expectPlace(place int64, header ...string) e2e.Reply {
	v.t.Helper()
	r := v.do("GET", "/", header...)
	if r.Get("place").Int() != place {
		v.t.Fatalf("want place %d: %v", place, r)
	}
	return r
}

func (v *visitor) awaitState(state string, header ...string) (last e2e.Reply) {
	v.t.Helper()
	testenv.Eventually(v.t, "the visitor is told "+state, func() bool {
		last = v.do("GET", "/", header...)
		return last.Field("state") == state
	})
	return last
}

func (v *visitor) awaitIn() {
	v.t.Helper()
	testenv.Eventually(v.t, "the visitor goes in", func() bool { return reachedUpstream(v.do("GET", "/")) })
}
