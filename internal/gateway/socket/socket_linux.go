package socket

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// CanExchange says whether Exchange works on this system.
const CanExchange = true

// A Conn is a connection that reads and writes with recv and send. They skip
// the kernel's file layer and, as they never block, the Go scheduler's bookkeeping.
type Conn struct {
	Stream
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

func (t *transfer) begin(p []byte) {
	t.bytes = p
	t.moved = 0
	t.errno = 0
}

// New wraps a connection.
func New(conn Stream) *Conn {
	c := &Conn{Stream: conn}
	c.raw, _ = conn.SyscallConn() // fails only for a nil connection
	c.in.step = c.receive
	c.out.step = c.send
	return c
}

// Read is for one goroutine at a time.
func (c *Conn) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	c.in.begin(p)
	n, err := c.finish(&c.in, "read", c.raw.Read(c.in.step))
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

// Write is for one goroutine at a time.
func (c *Conn) Write(p []byte) (int, error) {
	c.out.begin(p)
	return c.finish(&c.out, "write", c.raw.Write(c.out.step))
}

// Exchange sends a request and reads the start of the reply. It looks before it sends, not after, and so sends
// nothing to a peer that has closed or has spoken out of turn. If the kernel took less than the whole request,
// it returns the rest and reads nothing.
func (c *Conn) Exchange(request, reply []byte) (n int, unsent []byte, err error) {
	c.request = request
	n, err = c.Read(reply)
	unsent = c.request
	c.request = nil
	switch {
	case len(unsent) == 0:
		return n, nil, err
	case len(unsent) < len(request):
		return 0, unsent, nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return 0, unsent, err
	default:
		return 0, unsent, ErrStale
	}
}

func (c *Conn) receive(fd uintptr) (done bool) {
	n, errno := transferBytes(unix.SYS_RECVFROM, fd, c.in.bytes, 0)
	if errno != unix.EAGAIN {
		c.in.moved = n
		c.in.errno = errno
		return true
	}
	if len(c.request) > 0 {
		sent, _ := transferBytes(unix.SYS_SENDTO, fd, c.request, unix.MSG_NOSIGNAL)
		c.request = c.request[sent:]
	}
	return len(c.request) > 0
}

func (c *Conn) send(fd uintptr) (done bool) {
	for c.out.moved < len(c.out.bytes) && c.out.errno == 0 {
		sent, errno := transferBytes(unix.SYS_SENDTO, fd, c.out.bytes[c.out.moved:], unix.MSG_NOSIGNAL)
		if errno == unix.EAGAIN {
			return false
		}
		c.out.moved += sent
		c.out.errno = errno
	}
	return true
}

// finish words errors as package net does, since net/http tells them apart by Op.
func (c *Conn) finish(t *transfer, op string, err error) (int, error) {
	t.bytes = nil
	if failure, ok := err.(*net.OpError); ok { //nolint:errorlint // straight from RawConn
		failure.Op = op
	} else if t.errno != 0 {
		cause := os.NewSyscallError(op, t.errno)
		err = &net.OpError{Op: op, Net: c.RemoteAddr().Network(), Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: cause}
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
