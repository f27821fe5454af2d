package listener

import (
	"io"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// receive returns syscall.EAGAIN if nothing has arrived.
func receive(fd uintptr, p []byte) (int, error) {
	n, errno := transfer(unix.SYS_RECVFROM, fd, p, 0)
	switch {
	case errno != 0:
		return 0, errno
	case n == 0:
		return 0, io.EOF
	default:
		return n, nil
	}
}

// trySend returns how much the kernel took at once. It leaves a failure for the next write to find.
func trySend(fd uintptr, p []byte) int {
	n, _ := transfer(unix.SYS_SENDTO, fd, p, unix.MSG_NOSIGNAL)
	return n
}

func peekAt(fd uintptr) peeked {
	var first [1]byte
	n, errno := transfer(unix.SYS_RECVFROM, fd, first[:], unix.MSG_PEEK)
	switch {
	case errno == unix.EAGAIN:
		return peekedNothing
	case n > 0:
		return peekedBytes
	default:
		return peekedEnd
	}
}

// transfer skips the scheduler's bookkeeping, which is only for calls that can block.
func transfer(call, fd uintptr, p []byte, flags uintptr) (int, syscall.Errno) {
	start := unsafe.Pointer(unsafe.SliceData(p))
	for {
		n, _, errno := syscall.RawSyscall6(call, fd, uintptr(start), uintptr(len(p)), flags, 0, 0)
		if errno == 0 {
			return int(n), 0
		}
		if errno != unix.EINTR {
			return 0, errno
		}
	}
}

// connectionsForFiles leaves each client a file for its upstream, and some for everything else.
func connectionsForFiles(wanted int) int {
	var files unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &files) != nil {
		return wanted
	}
	return int(min(uint64(wanted), max(files.Cur/2, 128)-64))
}
