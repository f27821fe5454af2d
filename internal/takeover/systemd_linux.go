package takeover

import (
	"encoding/hex"
	"net"
	"os"
	"strconv"
)

// firstPassedFD is where the files that systemd passes begin. See sd_listen_fds(3), and sd_notify(3) for the rest.
const firstPassedFD = 3

// inheritFromSystemd takes those of a socket unit, and those that the last process stored.
func (s *Sockets) inheritFromSystemd() {
	if os.Getenv("LISTEN_PID") != strconv.Itoa(os.Getpid()) {
		return
	}
	count, _ := strconv.Atoi(os.Getenv("LISTEN_FDS"))
	for i := range count {
		s.adopt(firstPassedFD + i)
	}
	s.kept = count > 0
}

// dialSystemd returns nil if the process is not a service that may notify.
func dialSystemd() (*net.UnixConn, error) {
	name := os.Getenv("NOTIFY_SOCKET")
	if name == "" {
		return nil, nil
	}
	return net.DialUnix("unixgram", nil, &net.UnixAddr{Net: "unixgram", Name: name})
}

// storedName is in hexadecimal, since a name may hold no colon.
func storedName(socket *net.TCPListener) string {
	return "FDNAME=" + hex.EncodeToString([]byte(socket.Addr().String()))
}

// storeInSystemd also sends the sockets that came from the store, which ignores a second copy.
func (s *Sockets) storeInSystemd() error {
	systemd, err := dialSystemd()
	if systemd == nil {
		return err
	}
	defer systemd.Close()
	for _, socket := range s.used {
		if err := send(systemd, socket, "FDSTORE=1", storedName(socket)); err != nil {
			return err
		}
	}
	s.kept = true
	return nil
}

func (s *Sockets) removeFromSystemd(socket *net.TCPListener) {
	systemd, _ := dialSystemd() // storeInSystemd reports a failure
	if systemd != nil {
		_, _ = systemd.Write([]byte("FDSTOREREMOVE=1\n" + storedName(socket)))
		_ = systemd.Close()
	}
}
