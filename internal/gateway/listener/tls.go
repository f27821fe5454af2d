package listener

import (
	"cmp"
	"crypto/tls"
	"errors"
	"slices"
	"time"
)

const (
	protocolHTTP2 = "h2"
	// protocolACME is all that an authority offers when it comes to check a challenge (RFC 8737).
	protocolACME = "acme-tls/1"
	// extensionPreSharedKey is how a TLS 1.3 client offers to resume a session.
	extensionPreSharedKey = 41
)

var (
	errNoCertificate = errors.New("there is no certificate yet")
	errNoChallenge   = errors.New("no challenge is under way for this name")
)

func (s *Server) startTLS() error {
	protocols := []string{protocolHTTP2, "http/1.1"}
	if s.options.PreferHTTP1 {
		slices.Reverse(protocols)
	}
	s.tls = newSessions(s.options.Keyring)
	s.tls.config.NextProtos = protocols
	s.tls.config.GetConfigForClient = s.greet
	s.tls.config.GetCertificate = s.chooseCertificate
	// The queue leaves half of the connections to those who are in, and each that waits holds less than a stream.
	capacity := max(s.Capacity()/2, 1)
	s.handshakes = newHandshakeQueue(capacity, cmp.Or(s.options.HeaderTimeout, handshakeWait), s.options.Log)
	return errors.Join(s.tls.setCertificates(s.options.Certificates), s.handshakes.start())
}

// greet comes after the client's hello has been read, and before anything costly.
func (s *Server) greet(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	if s.options.Challenge == nil || !slices.Equal(hello.SupportedProtos, []string{protocolACME}) {
		return nil, s.awaitTurn(hello)
	}
	proof := s.options.Challenge(hello.Context(), hello.ServerName)
	if proof == nil {
		return nil, errNoChallenge
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS12, NextProtos: []string{protocolACME}, SessionTicketsDisabled: true,
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) { return proof, s.awaitTurn(hello) },
	}, nil
}

// chooseCertificate needs another turn only if the client was asked for a second hello.
func (s *Server) chooseCertificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	if err := s.awaitTurn(hello); err != nil {
		return nil, err
	}
	chosen := s.tls.identities.Load().certificates.Choose(hello, time.Now())
	if chosen == nil {
		return nil, errNoCertificate
	}
	return chosen, nil
}

// awaitTurn returns nil once the connection has a turn, which lasts until it next writes.
func (s *Server) awaitTurn(hello *tls.ClientHelloInfo) error {
	c := hello.Conn.(*connection)
	if c.turn != nil {
		return nil
	}
	c.turn = s.handshakes.await(slices.Contains(hello.Extensions, extensionPreSharedKey))
	if c.turn == nil || c.peek() == peekedEnd {
		_ = c.Close() // now, to save the alert that would follow
		return errNoTurn
	}
	// The wait was not the client's doing.
	c.idleSince.Store(sinceStart())
	c.allowForHead(s.options.HeaderTimeout)
	return nil
}

func (c *connection) endTurn() {
	if c.turn != nil {
		c.turn <- struct{}{}
		c.turn = nil
	}
}

// shakeHands returns the protocol that was agreed, which may be none.
func (c *Conn) shakeHands() (protocol string, err error) {
	growStack()
	secure := tls.Server(&c.wire, c.server.tls.config)
	c.stream = secure
	c.wire.allowForHead(c.server.options.HeaderTimeout)
	defer c.wire.endTurn()
	err = secure.Handshake()
	c.wire.idleSince.Store(sinceStart())
	return secure.ConnectionState().NegotiatedProtocol, err
}
