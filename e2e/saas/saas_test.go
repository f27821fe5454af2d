package saas_test

import (
	"bufio"
	"crypto/x509"
	"encoding/csv"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/cdproto/security"
	"github.com/chromedp/chromedp"
	"github.com/coder/websocket"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/weir/weir"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/e2e/browser"
	"github.com/weir/weir/internal/testenv"
)

func TestASmallServiceOnTwoNodes(t *testing.T) {
	s := startService(t)
	t.Run("HTTPS", s.testHTTPS)
	t.Run("keys", s.testKeys)
	t.Run("settled cost", s.testSettledCost)
	t.Run("gRPC", s.testGRPC)
	t.Run("events", s.testEvents)
	t.Run("WebSocket", s.testWebSocket)
	t.Run("tokens", s.testTokens)
	t.Run("browser", s.testBrowser)
	t.Run("a changed file", s.testWatch)
	// The node that this starts again must last as long as the other, so it is no subtest.
	s.testRestartUnderACrowd(t)
}

func (s *service) testHTTPS(t *testing.T) {
	var served []*x509.Certificate
	for range s.nodes {
		reply := e2e.SendBy(s.client, http.MethodGet, s.site+"/account/address", "", "X-Forwarded-For", "203.0.113.9")
		e2e.Equal(t, "the client", reply.Want(t, http.StatusOK).Field("address"), clientIP)
		served = append(served, reply.TLS.PeerCertificates[0])
	}
	e2e.Equal(t, "one certificate", served[0].Equal(served[1]), true)
	redirect := e2e.MustSend(t, http.MethodGet, "http://"+s.plain+"/a?b", "", "Host", siteHost)
	e2e.Equal(t, "the redirect", redirect.Header.Get("Location"), "https://"+siteHost+"/a?b")
}

func (s *service) testKeys(t *testing.T) {
	first, second := s.issue(t, "acme", "free"), s.issue(t, "acme", "free")
	s.get("/v1/notes", "").Want(t, http.StatusUnauthorized)
	s.get("/v1/notes", first, "Weir-Account", "other", "Weir-Plan", "pro").
		Want(t, http.StatusOK, `{"account":"acme","plan":"free"}`)
	// The back end redirects to /notes, which only the restored prefix makes right.
	s.get("/v1/latest", second).Want(t, http.StatusOK, "acme")
	s.get("/v1/../notes", first).Want(t, http.StatusBadRequest) // and costs nothing
	e2e.Equal(t, "left", s.get("/_weir/usage", first).Field(`limits.#(name=="api").remaining`), "7")
	statuses := e2e.Statuses(8, func() e2e.Reply { return s.get("/v1/notes", first) })
	e2e.Equal(t, "one allowance for two keys and nodes", statuses, "200 200 200 200 200 200 200 429")
	explained := s.run(t, "explain", "GET", s.api+"/v1/notes", "-H", "X-API-Key: "+first)
	e2e.Contains(t, explained, "acme", "10/1h", "notes.sock")

	s.run(t, "keys", "account", "acme", "--unlimited")
	s.awaitBoth(t, first, `"unlimited":true`)
	s.run(t, "keys", "revoke", first)
	s.awaitBoth(t, first, "revoked")
	s.get("/v1/notes", first).Want(t, http.StatusUnauthorized)
	s.get("/v1/notes", second).Want(t, http.StatusOK)
}

// exported sums a column of the usage export for an account, over the two days that a test can span.
func (s *service) exported(t *testing.T, account, column string) (sum int) {
	yesterday := time.Now().UTC().AddDate(0, 0, -1).Format(time.DateOnly)
	rows := weir.Must(csv.NewReader(strings.NewReader(s.run(t, "keys", "usage", "--from", yesterday))).ReadAll())
	index := slices.Index(rows[0], column)
	for _, row := range rows[1:] {
		if row[1] == account && index >= 0 {
			sum += weir.Must(strconv.Atoi(row[index]))
		}
	}
	return sum
}

func (s *service) awaitExported(t *testing.T, account, column string, want int) {
	t.Helper()
	testenv.Eventually(t, fmt.Sprintf("%s of %s reaches %d", column, account, want), func() bool {
		time.Sleep(500 * time.Millisecond) // nodes save once a second
		return s.exported(t, account, column) >= want
	})
	e2e.Equal(t, column, s.exported(t, account, column), want)
}

func (s *service) testSettledCost(t *testing.T) {
	key := s.issue(t, "writer", "free")
	complete := func(query string, words int) e2e.Reply {
		return e2e.SendBy(s.client, http.MethodPost, s.api+"/ai/complete"+query, strings.Repeat("word ", words),
			"X-API-Key", key)
	}
	complete("", 30).Want(t, http.StatusOK)
	e2e.Equal(t, "the trailer", complete("?stream", 1500).Want(t, http.StatusOK).Trailer.Get("X-Tokens-Used"), "1500")
	s.awaitExported(t, "writer", "spent:tokens", 1530)
	complete("", 1).Want(t, http.StatusTooManyRequests, "tokens")
	s.get("/v1/notes", key).Want(t, http.StatusOK)
}

func (s *service) testGRPC(t *testing.T) {
	conn := weir.Must(grpc.NewClient("passthrough:///"+strings.TrimPrefix(s.api, "https://"),
		grpc.WithContextDialer(s.dial), grpc.WithTransportCredentials(credentials.NewTLS(s.tls))))
	defer conn.Close()
	call := func(key string) codes.Code {
		ctx := metadata.AppendToOutgoingContext(t.Context(), "x-api-key", key)
		_, err := grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
		return status.Code(err)
	}
	e2e.Equal(t, "an unknown key", call("unknown"), codes.Unauthenticated)
	key := s.issue(t, "caller", "free")
	for range 10 {
		e2e.Equal(t, "within the plan", call(key), codes.OK)
	}
	e2e.Equal(t, "beyond it", call(key), codes.ResourceExhausted)
	s.awaitExported(t, "caller", "requests", 10)
}

func (s *service) testEvents(t *testing.T) {
	key := s.issue(t, "watcher", "free")
	var streams []*http.Response
	for range 2 {
		request := weir.Must(http.NewRequest(http.MethodGet, s.api+"/v1/events", nil))
		request.Header.Set("X-API-Key", key)
		stream := weir.Must(s.client.Do(request))
		e2e.Equal(t, "the first event", weir.Must(bufio.NewReader(stream.Body).ReadString('\n')), "data: 1\n")
		streams = append(streams, stream)
	}
	s.get("/v1/notes", key).Want(t, http.StatusTooManyRequests)
	for _, stream := range streams {
		_ = stream.Body.Close()
	}
	s.awaitExported(t, "watcher", "requests", 2)
	s.get("/v1/notes", key).Want(t, http.StatusOK)
}

func (s *service) testWebSocket(t *testing.T) {
	options := &websocket.DialOptions{HTTPClient: s.newClient(&http.Transport{})}
	conn, _, err := websocket.Dial(t.Context(), s.site+"/chat", options)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.CloseNow() }()
	echoed := -1
	for err == nil && echoed < 100 {
		echoed++
		_ = conn.Write(t.Context(), websocket.MessageText, []byte("hello"))
		_, _, err = conn.Read(t.Context())
	}
	if echoed < 20 || websocket.CloseStatus(err) != websocket.StatusPolicyViolation {
		t.Errorf("after %d messages: %v", echoed, err)
	}
}

func (s *service) testTokens(t *testing.T) {
	signIn := func() string {
		return e2e.Send(http.MethodPost, s.identity+"/token?user=a&plan=free&plan=pro", "").Text
	}
	allowance := func(token string) string {
		reply := e2e.SendBy(s.client, http.MethodGet, s.site+"/account/address", "", "Authorization", "Bearer "+token)
		return reply.Want(t, http.StatusOK).Header.Get("RateLimit-Limit")
	}
	old := signIn()
	e2e.Equal(t, "the faster of two plans", allowance(old)+" "+allowance(old), "600 600")

	e2e.Send(http.MethodPost, s.identity+"/rotate", "").Want(t, http.StatusOK)
	rotated := signIn()
	testenv.Eventually(t, "both nodes follow the rotation", func() bool {
		time.Sleep(500 * time.Millisecond) // until then, each request spends the address's allowance
		return allowance(rotated)+" "+allowance(rotated) == "600 600"
	})
	e2e.Equal(t, "a token of the removed key", allowance(old), "60")
}

func (s *service) testBrowser(t *testing.T) {
	key := s.issue(t, "page", "free")
	tab := browser.Start(t).Tab(t, browser.Options{})
	// Pebble's root is new each time. The other clients check the certificate.
	weir.Must(chromedp.Call(tab.Context(), security.SetIgnoreCertificateErrors,
		security.SetIgnoreCertificateErrorsParams{Ignore: true}))
	tab.Open(s.site)
	press := func(button string) string {
		tab.Eval(fmt.Sprintf("document.querySelector(%q).click()", button))
		tab.Await("document.querySelector('[role=status]').textContent")
		return tab.Text("[role=status]")
	}
	e2e.Contains(t, press("#notes"), "401 ", "key")
	tab.Type("input", key)
	for range 10 {
		e2e.Contains(t, press("#notes"), `200 {"account":"page"`)
	}
	e2e.Contains(t, press("#notes"), "429 ", "Retry-After: ")
	e2e.Contains(t, press("#usage"), "200 ", `"remaining":0`)
	tab.Screenshot("saas")
}

func (s *service) testWatch(t *testing.T) {
	key := s.issue(t, "grower", "free")
	s.get("/v1/notes", key).Want(t, http.StatusOK)
	changed := strings.NewReplacer("free: 1000/month", "free: 2000/month", "/v1", "/v2")
	testenv.WriteFile(t, s.dir, "weir.yaml", changed.Replace(string(weir.Must(os.ReadFile(s.config)))))
	s.awaitBoth(t, key, `"limit":2000,"remaining":1999`)
	s.get("/v2/notes", key).Want(t, http.StatusOK, "grower")
	s.get("/v1/notes", key).Want(t, http.StatusNotFound)
}

func (s *service) testRestartUnderACrowd(t *testing.T) {
	key := s.issue(t, "crowd", "pro")
	var done atomic.Bool
	var sent atomic.Int64
	var crowd sync.WaitGroup
	stop := func() {
		done.Store(true)
		crowd.Wait()
	}
	defer stop()
	for _, client := range []*http.Client{
		s.client, s.newClient(&http.Transport{}), s.newClient(&http.Transport{}),
		s.newClient(&http.Transport{ForceAttemptHTTP2: true}), s.newClient(&http.Transport{ForceAttemptHTTP2: true}),
	} {
		crowd.Go(func() {
			for ; !done.Load(); time.Sleep(100 * time.Millisecond) {
				sent.Add(1)
				reply := e2e.SendBy(client, http.MethodGet, s.api+"/v2/notes", "", "X-API-Key", key)
				if reply.StatusCode != http.StatusOK {
					t.Errorf("during the restart: %v", reply)
				}
			}
		})
	}

	restarted := s.nodes[1]
	awaitHAProxy := func(text string) {
		testenv.Eventually(t, "HAProxy says "+text, func() bool { return strings.Contains(s.haproxy.Output(), text) })
	}
	restarted.Signal(syscall.SIGTERM)
	awaitHAProxy("https/weir2 is DOWN, reason: Layer7 wrong status, code: 503")
	e2e.Equal(t, "the exit status", restarted.Wait(), 0)
	s.serve(t, restarted)
	awaitHAProxy("https/weir2 is UP")
	testenv.Eventually(t, "the new process serves", func() bool {
		time.Sleep(100 * time.Millisecond)
		return restarted.Metric(t, `weir_limit_decisions_total{rule="api",verdict="passed"}`) > 0
	})
	stop()

	want := int(sent.Load())
	served := func() int { return strings.Count(s.backEnds.Output(), "listed the notes of crowd\n") }
	testenv.Eventually(t, "the back end has logged every request", func() bool { return served() >= want })
	s.awaitExported(t, "crowd", "requests", served())
}
