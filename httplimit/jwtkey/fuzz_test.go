package jwtkey

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"slices"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/weir/weir"
)

// No key in a file is passed over in silence, which would turn its users into strangers.
func FuzzPublicKeys(f *testing.F) {
	public := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)).Public()
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: weir.Must(x509.MarshalPKIXPublicKey(public))}))
	for _, seed := range []string{
		key, "\ufeff" + key + key, "old:\r\n" + strings.ReplaceAll(key+key, "\n", "\r\n"),
		strings.Replace(key, "MC", "M!", 1) + key,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		v, err := New(Options{PublicKeys: []byte(text)})
		if err == nil && len(v.fixed.keys) != strings.Count(text, "-----BEGIN") {
			t.Errorf("%d keys were read from %q", len(v.fixed.keys), text)
		}
	})
}

func FuzzOnlySignedClaimsAreBelieved(f *testing.F) {
	secret := []byte(strings.Repeat("s", minSecretBytes))
	claims := jwt.MapClaims{"sub": "u1", "org": map[string]int{"id": 7}}
	good := weir.Must(jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(secret))
	f.Add(good, "sub")
	f.Add(good, "org.id")
	f.Add(weir.Must(jwt.NewWithClaims(jwt.SigningMethodNone, claims).SignedString(jwt.UnsafeAllowNoneSignatureType)), "sub")
	signed := good[:strings.LastIndex(good, ".")+1]
	f.Fuzz(func(t *testing.T, token, name string) {
		v := weir.Must(New(Options{Secret: secret}))
		v.Claim(name)
		got := strings.Join(slices.Concat(v.judge(t.Context(), token, 1).claims...), ",")
		want := map[string]string{"sub": "u1", "org.id": "7"}[name]
		if (got != "" && (got != want || !strings.HasPrefix(token, signed))) || (token == good && got != want) {
			t.Errorf("%q has the %q %q", token, name, got)
		}
	})
}
