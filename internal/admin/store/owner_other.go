//go:build !unix

package store

// matchOwner has nothing to do where a file inherits its folder's permissions.
func matchOwner(_, _ string) error { return nil }
