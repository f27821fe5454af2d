// Package takeover keeps listening sockets open from one process to the next, so that a restart refuses no
// connection. They come from the process that is being replaced, or from systemd. Only Linux has either.
package takeover

import (
	"log/slog"
	"net"
	"slices"
	"sync"
)

// Sockets are a process's listening sockets. Listen and Offer are for its start, and PassOn for its end.
type Sockets struct {
	// address is the public one, by which the next process finds this one.
	address string
	open    func(address string) (*net.TCPListener, error)
	log     *slog.Logger
	// unclaimed came from before, and nothing has asked for them yet.
	unclaimed []*net.TCPListener
	used      []*net.TCPListener
	kept      bool

	// successors is nil until Offer, and if that fails.
	successors *net.UnixListener
	mu         sync.Mutex
	successor  *net.UnixConn
	closed     bool
}

// New returns the sockets of a process whose public address this is. open makes one that was not inherited.
func New(address string, open func(address string) (*net.TCPListener, error), log *slog.Logger) *Sockets {
	return &Sockets{address: address, open: open, log: log}
}

// Listen returns the inherited socket for an address, or else a new one.
func (s *Sockets) Listen(address string) (*net.TCPListener, error) {
	wanted, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	// An address that has changed may still need the port of an old one.
	var socket *net.TCPListener
	s.unclaimed = slices.DeleteFunc(s.unclaimed, func(inherited *net.TCPListener) bool {
		bound := inherited.Addr().(*net.TCPAddr)
		switch {
		case bound.Port != wanted.Port:
			return false
		case socket == nil && (bound.IP.Equal(wanted.IP) || (isEveryInterface(bound) && isEveryInterface(wanted))):
			socket = inherited
		case isEveryInterface(bound) || isEveryInterface(wanted):
			s.discard(inherited)
		default:
			return false
		}
		return true
	})
	if socket == nil {
		socket, err = s.open(address)
		if err != nil {
			return nil, err
		}
	}
	s.used = append(s.used, socket)
	return socket, nil
}

func isEveryInterface(address *net.TCPAddr) bool {
	return address.IP == nil || address.IP.IsUnspecified()
}

func (s *Sockets) discard(socket *net.TCPListener) {
	s.removeFromSystemd(socket)
	_ = socket.Close()
}

// Offer comes after the last Listen. It closes the inherited sockets that are no
// longer wanted, and lets the next process have the others.
func (s *Sockets) Offer() {
	for _, socket := range s.unclaimed {
		s.discard(socket)
	}
	s.unclaimed = nil
	if err := s.storeInSystemd(); err != nil {
		s.log.Warn("systemd could not be given the sockets, so a restart will refuse connections", "cause", err.Error())
	}
	if err := s.listenForSuccessor(); err != nil {
		s.log.Warn("a new process cannot take over from this one, so a restart will refuse connections",
			"cause", err.Error())
	}
}

// AreKept reports whether systemd holds the sockets open when this process has gone.
func (s *Sockets) AreKept() bool { return s.kept }

// Close tells the next process that the files in data_dir are free, and ends PassOn. The sockets stay as they are.
func (s *Sockets) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	// This goes first, since the next process will want its name.
	if s.successors != nil {
		_ = s.successors.Close()
	}
	if s.successor != nil {
		_ = s.successor.Close()
	}
}
