// Package journey holds the tests that use forms as people do: through the built
// binary, real databases and Chromium.
package journey
