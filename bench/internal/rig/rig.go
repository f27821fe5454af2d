// Package rig is what the benchmark programs share: a lifetime for the servers
// they start, wrk, and tables of medians.
package rig

import (
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
)

// Pin the thing measured to one core, and everything else to the other.
var (
	OnMeasuredCore = []string{"taskset", "-c", "0"}
	OnOtherCore    = []string{"taskset", "-c", "1"}
)

// A Run is a testenv.T outside a test.
type Run struct {
	mu       sync.Mutex
	cleanups []func()
}

// Main calls work, and stops what it started however it ends.
func Main(work func(*Run)) {
	r := &Run{}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() { r.Fatalf("stopped by %v", <-signals) }()
	defer r.cleanUp(0)
	work(r)
}

// Scope calls work, and stops what it started.
func (r *Run) Scope(work func()) {
	defer r.cleanUp(len(r.cleanups))
	work()
}

func (r *Run) cleanUp(keep int) {
	r.mu.Lock()
	due := slices.Clone(r.cleanups[keep:])
	r.cleanups = r.cleanups[:keep]
	r.mu.Unlock()
	for _, cleanup := range slices.Backward(due) {
		cleanup()
	}
}

// Helper does nothing.
func (r *Run) Helper() {}

// Fatalf ends the program.
func (r *Run) Fatalf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, format+"\n", args...)
	r.cleanUp(0)
	os.Exit(1)
}

// Check ends the program on an error.
func (r *Run) Check(err error) {
	if err != nil {
		r.Fatalf("%v", err)
	}
}

// Cleanup adds a step for the end of the current Scope.
func (r *Run) Cleanup(step func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cleanups = append(r.cleanups, step)
}

// TempDir returns a folder that lasts until the end of the current Scope.
func (r *Run) TempDir() string {
	dir, err := os.MkdirTemp("", "weir-bench-")
	r.Check(err)
	r.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
