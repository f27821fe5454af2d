//go:build !race

package norace

const hasDetector = false
