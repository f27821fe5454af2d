//go:build race

package norace

const hasDetector = true
