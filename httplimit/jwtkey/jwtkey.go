// Package jwtkey makes a verified JWT claim the key or the plan of a rule.
package jwtkey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/weir/weir/httplimit"
	"github.com/weir/weir/internal/rules"
	"github.com/weir/weir/internal/stage"
)

// DefaultHeader holds the token, unless Options name another.
const DefaultHeader = "Authorization"

const (
	maxTokenBytes  = 8 << 10
	minSecretBytes = 32
	leeway         = 30 * time.Second
)

// Options say which tokens are believed. Give one of Secret, PublicKeys and JWKS.
type Options struct {
	// Secret verifies HS256, HS384 and HS512. It needs at least 32 bytes.
	Secret []byte
	// PublicKeys is PEM with one or more RSA, ECDSA or Ed25519 keys or certificates.
	PublicKeys []byte
	// JWKS has such keys too, and follows their rotation.
	JWKS *JWKS
	// Issuer and Audience are checked if set. The times in a token always are.
	Issuer, Audience string
	// Header holds the token, with or without "Bearer". The default is
	// Authorization. Cookie, if set, is read when that header is absent.
	Header, Cookie string
	// CacheBytes bounds the memory for tokens already verified. The default is DefaultCacheBytes.
	CacheBytes int
	// OnFailure, if set, is told once of each request whose token a rule has read and not believed.
	OnFailure func(Failure)
}

// A Verifier checks tokens. It remembers them, so that a client's signature is
// verified once, but not beyond a token's expiry or a change of the keys.
type Verifier struct {
	options Options
	parser  *jwt.Parser
	// fixed is nil with a JWKS.
	fixed *keySet
	cache *cache

	mu sync.Mutex
	// names are the claims that verdicts keep. The list only grows.
	names []string
}

// New returns a Verifier.
func New(options Options) (v *Verifier, err error) {
	options.Header = http.CanonicalHeaderKey(cmp.Or(options.Header, DefaultHeader))
	v = &Verifier{options: options, cache: newCache(cmp.Or(options.CacheBytes, DefaultCacheBytes))}
	methods := []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}
	hasSecret, hasPEM, hasJWKS := len(options.Secret) > 0, len(options.PublicKeys) > 0, options.JWKS != nil
	switch {
	case hasJWKS && !hasSecret && !hasPEM:
	case hasJWKS || hasSecret == hasPEM:
		return nil, errors.New("give either a secret, public keys or a JWKS")
	case hasPEM:
		v.fixed, err = readPEM(options.PublicKeys)
		if err != nil {
			return nil, err
		}
	case len(options.Secret) < minSecretBytes:
		return nil, fmt.Errorf("the secret has %d bytes, and can be guessed from any token; use at least %d",
			len(options.Secret), minSecretBytes)
	default:
		methods = []string{"HS256", "HS384", "HS512"}
		v.fixed = &keySet{keys: []signingKey{{key: options.Secret}}}
	}
	checks := []jwt.ParserOption{
		jwt.WithValidMethods(methods), jwt.WithLeeway(leeway), jwt.WithJSONNumber(), jwt.WithIssuer(options.Issuer),
	}
	if options.Audience != "" {
		checks = append(checks, jwt.WithAudience(options.Audience))
	}
	v.parser = jwt.NewParser(checks...)
	return v, nil
}

// Claim returns a key for a claim that is a text, a number or a list of them. Dots reach into
// objects, or are part of a name. Of a list, a rule's key takes the first value, and its plan the
// fastest that the rule has. A request without a valid token, or without the claim, is counted by address.
func (v *Verifier) Claim(name string) httplimit.Key {
	v.mu.Lock()
	defer v.mu.Unlock()
	index := slices.Index(v.names, name)
	if index < 0 {
		index = len(v.names)
		v.names = append(v.names, name)
	}
	return httplimit.Key(rules.ByViewList("jwt:"+name, func(r *stage.Request) []string { return v.claim(r, index) }))
}

// Check says whether a request has a token, and why it is not believed. The failure is empty for a good one.
func (v *Verifier) Check(r *http.Request) (hasToken bool, failure Failure) {
	token := v.token(stage.View(r))
	if token == "" {
		return false, ""
	}
	return true, v.judge(r.Context(), token, 0).failure
}

func (v *Verifier) claim(r *stage.Request, index int) []string {
	token := v.token(r)
	if token == "" {
		return nil
	}
	verdict := v.judge(r.Context, token, index+1)
	if verdict.failure == "" {
		return verdict.claims[index]
	}
	if v.options.OnFailure != nil && !r.BadToken {
		r.BadToken = true
		v.options.OnFailure(verdict.failure)
	}
	return nil
}

func (v *Verifier) token(r *stage.Request) string {
	values := r.Header.Values(v.options.Header)
	if len(values) == 1 {
		return rules.Credential(values[0])
	}
	if len(values) == 0 && v.options.Cookie != "" {
		if cookies := r.CookiesNamed(v.options.Cookie); len(cookies) > 0 {
			return cookies[0].Value
		}
	}
	return ""
}

var oversized = &verdict{failure: Malformed}

// judge returns a verdict that, if the token is good, has at least this many claims.
func (v *Verifier) judge(ctx context.Context, token string, claims int) *verdict {
	if len(token) > maxTokenBytes {
		return oversized
	}
	now := time.Now()
	keys, jwks := v.fixed, v.options.JWKS
	if jwks != nil {
		keys = jwks.keys(ctx, now)
	}
	known := v.cache.find(token, keys, now)
	if known != nil && (known.failure != "" || len(known.claims) >= claims) {
		return known
	}
	fresh := v.verify(token, keys, now)
	// Some providers rotate a key and keep its kid, or give none.
	if jwks != nil && (fresh.failure == UnknownKey || fresh.failure == BadSignature) {
		if rotated := jwks.keysAfterMiss(ctx, now); rotated != keys {
			fresh = v.verify(token, rotated, now)
		}
	}
	v.cache.add(fresh)
	return fresh
}

func (v *Verifier) verify(token string, keys *keySet, now time.Time) *verdict {
	fresh := &verdict{keys: keys}
	claims := jwt.MapClaims{}
	if _, err := v.parser.ParseWithClaims(token, claims, keys.candidates); err != nil {
		fresh.keep(token, nil)
		fresh.failure = failureOf(err)
		fresh.until = now.Add(time.Second)
		return fresh
	}
	fresh.until = now.Add(time.Hour)
	if expiry, _ := claims.GetExpirationTime(); expiry != nil {
		fresh.until = expiry.Add(leeway)
	}
	v.mu.Lock()
	names := v.names
	v.mu.Unlock()
	values := make([][]string, len(names))
	for i, name := range names {
		values[i] = claimValues(claims, name)
	}
	fresh.keep(token, values)
	return fresh
}
