package page

import (
	"crypto/sha256"
	"encoding/base64"

	"github.com/weir/weir/internal/stage"
)

const pageType = "text/html; charset=utf-8"

// A meta element cannot carry this part of a policy.
const framePolicy = "; frame-ancestors 'self'"

// plainPolicy is the header of a page that fetches its files.
var plainPolicy = policy("", "", "") + framePolicy

// policy returns the Content Security Policy of a page that holds a script and a style, and calls
// another origin. Each may be empty.
//
// It has no form-action, which browsers also apply to the redirect that follows a
// form: a held submission may lead on to a payment or sign-in site.
func policy(script, style, origin string) string {
	text := "default-src 'self'; script-src 'self' " + hashSource(watchdog)
	if script != "" {
		text += " " + hashSource(script)
	}
	text += "; img-src 'self' data:; object-src 'none'; base-uri 'none'"
	if style != "" {
		text += "; style-src 'self' " + hashSource(style)
	}
	if origin != "" {
		text += "; connect-src 'self' " + origin
	}
	return text
}

// hashSource returns what allows an inline script or style in a policy.
func hashSource(inline string) string {
	sum := sha256.Sum256([]byte(inline))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func protect(header *stage.Header, policy string) {
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
}

// describePage sets the headers of a page that is for one visitor only.
func describePage(header *stage.Header, policy string) {
	protect(header, policy)
	header.Set("Content-Type", pageType)
	header.Set("Cache-Control", "no-store")
}
