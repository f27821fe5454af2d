package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

type signingKey struct {
	id      string
	public  ed25519.PublicKey
	private ed25519.PrivateKey
}

func newSigningKey() *signingKey {
	public, private, _ := ed25519.GenerateKey(nil)
	return &signingKey{id: rand.Text(), public: public, private: private}
}

// identityProvider stands in for a real one. It signs in whoever asks, so it has no route through Weir.
func identityProvider() http.Handler {
	var current atomic.Pointer[signingKey]
	current.Store(newSigningKey())

	mux := http.NewServeMux()
	mux.HandleFunc("POST /rotate", func(http.ResponseWriter, *http.Request) { current.Store(newSigningKey()) })
	mux.HandleFunc("GET /jwks.json", func(w http.ResponseWriter, _ *http.Request) {
		key := current.Load()
		writeJSON(w, map[string][]map[string]string{"keys": {{
			"kid": key.id, "kty": "OKP", "crv": "Ed25519", "x": base64.RawURLEncoding.EncodeToString(key.public),
		}}})
	})
	mux.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		key := current.Load()
		token := jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.MapClaims{
			"iss":                       "https://id.example.org",
			"aud":                       "site",
			"exp":                       time.Now().Add(time.Hour).Unix(),
			"sub":                       r.URL.Query().Get("user"),
			"https://example.org/plans": r.URL.Query()["plan"],
		})
		token.Header["kid"] = key.id
		signed, err := token.SignedString(key.private)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		_, _ = io.WriteString(w, signed)
	})
	return mux
}
