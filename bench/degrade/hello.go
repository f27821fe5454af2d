package main

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"net"
)

// A cheapDialer lets one core offer more handshakes than Weir's can do. With no randomness, every hello is the
// same, so it sends a recorded one, and computes only for the connections that Weir answers. Weir's work is unchanged.
type cheapDialer struct {
	config *tls.Config
	hello  []byte
}

type constantBytes struct{}

func (constantBytes) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte{1}, len(p))), nil
}

func newCheapDialer(trust *tls.Config) (*cheapDialer, error) {
	config := trust.Clone()
	config.Rand = constantBytes{}
	near, far := net.Pipe()
	defer far.Close()
	go func() { _ = tls.Client(near, config).Handshake() }()
	hello := make([]byte, 16<<10)
	n, err := far.Read(hello)
	return &cheapDialer{config: config, hello: hello[:n]}, err
}

func (d *cheapDialer) secure(conn net.Conn) (net.Conn, error) {
	if _, err := conn.Write(d.hello); err != nil {
		return nil, err
	}
	answer := bufio.NewReaderSize(conn, 16)
	if _, err := answer.Peek(1); err != nil {
		return nil, err
	}
	return tls.Client(&greetedConn{Conn: conn, answer: answer}, d.config), nil
}

// A greetedConn drops its first write, the hello, which has been sent already.
type greetedConn struct {
	net.Conn
	answer  *bufio.Reader
	dropped bool
}

func (c *greetedConn) Read(p []byte) (int, error) { return c.answer.Read(p) }

func (c *greetedConn) Write(p []byte) (int, error) {
	if !c.dropped {
		c.dropped = true
		return len(p), nil
	}
	return c.Conn.Write(p)
}
