package gateway

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const hasDirectPath = true

// A socket is a TCP connection that reads and writes with recv and send. They skip
// the kernel's file layer and, as they never block, the Go scheduler's bookkeeping.
type socket struct {
	*net.TCPConn
	raw     syscall.RawConn
	in, out transfer
	// request is what remains to be sent of an exchange.
	request []byte
}

// A transfer holds a callback's arguments and results, so that no call needs a closure.
type transfer struct {
	step  func(fd uintptr) (done bool)
	bytes []byte
	moved int
	errno syscall.Errno
}

func newSocket(conn *net.TCPConn) *socket {
	s := &socket{TCPConn: conn}
	s.raw, _ = conn.SyscallConn() // fails only for a nil connection
	s.in.step, s.out.step = s.receive, s.send
	return s
}

// Read is for one goroutine at a time.
func (s *socket) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	s.in.bytes, s.in.moved, s.in.errno = p, 0, 0
	err := s.raw.Read(s.in.step)
	if n, err := s.finish(&s.in, "read", err); n > 0 || err != nil {
		return n, err
	}
	return 0, io.EOF
}

// Write is for one goroutine at a time.
func (s *socket) Write(p []byte) (int, error) {
	s.out.bytes, s.out.moved, s.out.errno = p, 0, 0
	return s.finish(&s.out, "write", s.raw.Write(s.out.step))
}

// exchange sends a request and reads the start of the reply, without the read that
// would only say "not yet". It sends nothing to a peer that has closed or has
// spoken out of turn. If the kernel took less than the whole request, it returns
// the rest and reads nothing.
func (s *socket) exchange(request, reply []byte) (n int, unsent []byte, err error) {
	s.request = request
	n, err = s.Read(reply)
	switch unsent, s.request = s.request, nil; {
	case len(unsent) == 0:
		return n, nil, err
	case len(unsent) < len(request):
		return 0, unsent, nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return 0, unsent, err
	default:
		return 0, unsent, errStale
	}
}

func (s *socket) receive(fd uintptr) (done bool) {
	s.in.moved, s.in.errno = transferBytes(unix.SYS_RECVFROM, fd, s.in.bytes, 0)
	if s.in.errno != unix.EAGAIN {
		return true
	}
	if s.in.errno = 0; len(s.request) > 0 {
		sent, _ := transferBytes(unix.SYS_SENDTO, fd, s.request, unix.MSG_NOSIGNAL)
		s.request = s.request[sent:]
	}
	return len(s.request) > 0
}

func (s *socket) send(fd uintptr) (done bool) {
	for s.out.moved < len(s.out.bytes) {
		sent, errno := transferBytes(unix.SYS_SENDTO, fd, s.out.bytes[s.out.moved:], unix.MSG_NOSIGNAL)
		if errno == unix.EAGAIN {
			return false
		}
		if s.out.moved, s.out.errno = s.out.moved+sent, errno; errno != 0 {
			break
		}
	}
	return true
}

// finish words errors as package net does, since net/http tells them apart by Op.
func (s *socket) finish(t *transfer, op string, err error) (int, error) {
	t.bytes = nil
	if failure, ok := err.(*net.OpError); ok { //nolint:errorlint // straight from RawConn
		failure.Op = op
	} else if t.errno != 0 {
		err = &net.OpError{Op: op, Net: "tcp", Source: s.LocalAddr(), Addr: s.RemoteAddr(), Err: os.NewSyscallError(op, t.errno)}
	}
	return t.moved, err
}

func transferBytes(call, fd uintptr, p []byte, flags uintptr) (int, syscall.Errno) {
	for {
		n, _, errno := syscall.RawSyscall6(call, fd, uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), flags, 0, 0)
		if errno == 0 {
			return int(n), 0
		}
		if errno != unix.EINTR {
			return 0, errno
		}
	}
}

// mostConnections leaves each client a file for its upstream, and some for everything else.
func mostConnections(wanted int) int {
	var files unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &files) != nil {
		return wanted
	}
	return int(min(uint64(wanted), max(files.Cur/2, 128)-64))
}
