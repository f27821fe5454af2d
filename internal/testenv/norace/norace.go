// Package norace keeps long tests from the race detector when it has nothing to find in them.
package norace

import "testing"

// Only skips a test under the race detector, which makes computing ten times slower or more. It is for tests whose
// work is done by one goroutine. scripts/test finds its callers, and runs them without the detector, with -short.
func Only(t testing.TB) {
	t.Helper()
	if hasDetector {
		t.Skip("this runs without the race detector")
	}
}
