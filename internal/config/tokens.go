package config

import (
	"crypto/tls"
	"net/http"
	"os"
	"strings"

	"github.com/weir/weir/httplimit/jwtkey"
)

// Tokens is what verifies the tokens that the limits read.
type Tokens struct {
	Verifier *jwtkey.Verifier
	// JWKS is nil if the keys are fixed.
	JWKS *jwtkey.JWKS
	// OnFailure may be replaced before the first request.
	OnFailure func(jwtkey.Failure)
}

// Tokens returns what ReadLimits has made, or nil if the file has no jwt.
func (f *File) Tokens() *Tokens {
	if f.JWT == nil {
		return nil
	}
	return f.JWT.tokens
}

func (f *File) readJWT() (err error) {
	settings := f.JWT
	if settings == nil {
		return nil
	}
	tokens := &Tokens{OnFailure: func(jwtkey.Failure) {}}
	tokens.JWKS, err = settings.openJWKS()
	if err != nil {
		return err
	}
	options := jwtkey.Options{
		Secret: []byte(settings.Secret), JWKS: tokens.JWKS, Issuer: settings.Issuer, Audience: settings.Audience,
		Header: settings.Header, Cookie: settings.Cookie, CacheBytes: int(settings.Cache),
		OnFailure: func(failure jwtkey.Failure) { tokens.OnFailure(failure) },
	}
	if settings.PublicKey != "" {
		options.PublicKeys, err = os.ReadFile(string(settings.PublicKey))
		if err != nil {
			return settings.Wrap("public_key", err)
		}
	}
	tokens.Verifier, err = jwtkey.New(options)
	settings.tokens = tokens
	return f.Wrap("jwt", err)
}

// openJWKS reads a file, but fetches no URL.
func (j *JWT) openJWKS() (*jwtkey.JWKS, error) {
	isURL := strings.Contains(j.JWKS, "://")
	switch {
	case j.JWKSCA != "" && !isURL:
		return nil, j.Errorf("jwks_ca", "it needs a URL in jwks")
	case j.JWKS == "" && j.Has("jwks_refresh"):
		return nil, j.Errorf("jwks_refresh", "it needs jwks")
	case j.JWKS == "":
		return nil, nil
	}
	options := jwtkey.JWKSOptions{Refresh: j.JWKSRefresh}
	if isURL {
		roots, err := readRoots(j.JWKSCA)
		if err != nil {
			return nil, j.Wrap("jwks_ca", err)
		}
		options.URL = strings.TrimSpace(j.JWKS)
		// Fetches are minutes apart, and a reload must leave no connection behind.
		options.Transport = &http.Transport{
			Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true,
			TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		}
	} else {
		options.File = string(j.Resolve(j.JWKS))
	}
	jwks, err := jwtkey.NewJWKS(options)
	return jwks, j.Wrap("jwks", err)
}
