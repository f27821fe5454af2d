//go:build !linux

package listener

import (
	"context"
	"errors"
	"syscall"
)

func connectionsForFiles(wanted int) int { return wanted }

func peekAt(uintptr) peeked { return peekedNothing }

// Only Linux has hangUps. Without them the front is not used, and nothing below is called.
type hangUps struct{}

func newHangUps() (*hangUps, error) { return nil, nil }

func (*hangUps) watch(context.Context, syscall.RawConn, context.CancelFunc) {}

func (*hangUps) close() {}

func receive(uintptr, []byte) (int, error) { return 0, errors.ErrUnsupported }

func trySend(uintptr, []byte) int { return 0 }
