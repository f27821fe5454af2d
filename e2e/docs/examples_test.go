package docs_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/testenv"
)

// admitted sends 12 requests, and returns how many passed and the last reply's header.
func admitted(t *testing.T, url string, header http.Header) (count int, last http.Header) {
	for range 12 {
		r := weir.Must(http.NewRequest(http.MethodPost, url, strings.NewReader("a body")))
		r.Header = header
		response := weir.Must(http.DefaultClient.Do(r))
		_ = response.Body.Close()
		last = response.Header
		if response.StatusCode == http.StatusOK {
			count++
		} else if response.StatusCode != http.StatusTooManyRequests {
			t.Fatalf("%s: status %d", url, response.StatusCode)
		}
	}
	return count, last
}

func TestBundledExample(t *testing.T) {
	t.Parallel()
	listen, upstream := testenv.FreeAddr(t), testenv.FreeAddr(t)
	command := exec.Command("../../scripts/example")
	command.Env = append(os.Environ(), "WEIR_LISTEN="+listen, "WEIR_UPSTREAM="+upstream,
		"WEIR_ADMIN="+testenv.FreeAddr(t), "WEIR_BINARY="+e2e.WeirBinary(t))
	example := testenv.StartCommand(t, command)
	example.AwaitPort(t, listen)
	example.AwaitPort(t, upstream)
	for key, want := range map[string]int{"": 10, "demo-free": 10, "demo-paid": 12} {
		began := time.Now()
		got, _ := admitted(t, "http://"+listen, http.Header{"X-Api-Key": {key}})
		refilled := int(10 * time.Since(began).Minutes())
		if got < want || got > want+refilled {
			t.Errorf("with the key %q, %d passed", key, got)
		}
	}
}

func TestLibraryAndMailer(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	build := exec.Command("go", "build", "-C", "../../examples", "-o", dir, "./library", "./mailer")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	redis, passed := testenv.StartRedis(t), 0
	for range 4 {
		addr := testenv.FreeAddr(t)
		testenv.Start(t, dir+"/library", "-listen", addr, "-redis", redis.Addr, "-timeout", "30s").AwaitPort(t, addr)
		count, _ := admitted(t, "http://"+addr+"/count", http.Header{"X-Customer": {"small"}})
		passed += count
	}
	// The instances share 100 words. Each request reserves ten, and then pays for two.
	if passed != 46 {
		t.Errorf("%d passed", passed)
	}
	output, err := exec.Command(dir+"/mailer", "-count", "3").Output()
	if err != nil || !strings.HasSuffix(string(output), "3 sent, 0 left\n") {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestBehindEachProxy(t *testing.T) {
	t.Parallel()
	for _, front := range []string{"nginx", "traefik", "caddy"} {
		t.Run(front, func(t *testing.T) {
			t.Parallel()
			site := httptest.NewServer(http.HandlerFunc(answerWithAccount))
			defer site.Close()
			dir := t.TempDir()
			public, decider, admin := testenv.FreeAddr(t), testenv.FreeAddr(t), testenv.FreeAddr(t)
			adapt := strings.NewReplacer("127.0.0.1:8080", public, "127.0.0.1:8081", decider, "127.0.0.1:9090", admin,
				"127.0.0.1:3000", site.Listener.Addr().String(), "forward_auth: nginx", "forward_auth: "+front,
				"rate: 10/1m", "rate: 10/1h") // or a slow machine would see it refill
			read := func(name string) string {
				return adapt.Replace(string(weir.Must(os.ReadFile("../../examples/forward-auth/" + name))))
			}
			copied := func(name string) string { return testenv.WriteFile(t, dir, name, read(name)) }

			configPath := copied("weir.yaml")
			testenv.Start(t, e2e.WeirBinary(t), "serve", "-c", configPath).AwaitPort(t, admin)
			switch front {
			case "nginx":
				testenv.StartNginx(t, read("nginx.conf")+"server { listen LISTEN; }")
			case "traefik":
				testenv.Start(t, "traefik", "--entrypoints.web.address="+public,
					"--providers.file.filename="+copied("traefik.yaml"), "--global.checknewversion=false")
			case "caddy":
				testenv.Start(t, "env", "XDG_DATA_HOME="+dir, "XDG_CONFIG_HOME="+dir,
					"caddy", "run", "--config", copied("Caddyfile"))
			}
			testenv.Eventually(t, "the proxy serves", func() bool {
				response, err := http.Get("http://" + public)
				return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
			})

			// Forged headers must neither name another path nor another client.
			forged := http.Header{
				"X-Original-Uri":  {"/open"},
				"X-Forwarded-Uri": {"/open"},
				"X-Forwarded-For": {"203.0.113.9"},
			}
			first, _ := admitted(t, "http://"+public+"/API//items?a=1", forged)
			second, refusal := admitted(t, "http://"+public+"/api/items", http.Header{})
			open, _ := admitted(t, "http://"+public+"/open", http.Header{})
			got := fmt.Sprint(first, second, open, refusal.Get("Retry-After") != "", refusal["Ratelimit-Policy"])
			if got != "10 0 12 true [10;w=3600]" {
				t.Errorf("got %s", got)
			}
			checkAccounts(t, "http://"+public, configPath)
		})
	}
}

// answerWithAccount reads an underscore in a header's name as a hyphen, as many frameworks do.
func answerWithAccount(w http.ResponseWriter, r *http.Request) {
	read := func(name string) string {
		return strings.Join(append(r.Header.Values("Weir-"+name), r.Header.Values("Weir_"+name)...), "")
	}
	fmt.Fprint(w, read("Account"), " ", read("Plan"))
}

func checkAccounts(t *testing.T, site, configPath string) {
	issue := exec.Command(e2e.WeirBinary(t), "keys", "issue", "acme", "--plan", "free", "-c", configPath)
	key := strings.TrimSpace(string(weir.Must(issue.Output())))
	told := func(path string, headers ...string) string {
		return e2e.Get(site+path, headers...).Want(t, http.StatusOK).Text
	}

	forged := []string{"Weir-Account", "forged", "Weir-Plan", "forged"}
	e2e.Equal(t, "with a key", told("/partners/a", append(forged, "X-API-Key", key)...), "acme free")
	e2e.Equal(t, "without a key", told("/open", forged...), " ")
	e2e.Equal(t, "named as hop-by-hop", told("/partners/a", "X-API-Key", key, "Connection", "Weir-Account"), "acme free")
	if reply := e2e.Get(site+"/open", "Weir_Account", "forged"); reply.StatusCode != http.StatusBadRequest {
		e2e.Equal(t, "with an underscore", reply.Text, " ")
	}
	for _, wrong := range []string{"", "unknown"} {
		refusal := e2e.Get(site+"/partners/a", "X-API-Key", wrong).Want(t, http.StatusUnauthorized)
		e2e.Equal(t, "a 401 has its challenge", refusal.Header.Get("WWW-Authenticate") != "", true)
	}
	e2e.Contains(t, told("/_weir/usage", "X-API-Key", key), `"account":"acme"`, `"name":"partners"`)
}
