//go:build !linux

package takeover

import (
	"context"
	"net"
)

// Inherit finds nothing on this system.
func (*Sockets) Inherit(context.Context) error { return nil }

// PassOn finds nobody on this system.
func (*Sockets) PassOn() bool { return false }

func (*Sockets) listenForSuccessor() error { return nil }

func (*Sockets) storeInSystemd() error { return nil }

func (*Sockets) removeFromSystemd(*net.TCPListener) {}
