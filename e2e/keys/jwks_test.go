package keys_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/testenv"
)

// newIssuer returns a key set of one key, and a token signed with it.
func newIssuer(id string) (jwks, token string) {
	encode := base64.RawURLEncoding.EncodeToString
	public, private, _ := ed25519.GenerateKey(nil)
	jwks = fmt.Sprintf(`{"keys": [{"kty": "OKP", "crv": "Ed25519", "kid": %q, "x": %q}]}`, id, encode(public))
	signed := encode(fmt.Appendf(nil, `{"alg": "EdDSA", "kid": %q}`, id)) + "." +
		encode([]byte(`{"sub": "u1", "https://example.org/roles": ["staff", "pro"]}`))
	return jwks, signed + "." + encode(ed25519.Sign(private, []byte(signed)))
}

func TestARotatedKeyKeepsItsUsersAllowance(t *testing.T) {
	t.Parallel()
	oldKeys, oldToken := newIssuer("old")
	newKeys, newToken := newIssuer("new")
	var published atomic.Pointer[string]
	published.Store(&oldKeys)
	provider := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, *published.Load())
	}))
	defer provider.Close()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: provider.Certificate().Raw})
	config := fmt.Sprintf(`
upstream: %s
jwt: {jwks: %q, jwks_ca: %q}
limits: [{name: users, key: "jwt:sub", plan: "jwt:https://example.org/roles", rate: {free: 5/30d, pro: 100/30d}}]
`, e2e.StartOrigin(t, tellAccount), provider.URL, testenv.WriteFile(t, t.TempDir(), "ca.pem", string(authority)))
	w := e2e.StartWeir(t, config)
	remaining := func(token string) string {
		return e2e.Get(w.URL, "Authorization", "Bearer "+token).Header.Get("RateLimit-Remaining")
	}
	e2e.Equal(t, "the first key", remaining(oldToken), "99")
	published.Store(&newKeys)
	e2e.Equal(t, "the rotated key", remaining(newToken), "98")
	e2e.Equal(t, "the removed key, by address", remaining(oldToken), "4")
	e2e.Equal(t, "failures", w.Metric(t, `weir_jwt_failures_total{reason="unknown_key"}`), 1)
	e2e.Contains(t, command(t, w, "explain", "GET", "/", "-H", "Authorization: Bearer "+oldToken), "no known key")

	provider.Close()
	e2e.Equal(t, "the reload", w.Reload(t, config), true)
	e2e.Equal(t, "after a reload without the provider", remaining(newToken), "97")
	testenv.Eventually(t, "the outage shows", func() bool { return w.Metric(t, "weir_jwks_up") == 0 })
}
