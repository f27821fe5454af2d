package acme

import (
	"crypto/tls"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/keyring"
	"github.com/weir/weir/internal/testenv"
)

// newManager's authority answers with handler.
func newManager(t *testing.T, handler http.HandlerFunc) *Manager {
	authority := httptest.NewTLSServer(handler)
	t.Cleanup(authority.Close)
	own := Folder(t.TempDir())
	return &Manager{
		Options: Options{
			Domains: []string{"a.test"}, Directory: authority.URL,
			Roots: authority.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs,
		},
		Own: own, Shared: own, Use: func(*tls.Certificate) {}, Failed: func() {}, Log: slog.New(slog.DiscardHandler),
	}
}

func startStore(t *testing.T) (*redis.Client, Store) {
	client := redis.NewClient(&redis.Options{Addr: testenv.StartRedis(t).Addr})
	t.Cleanup(func() { _ = client.Close() })
	return client, InRedis(client, "weir:", keyring.Keyring{"a secret"})
}

func TestPausesGrowAfterFailures(t *testing.T) {
	m := newManager(t, http.NotFound)
	for _, want := range []int{10, 40, 160, 640, 900, 900} {
		if wait, err := m.step(t.Context()); err == nil || wait != time.Duration(want)*time.Second {
			t.Errorf("got %v and %v, want an error and %d s", wait, err, want)
		}
	}
}

func TestWholeFleetWaitsAfterAFailure(t *testing.T) {
	var asked atomic.Int64
	first := newManager(t, func(w http.ResponseWriter, r *http.Request) {
		asked.Add(1)
		http.NotFound(w, r)
	})
	first.failures = 4
	second := newManager(t, http.NotFound)
	second.Options = first.Options
	_, first.Shared = startStore(t)
	second.Shared = first.Shared
	_, _ = first.step(t.Context())
	if _, err := second.step(t.Context()); err != nil || asked.Load() != 1 {
		t.Errorf("the authority was asked %d times, and the second node got %v", asked.Load(), err)
	}
}

func TestAuthorityCannotLeadToAnotherHost(t *testing.T) {
	m := newManager(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "https://"+strings.Replace(r.Host, "127.0.0.1", "localhost", 1), http.StatusFound)
	})
	if _, err := m.step(t.Context()); err == nil || !strings.Contains(err.Error(), "only https://127.0.0.1") {
		t.Errorf("got %v", err)
	}
}

func TestOwnCopyRefillsAnEmptyRedisSealed(t *testing.T) {
	holder, newcomer := newManager(t, http.NotFound), newManager(t, http.NotFound)
	newcomer.Options = holder.Options
	client, shared := startStore(t)
	holder.Shared = shared
	newcomer.Shared = shared
	certificate := &testenv.WriteCertificateFor(t, t.TempDir(), "a", weir.Must(newKey()), "a.test").Config.Certificates[0]
	if err := save(t.Context(), holder.Own, holder.ownName(), certificate); err != nil {
		t.Fatal(err)
	}
	holder.Load(t.Context())
	newcomer.Load(t.Context())
	if newcomer.current == nil || !newcomer.current.Leaf.Equal(certificate.Leaf) {
		t.Fatal("the newcomer did not get the certificate")
	}
	for _, key := range client.Keys(t.Context(), "*").Val() {
		if strings.Contains(client.Get(t.Context(), key).Val(), "PRIVATE KEY") || client.TTL(t.Context(), key).Val() < 0 {
			t.Errorf("%s is readable, or never expires", key)
		}
	}
	newcomer.Domains = []string{"a.test", "b.test"}
	if holder.untilDue(certificate) < 15*time.Hour || newcomer.untilDue(certificate) > 0 {
		t.Error("it is due for the names that it has, or not due for one that it lacks")
	}
}
