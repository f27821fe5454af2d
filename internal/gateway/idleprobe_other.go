//go:build !unix

package gateway

import "net"

// Without a probe, every request goes through http.Transport.
const canProbeIdle = false

type idleProbe struct{}

func (*idleProbe) init(net.Conn) {}
func (*idleProbe) silent() bool  { return false }
