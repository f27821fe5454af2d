package admin

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"

	"github.com/weir/weir/internal/rules"
)

// ErrUnknownToken is the refusal of a token that is wrong, or has been revoked.
var ErrUnknownToken = Error{
	Status: http.StatusUnauthorized,
	Err:    errors.New("send the admin token, or that of an account which is not revoked, as Authorization: Bearer TOKEN"),
}

// Access says whose tokens are accepted.
type Access struct {
	// Token is the admin token. It works whatever has become of the accounts' store.
	Token string
	// Identify returns whose any other token, or a session, is, or ErrUnknownToken.
	Identify func(ctx context.Context, token string) (Person, error)
}

// require lets through only those with a good token, and tells next who they are.
func (a Access) require(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		person, err := a.identify(r)
		if errors.Is(err, ErrUnknownToken) {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		if err != nil {
			Fail(w, r, err)
			return
		}
		next.ServeHTTP(w, WithCaller(r, person))
	})
}

// TokenOf returns the token or the session that a call carries.
func TokenOf(r *http.Request) string { return rules.Credential(r.Header.Get("Authorization")) }

func (a Access) identify(r *http.Request) (Person, error) {
	token := TokenOf(r)
	if token == "" {
		return Person{}, ErrUnknownToken
	}
	want, got := sha256.Sum256([]byte(a.Token)), sha256.Sum256([]byte(token))
	if subtle.ConstantTimeCompare(want[:], got[:]) == 1 {
		return TokenHolder, nil
	}
	return a.Identify(r.Context(), token)
}

func requireRole(least Role, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		role := Caller(r).Role
		if !role.Includes(least) {
			Fail(w, r, Error{http.StatusForbidden, fmt.Errorf("this needs the role %s, and yours is %s", least, role)})
			return
		}
		next.ServeHTTP(w, r)
	})
}

func serveCaller(r *http.Request) (Person, error) { return Caller(r), nil }
