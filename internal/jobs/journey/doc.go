// Package journey tests workers, codes, opening times and draws through the built command.
package journey
