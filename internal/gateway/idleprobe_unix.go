//go:build unix

package gateway

import (
	"errors"
	"net"
	"syscall"
)

const canProbeIdle = true

// idleProbe asks the kernel, without blocking, whether anything has arrived.
type idleProbe struct {
	raw  syscall.RawConn
	read func(fd uintptr)
	err  error
}

func (p *idleProbe) init(conn net.Conn) {
	p.raw, _ = conn.(*net.TCPConn).SyscallConn() // fails only for a nil connection
	var one [1]byte
	p.read = func(fd uintptr) { _, p.err = syscall.Read(int(fd), one[:]) }
}

func (p *idleProbe) silent() bool {
	return p.raw.Control(p.read) == nil && errors.Is(p.err, syscall.EAGAIN)
}
