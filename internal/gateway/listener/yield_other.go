//go:build !linux

package listener

import "runtime"

// A yielder lets the goroutines that can run go first.
type yielder struct{}

func newYielder() (*yielder, error) { return &yielder{}, nil }

func (*yielder) yield() { runtime.Gosched() }

func (*yielder) close() {}
