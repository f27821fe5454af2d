package gateway_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testenv"
)

const roomyLimit = "limits: [{rate: 1000/h}]\n"

// GET takes the inline path to the upstream, and POST the general one.
var bothPaths = []string{http.MethodGet, http.MethodPost}

func TestRequestsArriveAsSent(t *testing.T) {
	t.Parallel()
	describe := func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header()["Content-Type"] = nil
		fmt.Fprint(w, r.Method, " ", r.Host, " ", r.RequestURI, " ", string(body), " ", r.Header["X-Forwarded-For"], r.Header["X-Forwarded-Proto"], r.Header["X-Real-Ip"], r.Header["Upgrade"])
	}
	forged := []string{"X-Forwarded-For", "203.0.113.9", "X-Forwarded-Proto", "https", "X-Real-IP", "203.0.113.9", "Connection", "Upgrade", "Upgrade", "h2c"}
	w := startGateway(t, describe, roomyLimit+"trusted_proxies: [127.0.0.2]")
	got := send(clientAt(t, "127.0.0.1"), http.MethodPut, w.URL+"/a%2Fb//C?x=1;y=%zz", "<html>", forged...)
	equal(t, "from a client", got.body, "PUT "+w.Addr+" /a%2Fb//C?x=1;y=%zz <html> [127.0.0.1] [http] [] []")
	equal(t, "a guessed type", got.Header.Get("Content-Type"), "")
	got = send(clientAt(t, "127.0.0.2"), http.MethodGet, w.URL, "", forged...)
	equal(t, "from a trusted proxy", got.body, "GET "+w.Addr+" /  [203.0.113.9, 127.0.0.2] [https] [203.0.113.9] []")
	for request, want := range map[string]int{"GET /_weir/../admin": 404, "CONNECT 127.0.0.1:1": 400, "GET x:/..": 200, "GET x:admin": 400} {
		equal(t, request, dialRaw(t, w.Addr, request+" HTTP/1.1\r\nHost: a\r\n\r\n").status(), want)
	}
}

func TestFinalReplyHasOurFieldsOnceAndKeepsItsTrailer(t *testing.T) {
	t.Parallel()
	w := startGateway(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/hints" {
			w.WriteHeader(http.StatusEarlyHints)
		}
		w.Header().Set("RateLimit-Remaining", "the upstream's")
		w.Header().Set("Trailer", "Sum")
		_, _ = io.WriteString(w, "body")
		w.Header().Set("Sum", "1")
	}, roomyLimit)
	for _, method := range bothPaths {
		for _, path := range []string{"/", "/hints"} {
			got := send(http.DefaultClient, method, w.URL+path, "")
			if remaining := got.Header["Ratelimit-Remaining"]; len(remaining) != 1 || len(remaining[0]) != 3 || got.Header.Get("RateLimit-Limit") != "1000" || got.body+got.Trailer.Get("Sum") != "body1" {
				t.Errorf("%s %s: %v %q %v", method, path, got.Header, got.body, got.Trailer)
			}
		}
		conn := dialRaw(t, w.Addr, method+" /hints HTTP/1.1\r\nHost: a\r\n\r\n")
		equal(t, "statuses", [2]int{conn.status(), conn.status()}, [2]int{103, 200})
	}
}

func TestStreamsFlowAtOnceAndEndWhenTheClientLeaves(t *testing.T) {
	t.Parallel()
	started, cancelled := make(chan bool, 1), make(chan bool)
	w := startGateway(t, func(w http.ResponseWriter, r *http.Request) {
		if started <- true; r.URL.Path == "/events" {
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, "data: 1\n")
			w.(http.Flusher).Flush()
		}
		<-r.Context().Done()
		cancelled <- true
	}, roomyLimit)
	for _, method := range bothPaths {
		for _, path := range []string{"/events", "/slow"} {
			conn := dialRaw(t, w.Addr, method+" "+path+" HTTP/1.1\r\nHost: a\r\n\r\n")
			if await(t, "the upstream has the request", started); path == "/events" {
				response := weir.Must(http.ReadResponse(conn.replies, nil))
				equal(t, "first event", weir.Must(bufio.NewReader(response.Body).ReadString('\n'))+response.Header.Get("RateLimit-Limit"), "data: 1\n1000")
			}
			_ = conn.Close()
			await(t, "the upstream's work is cancelled", cancelled)
		}
	}
	equal(t, "errors blamed on the upstream", w.Metric(t, `weir_upstream_replies_total{status="error"}`), 0)
}

// scripted answers each request with the bytes for its path, and closes after any that end in "CLOSE".
func scripted(t *testing.T, replies map[string]string) (url string, requests *atomic.Int64) {
	listener := weir.Must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	requests = new(atomic.Int64)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				for in, closing := bufio.NewReader(conn), false; !closing; {
					r, err := http.ReadRequest(in)
					if err != nil {
						return
					}
					requests.Add(1)
					_, _ = io.Copy(io.Discard, r.Body)
					var text string
					text, closing = strings.CutSuffix(replies[r.URL.Path], "CLOSE")
					_, _ = io.WriteString(conn, text)
				}
			}()
		}
	}()
	return "http://" + listener.Addr().String(), requests
}

func TestUnrulyUpstreamsNeverMixUpReplies(t *testing.T) {
	t.Parallel()
	const ok = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
	url, requests := scripted(t, map[string]string{
		"/": ok, "/closes": ok + "CLOSE", "/extra": ok + "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nextra",
		"/unsized": "HTTP/1.1 200 OK\r\n\r\nokCLOSE", "/cut": "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\nCLOSE",
		"/empty": "HTTP/1.1 204 No Content\r\n\r\n", "/junk": "hello\r\n\r\n", "/dies": "CLOSE", "/silent": "",
		"/switches": "HTTP/1.1 101 Switching Protocols\r\n\r\n", "/huge": "HTTP/1.1 200 OK\r\nA: " + strings.Repeat("a", 1<<20) + "\r\n\r\n",
	})
	w := testenv.StartWeir(t, "proxy: {response_timeout: 2s}\nupstream: "+url)
	for request, want := range map[string]int{
		"GET /closes": 200, "GET /extra": 200, "HEAD /": 200, "GET /unsized": 200, "GET /cut": 0, "GET /empty": 204,
		"GET /junk": 502, "GET /dies": 502, "GET /silent": 504, "GET /switches": 502, "GET /huge": 502,
	} {
		method, path, _ := strings.Cut(request, " ")
		equal(t, request, send(http.DefaultClient, method, w.URL+path, "").StatusCode, want)
		equal(t, "the request after "+request, get(w.URL).body, "ok")
	}
	send(http.DefaultClient, http.MethodPost, w.URL, "warms a connection")
	before := requests.Load()
	equal(t, "a POST that got no reply", send(http.DefaultClient, http.MethodPost, w.URL+"/dies", "x").StatusCode, 502)
	equal(t, "times that it was sent", requests.Load()-before, 1)
}

func TestDeadUpstreamIsPassedOverAndTakenBack(t *testing.T) {
	t.Parallel()
	echo := func(name string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, name, string(weir.Must(io.ReadAll(r.Body))))
		}
	}
	late := testenv.FreeAddr(t)
	w := testenv.StartWeir(t, fmt.Sprintf("upstream: [%s, %s, %s]", startOrigin(t, echo("a")), late, startOrigin(t, echo("c"))))
	answers := map[string]int{}
	for range 20 {
		answers[send(http.DefaultClient, http.MethodPost, w.URL, "!").body]++
	}
	equal(t, "answers", fmt.Sprint(answers), "map[a!:10 c!:10]")
	equal(t, "the gauge", w.Metric(t, fmt.Sprintf("weir_upstream_up{upstream=%q}", late)), 0)
	server := &http.Server{Handler: echo("b")}
	defer server.Close()
	go func() { _ = server.Serve(weir.Must(net.Listen("tcp", late))) }()
	testenv.Eventually(t, "it serves again", func() bool { return get(w.URL).body == "b" })
}

func TestTLSAndHTTP2OnBothSides(t *testing.T) {
	t.Parallel()
	describe := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Proto, " ", r.Header.Get("X-Forwarded-Proto"), " ", r.URL.Path)
	})
	w := testenv.NewWeir(t, "")
	certificate := testenv.WriteCertificate(t, w.Dir, "first")
	secure := httptest.NewUnstartedServer(describe)
	secure.TLS, secure.EnableHTTP2 = certificate.Config.Clone(), true
	secure.StartTLS()
	defer secure.Close()
	config := "tls: {cert: site.crt, key: site.key}\nproxy: {ca: site.crt}\nupstream: " + secure.URL + "/base/\n"
	w.WriteConfig(t, config+roomyLimit)
	w.Restart(t)
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: certificate.Config, ForceAttemptHTTP2: true}}
	got := send(client, http.MethodPost, "https://"+w.Addr+"/a", "x")
	equal(t, "over TLS", got.Proto+" "+got.body+" "+got.Header.Get("RateLimit-Limit"), "HTTP/2.0 HTTP/2.0 https /base/a 1000")

	renewed := testenv.WriteCertificate(t, w.Dir, "second")
	equal(t, "reloaded", w.Reload(t, config), true)
	equal(t, "the old connection", send(client, http.MethodGet, "https://"+w.Addr, "").TLS.PeerCertificates[0].Subject.CommonName, "first")
	got = send(&http.Client{Transport: &http.Transport{TLSClientConfig: renewed.Config}}, http.MethodGet, "https://"+w.Addr, "")
	equal(t, "a new connection, to an upstream that is no longer trusted", fmt.Sprint(got.TLS.PeerCertificates[0].Subject.CommonName, got.StatusCode), "second502")

	var h2c http.Protocols
	h2c.SetUnencryptedHTTP2(true)
	plain := httptest.NewUnstartedServer(describe)
	plain.Config.Protocols = &h2c
	plain.Start()
	defer plain.Close()
	got = send(&http.Client{Transport: &http.Transport{Protocols: &h2c}}, http.MethodGet, testenv.StartWeir(t, "upstream: h2c://"+plain.Listener.Addr().String()).URL, "")
	equal(t, "without TLS", got.Proto+" "+got.body, "HTTP/2.0 HTTP/2.0 http /")
}

func TestWebSocketOutlastsAReloadAndIsLimited(t *testing.T) {
	t.Parallel()
	config := "upstream: " + startOrigin(t, testenv.EchoSocket) + "\nlimits: [{rate: 9/h}, {name: chat, match: {path: /ws}, rate: 3/h, per: message, close: true}]"
	w, ctx := testenv.StartWeir(t, config), context.Background()
	conn, response, err := websocket.Dial(ctx, w.URL+"/ws", nil)
	if err != nil || response.Header.Get("RateLimit-Remaining") != "8" {
		t.Fatal(err, response)
	}
	echoes := 0
	for ; err == nil && echoes < 9; echoes++ {
		w.Reload(t, config)
		_ = conn.Write(ctx, websocket.MessageText, []byte("hello"))
		_, _, err = conn.Read(ctx)
	}
	equal(t, "messages until the close", echoes, 4)
	equal(t, "close status", websocket.CloseStatus(err), websocket.StatusPolicyViolation)
}
