package testenv

import (
	"fmt"
	"math/rand/v2"
	"net"
)

// FreeAddr returns a loopback address that is free and stays reserved until the
// test ends, even while its server is down.
//
// Ports lie below the kernel's ephemeral range, so no outgoing connection takes
// one. A UDP socket on the same number tells other test processes that it is taken.
func FreeAddr(t T) string {
	t.Helper()
	for range 1000 {
		addr := fmt.Sprintf("127.0.0.1:%d", 12000+rand.IntN(20000))
		claim, err := net.ListenPacket("udp", addr)
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = claim.Close() })
		if probe, err := net.Listen("tcp", addr); err == nil {
			_ = probe.Close()
			return addr
		}
	}
	t.Fatalf("no free loopback port")
	return ""
}

// Port returns the port of a host:port address.
func Port(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return port
}
