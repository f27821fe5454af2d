package gateway_test

import (
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/testenv"
)

// named answers with its name and what it was asked, and redirects where it is told to.
func named(name string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if target := r.Header.Get("Redirect-To"); target != "" {
			w.Header().Set("Location", target)
			w.Header()["Set-Cookie"] = []string{"a=1; Path=/", "b=2; Path=/auth"}
		}
		said := []string{name, r.RequestURI, r.Header.Get("X-Forwarded-Prefix")}
		for header := range r.Header {
			if strings.HasPrefix(header, "Weir") {
				said = append(said, header)
			}
		}
		fmt.Fprint(w, strings.TrimSpace(strings.Join(said, " ")))
	}
}

func serveOnSocket(t *testing.T, handler http.Handler) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "s")
	server := httptest.NewUnstartedServer(handler)
	_ = server.Listener.Close()
	server.Listener = weir.Must(net.Listen("unix", path))
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	t.Cleanup(server.Close)
	return path
}

func TestRoutes(t *testing.T) {
	t.Parallel()
	site, api := e2e.StartOrigin(t, named("site")), serveOnSocket(t, named("api"))
	secure := httptest.NewTLSServer(named("secure"))
	defer secure.Close()
	authority := testenv.WriteFile(t, t.TempDir(), "ca.pem", pemOf(secure))
	for _, fastPath := range []bool{true, false} {
		config := fmt.Sprintf(`upstream: %s
server: {fast_path: %t}
routes:
  - {match: {host: api.example.org, path: /v1/*}, upstream: "unix://%[3]s", strip: /v1}
  - {match: /h2/*, upstream: "h2c+unix://%[3]s"}
  - {match: /right/*, upstream: "%[4]s", proxy: {ca: %[5]s, tls_name: example.com}}
  - {match: /wrong/*, upstream: "%[4]s", proxy: {ca: %[5]s, tls_name: other.invalid}}
`, site, fastPath, api, secure.URL, authority)
		gateway := e2e.StartWeir(t, config)
		get := func(path string, headers ...string) e2e.Reply {
			return e2e.MustSend(t, http.MethodGet, gateway.URL+path, "", append(headers, "Host", "api.example.org")...)
		}
		for path, want := range map[string]string{
			"/v1/items?a=1": "api /items?a=1 /v1",
			"/v1":           "api / /v1",
			"/%761/a%2Fb":   "api /a%2Fb /v1",
			"/v1//a;b":      "api //a;b /v1",
			"/v10/items":    "site /v10/items",
			"/V1/items":     "site /V1/items",
			"/v1%2Fitems":   "site /v1%2Fitems",
			"/h2/a":         "api /h2/a",
			"/right/a":      "secure /right/a",
		} {
			forged := []string{"Weir-Account", "a", "Weir_plan", "b", "Weir.Turn", "c", "X-Forwarded-Prefix", "/d"}
			e2e.Equal(t, path, get(path, forged...).Text, want)
		}
		get("/wrong/a").Want(t, http.StatusBadGateway)
		for _, path := range []string{"/v1/../admin", "/v1/%2e%2e/admin", "/h2/a/..;/..;/admin", "/h2/..%2Fadmin"} {
			get(path).Want(t, http.StatusBadRequest, "route")
		}
		e2e.Equal(t, "another host", e2e.Get(gateway.URL+"/v1/items").Text, "site /v1/items")
		for target, want := range map[string]string{
			"/login": "/v1/login", "/v1/login": "/v1/login", "next": "next",
			"https://other.invalid/a": "https://other.invalid/a",
		} {
			header := get("/v1/a", "Redirect-To", target).Header
			e2e.Equal(t, "location", header.Get("Location"), want)
			e2e.Equal(t, "cookies", fmt.Sprint(header["Set-Cookie"]), "[a=1; Path=/ b=2; Path=/v1/auth]")
		}

		e2e.Equal(t, "reloaded", gateway.Reload(t, "routes: [{match: /v1/*, upstream: '"+site+"'}]"), true)
		e2e.Equal(t, "after the reload", get("/v1/items").Text, "site /v1/items")
		get("/other").Want(t, http.StatusNotFound)
	}
}

func TestStalledUpstreamLeavesRoomForAnother(t *testing.T) {
	t.Parallel()
	const capacity = 30
	release := make(chan struct{})
	var held, refused atomic.Int32
	stalled := e2e.StartOrigin(t, func(http.ResponseWriter, *http.Request) {
		held.Add(1)
		<-release
	})
	gateway := e2e.StartGateway(t, named("site"), fmt.Sprintf(
		"server: {max_connections: %d}\nroutes: [{match: /slow, upstream: '%s'}]", capacity, stalled))
	var clients sync.WaitGroup
	for sent := int32(1); sent <= 2*capacity; sent++ {
		clients.Go(func() {
			// A body of unknown length is counted once it has ended.
			request := weir.Must(http.NewRequest(http.MethodPost, gateway.URL+"/slow", strings.NewReader("a")))
			request.ContentLength -= int64(2 * (sent % 2))
			request.Close = true
			if reply := e2e.Do(http.DefaultClient, request); reply.Header.Get("Weir-Unsent") != "" {
				e2e.Equal(t, "status", reply.StatusCode, http.StatusServiceUnavailable)
				refused.Add(1)
			}
		})
		testenv.Eventually(t, "an outcome", func() bool { return held.Load()+refused.Load() == sent })
	}
	if got := held.Load(); got < capacity*2/3 || got > capacity*3/4 {
		t.Errorf("the stalled upstream holds %d of %d connections", got, capacity)
	}
	e2e.MustSend(t, http.MethodGet, gateway.URL+"/", "").Want(t, http.StatusOK, "site")
	close(release)
	clients.Wait()
	e2e.MustSend(t, http.MethodGet, gateway.URL+"/slow", "").Want(t, http.StatusOK)
}

func TestSilentUpstreamIsPassedOverAndTakenBack(t *testing.T) {
	t.Parallel()
	wake := make(chan struct{})
	var risked atomic.Int32
	silent := e2e.StartOrigin(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/later" {
			risked.Add(1)
			return
		}
		<-wake
		fmt.Fprint(w, "woken")
	})
	gateway := e2e.StartWeir(t, fmt.Sprintf("upstream: ['%s', '%s']", silent, e2e.StartOrigin(t, named("sound"))))
	up := `weir_upstream_up{upstream="` + strings.TrimPrefix(silent, "http://") + `"}`
	var clients sync.WaitGroup
	testenv.Eventually(t, "it is reported", func() bool {
		clients.Go(func() { e2e.Get(gateway.URL) })
		time.Sleep(100 * time.Millisecond) // it takes seconds, and metrics are costly
		return gateway.Metric(t, up) == 0
	})
	for range 20 {
		e2e.Get(gateway.URL+"/later").Want(t, http.StatusOK, "sound")
	}
	e2e.Equal(t, "requests risked on it since", risked.Load(), 0)
	close(wake)
	clients.Wait()
	testenv.Eventually(t, "it is taken back", func() bool { return e2e.Get(gateway.URL).Text == "woken" })
	e2e.Equal(t, up, gateway.Metric(t, up), 1)
}

func TestWatchFollowsASwappedFolderAndANamedFile(t *testing.T) {
	t.Parallel()
	dir, address := t.TempDir(), testenv.FreeAddr(t)
	// Kubernetes writes a new folder, and then renames a link over the old one.
	mount := func(upstream string) {
		folder := t.TempDir()
		testenv.WriteFile(t, folder, "weir.yaml", fmt.Sprintf(`listen: %s
upstream: %s
api_keys: {file: keys.csv}
limits: [{key: api-key, rate: {free: 100/1h, pro: 200/1h}}]`, address, e2e.StartOrigin(t, named(upstream))))
		link := filepath.Join(dir, "next")
		if err := os.Symlink(folder, link); err != nil {
			t.Fatal(err)
		}
		if err := os.Rename(link, filepath.Join(dir, "data")); err != nil {
			t.Fatal(err)
		}
	}
	mount("first")
	config := filepath.Join(dir, "weir.yaml")
	if err := os.Symlink("data/weir.yaml", config); err != nil {
		t.Fatal(err)
	}
	testenv.WriteFile(t, dir, "keys.csv", "key,plan\nabc,free\n")
	testenv.Start(t, e2e.WeirBinary(t), "serve", "-c", config, "--watch").AwaitPort(t, address)
	e2e.Get("http://"+address).Want(t, http.StatusOK, "first")
	mount("second")
	testenv.Eventually(t, "the new upstream", func() bool {
		return strings.HasPrefix(e2e.Get("http://"+address).Text, "second")
	})
	testenv.WriteFile(t, dir, "keys.csv", "key,plan\nabc,pro\n")
	testenv.Eventually(t, "the new plan", func() bool {
		return e2e.Get("http://"+address, "X-Api-Key", "abc").Header.Get("Ratelimit-Limit") == "200"
	})
}

func pemOf(server *httptest.Server) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}
