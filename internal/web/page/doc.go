// Package page gives every page that visitors see one layout, stylesheet, choice
// of language and Content Security Policy, and serves their files.
//
// # The waiting page
//
// It holds its scripts, the stylesheet and the logo, so a newcomer makes one request before polling. The policy
// allows them by their hashes. A logo over 8 KiB stays a file of its own. So does the stylesheet if it is over 32
// KiB with Weir's, or has url(, image-set( or @import. The solver's worker is fetched only when there is a
// challenge.
//
// # Trying again
//
// A page retries a random few seconds late, so that a crowd spreads out. After a 502, a 504, or a 503 with no known
// wait, it retries in 10 to 25 seconds, and less often each time. If there is no connection, it says so and waits
// for one. A kept form's fields keep their bytes, in any character encoding. Another site's form is never resent,
// as that would defeat the upstream's protection against forged requests. A refused form's page has no language
// links, since following one would lose the answers.
//
// When a script's download fails, or stalls for ten seconds, the page fetches it from another address until it
// arrives, and says so from the second failure. A static site holds three spare copies of its scripts for this.
//
// # Browsers
//
// A browser that is too old is told so, unless its page can move on without a script. The tests in e2e/pages hold
// every script and stylesheet to the oldest supported versions, with esbuild, TypeScript and a list of newer
// features. They do not run those browsers. They drive the pages in Chromium at 360 px and check them with
// axe-core. To keep their screenshots:
//
//	mkdir /tmp/shots && WEIR_SCREENSHOTS=/tmp/shots go test -C e2e -count=1 -run Browser ./pages ./room
package page
