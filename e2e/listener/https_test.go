package listener_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/testenv"
)

// served returns the certificate with which a node serves a name, or nil unless the request succeeds.
func served(w *e2e.Weir, roots *x509.CertPool, name string) *x509.Certificate {
	transport := &http.Transport{
		DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots},
		DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("tcp", w.Addr) },
	}
	reply := e2e.SendBy(&http.Client{Transport: transport}, http.MethodGet, "https://"+name, "")
	if reply.Text != "ok" {
		return nil
	}
	return reply.TLS.PeerCertificates[0]
}

func awaitServed(t *testing.T, w *e2e.Weir, roots *x509.CertPool, name string) (certificate *x509.Certificate) {
	t.Helper()
	testenv.Eventually(t, name+" is served", func() bool {
		if strings.Contains(w.Output(), "could not be ordered") {
			t.Fatal(w.Output())
		}
		time.Sleep(100 * time.Millisecond) // handshakes are costly
		certificate = served(w, roots, name)
		return certificate != nil
	})
	return certificate
}

func orderFrom(authority *testenv.Pebble, domains string) string {
	return fmt.Sprintf("tls: {acme: {domains: [%s], email: ops@example.org, directory: %q, ca: %q}}\n",
		domains, authority.Directory, authority.CAFile)
}

func TestOneNodeOrdersKeepsAndExtendsItsCertificate(t *testing.T) {
	t.Parallel()
	w := e2e.NewWeir(t, "")
	plain := testenv.FreeAddr(t)
	authority := testenv.StartPebble(t, plain, testenv.FreeAddr(t), time.Hour)
	config := fmt.Sprintf("upstream: %s\nserver: {redirect_http: %q}\n", e2e.StartOrigin(t, e2e.AnswerOK), plain)
	w.WriteConfig(t, config+orderFrom(authority, "a.test"))
	w.Restart(t)
	first := awaitServed(t, w, authority.Roots, "a.test")
	e2e.Equal(t, "the key", first.PublicKeyAlgorithm, x509.ECDSA)
	e2e.Equal(t, "expiry", w.Metric(t, "weir_tls_certificate_expiry_timestamp_seconds"), float64(first.NotAfter.Unix()))
	redirect := e2e.MustSend(t, http.MethodGet, "http://"+plain+"/a?b", "").Want(t, http.StatusMovedPermanently)
	e2e.Equal(t, "the redirect", redirect.Header.Get("Location"), "https://"+w.Addr+"/a?b")
	e2e.MustSend(t, http.MethodGet, "http://"+plain+"/.well-known/acme-challenge/a", "").Want(t, http.StatusNotFound)

	w.Reload(t, config+orderFrom(authority, "a.test, b.test"))
	second := awaitServed(t, w, authority.Roots, "b.test")
	authority.Kill()
	w.Restart(t)
	e2e.Equal(t, "the same after a restart", second.Equal(served(w, authority.Roots, "a.test")), true)
}

func TestFleetSharesOneCertificateAndRenewsIt(t *testing.T) {
	t.Parallel()
	orderer, answerer := e2e.NewWeir(t, ""), e2e.NewWeir(t, "")
	authority := testenv.StartPebble(t, testenv.FreeAddr(t), answerer.Addr, 15*time.Second)
	shared := testenv.StartRedis(t)
	config := fmt.Sprintf("upstream: %s\nsecret: a-secret-for-tests-only\nredis: {url: %q, timeout: 5s}\n%s",
		e2e.StartOrigin(t, e2e.AnswerOK), shared.URL(), orderFrom(authority, "a.test"))
	// The first node takes the lock while the authority is frozen, and the challenge then goes to the other.
	authority.Signal(syscall.SIGSTOP)
	orderer.WriteConfig(t, config)
	orderer.Restart(t)
	client := redis.NewClient(&redis.Options{Addr: shared.Addr})
	defer client.Close()
	testenv.Eventually(t, "it has the lock", func() bool { return len(client.Keys(t.Context(), "*acme*lock*").Val()) > 0 })
	answerer.WriteConfig(t, config)
	answerer.Restart(t)
	authority.Signal(syscall.SIGCONT)

	first := awaitServed(t, answerer, authority.Roots, "a.test")
	testenv.Eventually(t, "both serve the same renewed certificate", func() bool {
		renewed := awaitServed(t, orderer, authority.Roots, "a.test")
		return !renewed.Equal(first) && renewed.Equal(served(answerer, authority.Roots, "a.test"))
	})
}

func TestCertificatesFromFilesAreChosenByNameAndReloaded(t *testing.T) {
	t.Parallel()
	roots := x509.NewCertPool()
	write := func(label string, names ...string) string {
		key := weir.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
		written := testenv.WriteCertificateFor(t, t.TempDir(), label, key, names...)
		roots.AddCert(written.Config.Certificates[0].Leaf)
		return fmt.Sprintf("- {cert: %q, key: %q}\n", written.CertFile, written.KeyFile)
	}
	config := "upstream: " + e2e.StartOrigin(t, e2e.AnswerOK) + "\ntls:\n" + write("site", "a.test")
	w := e2e.StartWeir(t, config+write("old", "*.b.test"))
	labels := func() string {
		return awaitServed(t, w, roots, "a.test").Subject.CommonName + " " +
			awaitServed(t, w, roots, "api.b.test").Subject.CommonName
	}
	e2e.Equal(t, "at first", labels(), "site old")
	e2e.Equal(t, "a missing file is taken", w.Reload(t, config+"- {cert: none, key: none}"), false)
	e2e.Equal(t, "after a failed reload", labels(), "site old")
	w.Reload(t, config+write("new", "*.b.test"))
	e2e.Equal(t, "after a reload", labels(), "site new")
}
