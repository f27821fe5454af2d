package listener

import (
	"encoding/binary"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// A yielder lets every goroutine that has work go first. runtime.Gosched would leave out those whose sockets
// have become ready, since the runtime polls the network only when nothing can run, or every 10 ms.
// So a yielder waits for the poller itself, on an event that it has just raised.
type yielder struct {
	event *os.File
	raw   syscall.RawConn
}

func newYielder() (*yielder, error) {
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return nil, os.NewSyscallError("eventfd", err)
	}
	y := &yielder{event: os.NewFile(uintptr(fd), "eventfd")}
	y.raw, _ = y.event.SyscallConn() // fails only for a nil file
	return y, nil
}

func (y *yielder) yield() {
	raised := false
	_ = y.raw.Read(func(fd uintptr) (done bool) {
		var count [8]byte
		if raised {
			_, _ = unix.Read(int(fd), count[:])
			return true
		}
		raised = true
		binary.NativeEndian.PutUint64(count[:], 1)
		_, err := unix.Write(int(fd), count[:])
		return err != nil
	})
}

func (y *yielder) close() { _ = y.event.Close() }
