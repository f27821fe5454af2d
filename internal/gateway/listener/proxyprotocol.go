package listener

import (
	"bufio"
	"bytes"
	"net"

	"github.com/pires/go-proxyproto"
)

// proxyHeaderBuffer holds the whole of a version 1 header, which must come in one read.
const proxyHeaderBuffer = 256

// proxied is what reading a PROXY header leaves.
type proxied struct {
	// client is nil for the proxy's own connections, such as its health checks.
	client net.Addr
	// unread came after the header.
	unread []byte
}

// readProxyHeader reports whether the connection can go on. A trusted proxy must send a header:
// if that were optional, a client could send its own through a proxy that adds none.
func (c *Conn) readProxyHeader() bool {
	trusted := c.server.proxyProtocolPeers
	if trusted == nil || !trusted.TrustsPeer(c.wire.RemoteAddr().String()) {
		return true
	}
	c.wire.allowForHead(c.server.options.HeaderTimeout)
	reader := bufio.NewReaderSize(c.wire.Conn, proxyHeaderBuffer)
	if _, err := reader.Peek(1); err != nil {
		return false // a health check that only connects
	}
	header, err := proxyproto.Read(reader)
	if err != nil {
		c.wire.owner.cutoffs.note(badProxyHeader)
		return false
	}
	unread, _ := reader.Peek(reader.Buffered()) // cannot fail
	c.wire.proxied = &proxied{unread: bytes.Clone(unread)}
	client, _, isTCP := header.TCPAddrs()
	if isTCP && header.Command.IsProxy() {
		c.wire.proxied.client = client
	}
	return true
}

func (p *proxied) read(into []byte) int {
	n := copy(into, p.unread)
	p.unread = p.unread[n:]
	if len(p.unread) == 0 {
		p.unread = nil
	}
	return n
}

// RemoteAddr is the client that a PROXY header named, if one did.
func (c *connection) RemoteAddr() net.Addr {
	if c.proxied != nil && c.proxied.client != nil {
		return c.proxied.client
	}
	return c.Conn.RemoteAddr()
}
