package takeover

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Two releases speak to each other here, so this must stay as it is. The new process connects to an abstract
// Unix socket, which is named after the public address and, like it, belongs to the network namespace. Once the old
// one has been told to stop, it sends a message for each socket, then one with none, and closes when its files are free.
const (
	network    = "unixpacket"
	namePrefix = "@weir/takeover/1/"
)

// patience is how long a new process waits for the old one's signal, and again for its files.
const patience = 30 * time.Second

// rendezvous returns nil for an address whose port the kernel chooses.
func (s *Sockets) rendezvous() *net.UnixAddr {
	address, err := net.ResolveTCPAddr("tcp", s.address)
	if err != nil || address.Port == 0 {
		return nil
	}
	if isEveryInterface(address) {
		address.IP = nil
	}
	return &net.UnixAddr{Net: network, Name: namePrefix + address.String()}
}

// Inherit takes the sockets that systemd has passed. If another Weir has the public address,
// it waits for that to be told to stop, takes its sockets, and returns once its files are free.
func (s *Sockets) Inherit(ctx context.Context) error {
	s.inheritFromSystemd()
	predecessor, pid := s.findPredecessor()
	if predecessor == nil {
		return nil
	}
	defer predecessor.Close()
	defer context.AfterFunc(ctx, func() { _ = predecessor.Close() })()
	s.log.Info("another weir has the address; this one takes over when that gets SIGTERM",
		"pid", pid, "within", patience.String())
	for {
		_ = predecessor.SetReadDeadline(time.Now().Add(patience))
		err := s.receive(predecessor)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, os.ErrDeadlineExceeded):
			return fmt.Errorf("%s is in use by another weir, process %d; "+
				"send that SIGTERM to have this one take over, or give listen another port", s.address, pid)
		case err != nil:
			return nil //nolint:nilerr // it has let go, or has died
		}
	}
}

func (s *Sockets) findPredecessor() (predecessor *net.UnixConn, pid int32) {
	name := s.rendezvous()
	if name == nil {
		return nil, 0
	}
	predecessor, err := net.DialUnix(network, nil, name)
	if err != nil {
		return nil, 0
	}
	pid, isOurs := peerOf(predecessor)
	if !isOurs {
		_ = predecessor.Close()
		return nil, 0
	}
	return predecessor, pid
}

// peerOf reports whether the other end is of the same user. An abstract socket has no permissions to see to that.
func peerOf(conn *net.UnixConn) (pid int32, isOurs bool) {
	raw, _ := conn.SyscallConn() // fails only for a nil connection
	_ = raw.Control(func(fd uintptr) {
		peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
		if err == nil {
			pid = peer.Pid
			isOurs = int(peer.Uid) == os.Geteuid()
		}
	})
	return pid, isOurs
}

func (s *Sockets) receive(predecessor *net.UnixConn) error {
	control := make([]byte, unix.CmsgSpace(4))
	_, length, _, _, err := predecessor.ReadMsgUnix(make([]byte, 64), control)
	if err != nil {
		return err
	}
	messages, _ := unix.ParseSocketControlMessage(control[:length]) // the kernel wrote them
	for _, message := range messages {
		fds, _ := unix.ParseUnixRights(&message)
		for _, fd := range fds {
			s.adopt(fd)
		}
	}
	return nil
}

// adopt closes fd, and keeps a copy if it is a TCP socket.
func (s *Sockets) adopt(fd int) {
	file := os.NewFile(uintptr(fd), "an inherited socket")
	defer file.Close()
	socket, err := net.FileListener(file)
	if tcp, isTCP := socket.(*net.TCPListener); isTCP {
		s.unclaimed = append(s.unclaimed, tcp)
	} else if err == nil {
		_ = socket.Close()
	}
}

func (s *Sockets) listenForSuccessor() (err error) {
	if name := s.rendezvous(); name != nil {
		s.successors, err = net.ListenUnix(network, name)
	}
	return err
}

// PassOn waits for the next process, and gives it the sockets that are still open. It returns false after Close.
func (s *Sockets) PassOn() bool {
	for s.successors != nil {
		successor, err := s.successors.AcceptUnix()
		if err != nil {
			return false
		}
		if s.passTo(successor) {
			return true
		}
		_ = successor.Close()
	}
	return false
}

// passTo fails for a stranger, and for a process that has given up waiting.
func (s *Sockets) passTo(successor *net.UnixConn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, isOurs := peerOf(successor); !isOurs || s.closed {
		return false
	}
	for _, socket := range s.used {
		_ = send(successor, socket, "socket") // the successor opens anew one that is closed already
	}
	if _, err := successor.Write([]byte("done")); err != nil {
		return false
	}
	s.successor = successor
	return true
}

// send passes a socket, with lines of text. It avoids socket.File, whose Fd would make both copies block.
func send(to *net.UnixConn, socket *net.TCPListener, lines ...string) (err error) {
	from, _ := socket.SyscallConn() // these fail only for nil
	conn, _ := to.SyscallConn()
	text := []byte(strings.Join(lines, "\n"))
	var fromErr error
	toErr := conn.Control(func(toFD uintptr) {
		fromErr = from.Control(func(fd uintptr) {
			err = unix.Sendmsg(int(toFD), text, unix.UnixRights(int(fd)), nil, unix.MSG_NOSIGNAL)
		})
	})
	return errors.Join(err, fromErr, toErr)
}
