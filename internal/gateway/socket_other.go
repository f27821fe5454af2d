//go:build !linux

package gateway

import (
	"errors"
	"net"
)

const hasDirectPath = false

type socket struct{ *net.TCPConn }

func newSocket(conn *net.TCPConn) *socket { return &socket{conn} }

func (s *socket) exchange(request, _ []byte) (n int, unsent []byte, err error) {
	return 0, request, errors.ErrUnsupported
}

func mostConnections(wanted int) int { return wanted }
