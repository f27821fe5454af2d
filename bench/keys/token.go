package main

import (
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/httplimit/jwtkey"
	"github.com/weir/weir/internal/rules"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/testenv"
)

// measureTokens times reading a claim from a request's head, which includes reading the clock.
func measureTokens(r *rig.Run) {
	public, private, err := ed25519.GenerateKey(nil)
	r.Check(err)
	set := fmt.Sprintf(`{"keys": [{"kty": "OKP", "crv": "Ed25519", "x": %q}]}`, base64.RawURLEncoding.EncodeToString(public))
	jwks, err := jwtkey.NewJWKS(jwtkey.JWKSOptions{File: testenv.WriteFile(r, r.TempDir(), "jwks.json", set)})
	r.Check(err)
	for _, users := range []int{1, 1000, min(50_000, *keyCount)} {
		verifier, err := jwtkey.New(jwtkey.Options{JWKS: jwks})
		r.Check(err)
		key := rules.Key(verifier.Claim("sub"))
		headers := make([]string, users)
		for i := range headers {
			claims := jwt.MapClaims{
				"sub": fmt.Sprint("user-", i), "exp": time.Now().Add(time.Hour).Unix(), "scope": strings.Repeat("read ", 80),
			}
			token, err := jwt.NewWithClaims(jwt.SigningMethodEdDSA, claims).SignedString(private)
			r.Check(err)
			headers[i] = "Bearer " + token
		}
		first := timeTokens(r, key, headers, users)
		rand.Shuffle(users, func(i, j int) { headers[i], headers[j] = headers[j], headers[i] })
		again := rig.Medians(*rounds, func() float64 { return timeTokens(r, key, headers, 200_000) })[0]
		rig.Row(fmt.Sprintf("A token of %d bytes seen before, among %d", len(headers[0]), users),
			fmt.Sprintf("%.0f ns (%.0f µs when new)", again, first/1000), "under 1 µs")
	}
}

// timeTokens returns the nanoseconds for each request.
func timeTokens(r *rig.Run, key rules.Key, headers []string, requests int) float64 {
	var request stage.Request
	began := time.Now()
	for i := range requests {
		request.Reset()
		request.Context = context.Background()
		request.Header.Add("Authorization", headers[i%len(headers)])
		if key.Of(&request) == "" {
			r.Fatalf("a good token was not believed")
		}
	}
	return float64(time.Since(began)) / float64(requests)
}
