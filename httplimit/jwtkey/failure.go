package jwtkey

import (
	"errors"

	"github.com/golang-jwt/jwt/v5"
)

// A Failure is why a token was not believed.
type Failure string

// The failures.
const (
	Malformed    Failure = "malformed"
	UnknownKey   Failure = "unknown_key"
	BadSignature Failure = "signature"
	Expired      Failure = "expired"
	NotYetValid  Failure = "not_yet_valid"
	WrongClaims  Failure = "issuer_or_audience"
)

// Failures lists every Failure.
func Failures() []Failure {
	return []Failure{Malformed, UnknownKey, BadSignature, Expired, NotYetValid, WrongClaims}
}

func failureOf(err error) Failure {
	switch {
	case errors.Is(err, errUnknownKey):
		return UnknownKey
	case errors.Is(err, jwt.ErrTokenSignatureInvalid):
		return BadSignature
	case errors.Is(err, jwt.ErrTokenExpired):
		return Expired
	case errors.Is(err, jwt.ErrTokenNotValidYet):
		return NotYetValid
	case errors.Is(err, jwt.ErrTokenInvalidClaims):
		return WrongClaims
	default:
		return Malformed
	}
}
