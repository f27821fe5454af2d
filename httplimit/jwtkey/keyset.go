package jwtkey

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A keySet never changes. A rotation makes a new one, which voids what was verified with the old.
type keySet struct{ keys []signingKey }

type signingKey struct {
	// id and algorithm are empty if the key does not state them, and then fit any token.
	id, algorithm string
	key           jwt.VerificationKey
}

var errUnknownKey = errors.New("no key has the token's kid and algorithm")

// candidates is a jwt.Keyfunc.
func (s *keySet) candidates(token *jwt.Token) (any, error) {
	id, _ := token.Header["kid"].(string)
	var found jwt.VerificationKeySet
	for _, key := range s.keys {
		sameID := id == "" || key.id == "" || key.id == id
		if sameID && (key.algorithm == "" || key.algorithm == token.Method.Alg()) {
			found.Keys = append(found.Keys, key.key)
		}
	}
	if len(found.Keys) == 0 {
		return nil, errUnknownKey
	}
	return found, nil
}

// readJWKS passes over keys that it cannot use, as RFC 7517 asks, unless that leaves none.
// A list that is empty withdraws every key.
func readJWKS(text []byte) (*keySet, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return nil, err
	}
	var document struct {
		Keys    []json.RawMessage `json:"keys"`
		JWKSURI string            `json:"jwks_uri"`
	}
	if err := json.Unmarshal(text, &document); err != nil {
		return nil, fmt.Errorf("it is not a JSON Web Key Set: %w", err)
	}
	if document.Keys == nil && document.JWKSURI != "" {
		return nil, fmt.Errorf("it is a discovery document; give its jwks_uri, %q", document.JWKSURI)
	}
	if document.Keys == nil {
		return nil, errors.New(`it is not a JSON Web Key Set, which has a list called "keys"`)
	}
	set := &keySet{}
	var unusable error
	for i, entry := range document.Keys {
		key, err := readJWK(entry)
		if err != nil {
			unusable = fmt.Errorf("none of its keys can verify a token; key %d: %w", i+1, err)
			continue
		}
		set.keys = append(set.keys, key)
	}
	if len(set.keys) == 0 && unusable != nil {
		return nil, unusable
	}
	return set, nil
}

func readJWK(text []byte) (signingKey, error) {
	var key jose.JSONWebKey
	if err := key.UnmarshalJSON(text); err != nil {
		return signingKey{}, err
	}
	if key.Use != "" && key.Use != "sig" {
		return signingKey{}, fmt.Errorf(`its use is %q, not "sig"`, key.Use)
	}
	public := key.Public()
	if !public.Valid() {
		return signingKey{}, errors.New("it is not an RSA, ECDSA or Ed25519 key")
	}
	return signingKey{id: key.KeyID, algorithm: key.Algorithm, key: public.Key}, nil
}

func readPEM(text []byte) (*keySet, error) {
	set := &keySet{}
	// Joining files that an editor has saved leaves a byte-order mark before each.
	text = bytes.ReplaceAll(text, []byte("\ufeff-----"), []byte("-----"))
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		var key jwt.VerificationKey
		var err error
		switch block.Type {
		case "CERTIFICATE":
			var certificate *x509.Certificate
			if certificate, err = x509.ParseCertificate(block.Bytes); err == nil {
				key = certificate.PublicKey
			}
		case "RSA PUBLIC KEY":
			key, err = x509.ParsePKCS1PublicKey(block.Bytes)
		case "PUBLIC KEY":
			key, err = x509.ParsePKIXPublicKey(block.Bytes)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", block.Type, err)
		}
		switch key.(type) {
		case *rsa.PublicKey, *ecdsa.PublicKey, ed25519.PublicKey:
			set.keys = append(set.keys, signingKey{key: key})
		default:
			return nil, fmt.Errorf("a %s is not an RSA, ECDSA or Ed25519 public key", block.Type)
		}
	}
	// The decoder passes over what it cannot read.
	if begun := bytes.Count(text, []byte("-----BEGIN")); begun > len(set.keys) {
		return nil, fmt.Errorf("only %d of the %d PEM blocks can be read; copy the others again, with their line breaks",
			len(set.keys), begun)
	}
	if len(set.keys) == 0 {
		return nil, errors.New(`no PEM key found; it starts with "-----BEGIN PUBLIC KEY-----"`)
	}
	return set, nil
}
