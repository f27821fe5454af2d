package jwtkey

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"

	"github.com/weir/weir"
	"github.com/weir/weir/httplimit"
)

type signer struct {
	id     string
	method jwt.SigningMethod
	key    crypto.Signer
}

func newSigner(id string) signer {
	_, key, _ := ed25519.GenerateKey(nil)
	return signer{id, jwt.SigningMethodEdDSA, key}
}

func (s signer) sign(claims jwt.MapClaims) string {
	token := jwt.NewWithClaims(s.method, claims)
	token.Header["kid"] = s.id
	return weir.Must(token.SignedString(s.key))
}

func (s signer) token() string { return s.sign(jwt.MapClaims{"sub": "u1"}) }

func document(signers ...signer) []byte {
	set := jose.JSONWebKeySet{Keys: []jose.JSONWebKey{}}
	for _, s := range signers {
		set.Keys = append(set.Keys, jose.JSONWebKey{Key: s.key.Public(), KeyID: s.id, Algorithm: s.method.Alg(), Use: "sig"})
	}
	return weir.Must(json.Marshal(set))
}

// provider is an identity provider without a network, so that time can be virtual.
type provider struct {
	mu      sync.Mutex
	body    []byte
	status  int
	delay   time.Duration
	fetches int
}

func (p *provider) answer(status int, body []byte, delay time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status, p.body, p.delay = status, body, delay
}

func (p *provider) count() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.fetches
}

func (p *provider) RoundTrip(*http.Request) (*http.Response, error) {
	p.mu.Lock()
	p.fetches++
	header := http.Header{"Location": {"https://elsewhere.invalid/"}}
	response := &http.Response{StatusCode: p.status, Header: header, Body: io.NopCloser(bytes.NewReader(p.body))}
	delay := p.delay
	p.mu.Unlock()
	time.Sleep(delay)
	return response, nil
}

func (p *provider) verifier() *Verifier {
	jwks := weir.Must(NewJWKS(JWKSOptions{URL: "https://id.invalid/jwks.json", Transport: p}))
	jwks.SetLogger(slog.New(slog.DiscardHandler))
	return weir.Must(New(Options{JWKS: jwks}))
}

func bearing(token string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	r.Header.Set("Authorization", "Bearer "+token)
	return r
}

func expect(t *testing.T, v *Verifier, what, token string, want Failure) {
	t.Helper()
	if _, got := v.Check(bearing(token)); got != want {
		t.Errorf("%s: the failure is %q, want %q", what, got, want)
	}
}

func TestARotationIsFollowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first, second, sameID := newSigner("1"), newSigner("2"), newSigner("2")
		p := &provider{status: 200, body: document(first)}
		v := p.verifier()
		expect(t, v, "the first token", first.token(), "")

		p.answer(200, document(first, second), 100*time.Millisecond)
		var crowd sync.WaitGroup
		for range 20 {
			crowd.Go(func() { expect(t, v, "a new key, at once", second.token(), "") })
		}
		crowd.Wait()
		expect(t, v, "the old key, while it is listed", first.token(), "")
		if p.count() != 2 {
			t.Errorf("%d fetches", p.count())
		}

		p.answer(200, document(second), 0)
		time.Sleep(DefaultRefresh)
		expect(t, v, "a token when a read is due", second.token(), "")
		synctest.Wait()
		expect(t, v, "a remembered token whose key is gone", first.token(), UnknownKey)

		p.answer(200, document(sameID), 0)
		time.Sleep(readPause)
		expect(t, v, "a new key under the old kid", sameID.token(), "")

		p.answer(200, document(), time.Second)
		time.Sleep(time.Hour - time.Minute)
		expect(t, v, "the first token after a long quiet", sameID.token(), UnknownKey)
		time.Sleep(time.Minute)
	})
}

func TestMadeUpKeysCannotFloodTheProvider(t *testing.T) {
	for _, status := range []int{200, 500} {
		synctest.Test(t, func(t *testing.T) {
			known, stranger := newSigner("1"), newSigner("")
			p := &provider{status: status, body: document(known)}
			v := p.verifier()
			for i := range 600 {
				stranger.id = fmt.Sprint("made-up-", i)
				expect(t, v, "a made-up kid", stranger.token(), UnknownKey)
				time.Sleep(100 * time.Millisecond)
			}
			if p.count() > 13 {
				t.Errorf("%d fetches in a minute from a provider that answers %d", p.count(), status)
			}
			p.answer(200, document(known, stranger), 0)
			time.Sleep(readPause)
			expect(t, v, "a real rotation after the flood", stranger.token(), "")
		})
	}
}

func TestKeysOutlastAProviderThatFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		known := newSigner("1")
		p := &provider{status: 200, body: document(known)}
		v := p.verifier()
		expect(t, v, "at first", known.token(), "")
		faults := []struct {
			status int
			body   string
			delay  time.Duration
		}{
			{503, "", 9 * time.Second}, {200, "<html>", 0}, {200, "{}", 0}, {302, "", 0},
			{200, `{"keys": [{"kty": "oct", "k": "c2VjcmV0"}]}`, 0},
			{200, strings.Repeat(" ", maxJWKSBytes) + `{"keys": []}`, 0},
		}
		for i, fault := range faults {
			p.answer(fault.status, []byte(fault.body), fault.delay)
			time.Sleep(time.Hour)
			start, before := time.Now(), p.count()
			expect(t, v, fmt.Sprint("fault ", i), known.sign(jwt.MapClaims{"sub": i}), "")
			if waited := time.Since(start); waited > maxReadWait {
				t.Errorf("fault %d held a request for %v", i, waited)
			}
			time.Sleep(fetchTimeout)
			if !v.options.JWKS.Failing() || p.count() != before+1 {
				t.Errorf("fault %d: failing is %v after %d fetches", i, v.options.JWKS.Failing(), p.count()-before)
			}
		}
		reloaded := p.verifier()
		reloaded.options.JWKS.Inherit(v.options.JWKS)
		expect(t, reloaded, "after a reload", known.token(), "")
	})
}

func TestAFileOfEveryKindOfKey(t *testing.T) {
	rsaKey := signer{"r", jwt.SigningMethodRS256, weir.Must(rsa.GenerateKey(rand.Reader, 2048))}
	ecKey := signer{"e", jwt.SigningMethodES256, weir.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))}
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "jwks.json")
		text := "\ufeff" + strings.Replace(string(document(rsaKey, ecKey)), "[", `[{"kty": "future"},`, 1)
		_ = os.WriteFile(path, []byte(text), 0o600)
		v := weir.Must(New(Options{JWKS: weir.Must(NewJWKS(JWKSOptions{File: path}))}))
		expect(t, v, "RSA", rsaKey.token(), "")
		expect(t, v, "ECDSA", ecKey.token(), "")
		expect(t, v, "another algorithm than the key's", signer{"r", jwt.SigningMethodPS256, rsaKey.key}.token(), UnknownKey)
		expect(t, v, "the set as a secret",
			weir.Must(jwt.New(jwt.SigningMethodHS256).SignedString([]byte(text))), BadSignature)
		_ = os.WriteFile(path, document(ecKey), 0o600)
		time.Sleep(3 * readPause)
		expect(t, v, "a key removed from the file", rsaKey.token(), UnknownKey)
	})
}

func TestEachFailingRequestIsCountedOnce(t *testing.T) {
	s := newSigner("1")
	var failures []Failure
	options := (&provider{status: 200, body: document(s)}).verifier().options
	options.Audience = "api"
	options.OnFailure = func(failure Failure) { failures = append(failures, failure) }
	v := weir.Must(New(options))
	limits := weir.Must(httplimit.New(httplimit.Config{Rules: []httplimit.Rule{
		{Key: v.Claim("sub"), Limit: weir.PerMinute(99)}, {Key: v.Claim("org"), Limit: weir.PerMinute(99)},
	}}))
	for _, token := range []string{
		s.sign(jwt.MapClaims{"aud": "api"}), "junk", "junk", newSigner("2").token(), newSigner("1").token(), s.token(),
		s.sign(jwt.MapClaims{"aud": "api", "exp": 1}), s.sign(jwt.MapClaims{"aud": "api", "nbf": 1e10}),
	} {
		limits.Explain(bearing(token))
	}
	want := []Failure{Malformed, Malformed, UnknownKey, BadSignature, WrongClaims, Expired, NotYetValid}
	if !slices.Equal(failures, want) {
		t.Errorf("got %v, want %v", failures, want)
	}
}

func TestNamespacedAndListClaims(t *testing.T) {
	s := newSigner("1")
	v := (&provider{status: 200, body: document(s)}).verifier()
	request := bearing(s.sign(jwt.MapClaims{
		"https://example.org/org": "acme", "orgs": []any{7, "b"}, "none": []any{},
		"https://example.org/claims": map[string]any{"a.b": map[string]any{"roles": []string{"staff", "free", "Paid"}}},
	}))
	for name, want := range map[string]string{"https://example.org/org": `"acme"`, "orgs": `"7"`, "none": "192.0.2.1"} {
		rule := httplimit.Rule{
			Key: v.Claim(name), Plan: v.Claim("https://example.org/claims.a.b.roles"),
			Plans: map[string]weir.Limit{"free": weir.PerMinute(1), "paid": weir.PerMinute(9)},
		}
		applied := weir.Must(httplimit.New(httplimit.Config{Rules: []httplimit.Rule{rule}})).Explain(request).Rules[0]
		if got := rule.Key.Describe(applied.Check.Key); got != want || applied.Plan != "paid" {
			t.Errorf("%s is %s on the plan %q", name, got, applied.Plan)
		}
	}
}

func TestTheCacheIsBoundedAndKeepsJunkApart(t *testing.T) {
	c, keys, now := newCache(1<<20), &keySet{}, time.Now()
	c.add(&verdict{token: "good", keys: keys, until: now.Add(time.Hour)})
	for i := range 20_000 {
		c.add(&verdict{token: fmt.Sprint("junk", i), keys: keys, until: now.Add(time.Hour), failure: Malformed})
	}
	if c.find("good", keys, now) == nil {
		t.Error("junk pushed a good token out")
	}
	for i := range 20_000 {
		c.add(&verdict{token: fmt.Sprint("good", i), keys: keys, until: now.Add(time.Hour)})
	}
	held := 0
	for i := range c.good {
		held += len(c.good[i].verdicts)
	}
	if held < 4000 || held*verdictBytes > 1<<20 {
		t.Errorf("1 MiB holds %d tokens", held)
	}
}

func FuzzJWKS(f *testing.F) {
	s := newSigner("1")
	f.Add(document(s))
	f.Add([]byte(`{"keys": [null, {"kty": "RSA", "n": "", "e": "AA"}, {"kty": "EC", "crv": "P-256"}]}`))
	forged := signer{"1", jwt.SigningMethodEdDSA, newSigner("").key}.token()
	f.Fuzz(func(t *testing.T, text []byte) {
		set, err := readJWKS(text)
		if err != nil {
			return
		}
		if _, err := jwt.Parse(forged, set.candidates); err == nil {
			t.Errorf("%q verifies a stranger's token", text)
		}
	})
}
