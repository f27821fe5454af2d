package rehearse

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"runtime"
	"syscall"
	"time"
)

const (
	// keptBody is as much of a reply as is looked at. The rest is read and dropped.
	keptBody  = 64 << 10
	maxHeader = 1 << 20
	maxBody   = 1 << 30
)

// An endpoint is an address that a rehearsal connects to.
type endpoint struct {
	address netip.AddrPort
	tls     *tls.Config // nil for plain HTTP
}

// locate finds the address that answers, once, so that no person waits for a name.
// A certificate must be for serverName.
func locate(ctx context.Context, t target, serverName string, roots *x509.CertPool) (endpoint, error) {
	dialer := net.Dialer{Timeout: 10 * time.Second, Control: func(_, address string, _ syscall.RawConn) error {
		if resolved, _ := netip.ParseAddrPort(address); t.loopback && !resolved.Addr().IsLoopback() {
			return fmt.Errorf("%s is not a loopback address", address)
		}
		return nil
	}}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(t.Hostname(), cmp.Or(t.Port(), t.Scheme)))
	if err != nil {
		return endpoint{}, fmt.Errorf("nothing answers at %s: %w", t.Host, err)
	}
	defer conn.Close()
	remote := conn.RemoteAddr().(*net.TCPAddr).AddrPort()
	e := endpoint{address: netip.AddrPortFrom(remote.Addr().Unmap(), remote.Port())}
	if t.Scheme == "https" {
		e.tls = &tls.Config{ServerName: serverName, RootCAs: roots}
		_ = conn.SetDeadline(time.Now().Add(dialer.Timeout))
		if err := tls.Client(conn, e.tls).HandshakeContext(ctx); err != nil {
			return e, fmt.Errorf("%s: %w; SSL_CERT_FILE names a certificate to trust", t.Host, err)
		}
	}
	return e, nil
}

// A connection sends one request at a time on its caller's goroutine. It reads an
// HTTP/1.1 reply with net/http's parser.
type connection struct {
	endpoint
	ctx context.Context
	// link is added to each round trip.
	link time.Duration
	// kept takes the start of each reply's body.
	kept *bytes.Buffer

	tcp     net.Conn
	conn    net.Conn   // tcp, or what is layered on it
	source  netip.Addr // invalid for any
	unwatch func() bool
	limited io.LimitedReader
	reader  *bufio.Reader
	http2   *http2Session // nil for HTTP/1.1
}

type response struct {
	*http.Response
	// body lasts until the next request.
	body []byte
	// began means that some of the reply came, even if there was then an error.
	began bool
}

var headRequest = &http.Request{Method: http.MethodHead}

// exchange sends a request, and connects if it has to. Like a browser, it closes the connection
// at the deadline, and sends again if a reused connection proves to have been closed.
func (c *connection) exchange(request []byte, source netip.Addr, deadline time.Time) (response, error) {
	if c.conn != nil && c.source == source {
		reply, err := c.roundTrip(request, deadline)
		if !wasClosed(reply, err) {
			return reply, err
		}
	}
	if err := c.connect(source, deadline); err != nil {
		return response{}, err
	}
	return c.roundTrip(request, deadline)
}

func wasClosed(reply response, err error) bool { return err != nil && !reply.began && !isTimeout(err) }

func (c *connection) connect(source netip.Addr, deadline time.Time) error {
	c.close()
	dialer := net.Dialer{Deadline: deadline, KeepAlive: -1}
	if source.IsValid() {
		dialer.LocalAddr = &net.TCPAddr{IP: source.AsSlice()}
	}
	time.Sleep(c.link)
	conn, err := dialer.DialContext(c.ctx, "tcp", c.address.String())
	if err != nil {
		return err
	}
	// A reset leaves no socket in TIME_WAIT, where a crowd would use up the ports.
	_ = conn.(*net.TCPConn).SetLinger(0)
	c.tcp = conn
	c.conn = conn
	c.source = source
	c.unwatch = context.AfterFunc(c.ctx, func() { _ = conn.Close() })
	if c.link > 0 {
		c.conn = &slowLink{Conn: conn, roundTrip: c.link}
	}
	if c.tls != nil {
		return c.shakeHands(deadline)
	}
	c.readHTTP1()
	return nil
}

func (c *connection) shakeHands(deadline time.Time) error {
	secure := tls.Client(c.conn, c.tls)
	c.conn = secure
	_ = secure.SetDeadline(deadline)
	if err := secure.Handshake(); err != nil {
		c.close()
		return err
	}
	if secure.ConnectionState().NegotiatedProtocol == "h2" {
		c.http2 = newHTTP2Session(secure, secure)
	} else {
		c.readHTTP1()
	}
	return nil
}

func (c *connection) readHTTP1() {
	c.limited.R = c.conn
	if c.reader == nil {
		c.reader = bufio.NewReader(&c.limited)
	}
	c.reader.Reset(&c.limited)
}

// roundTrip closes the connection after an error, or if the reply says so.
func (c *connection) roundTrip(request []byte, deadline time.Time) (reply response, err error) {
	_ = c.conn.SetDeadline(deadline) // if it is closed, the write says so
	c.kept.Reset()
	if c.http2 == nil {
		reply.Response, err = c.roundTripHTTP1(request)
		reply.began = c.limited.N != maxHeader
	} else if err = c.http2.send(request); err == nil {
		reply.Response, err = c.http2.receive(c.kept)
		reply.began = reply.Response != nil
	}
	reply.body = c.kept.Bytes()
	if err != nil || reply.Close {
		c.close()
	}
	return reply, err
}

func (c *connection) roundTripHTTP1(request []byte) (reply *http.Response, err error) {
	c.limited.N = maxHeader
	if _, err := c.conn.Write(request); err != nil {
		return nil, err
	}
	// After other connections have had their turn the reply is usually there, which saves a read.
	runtime.Gosched()
	var asked *http.Request
	if bytes.HasPrefix(request, []byte("HEAD ")) {
		asked = headRequest
	}
	for reply == nil || reply.StatusCode < http.StatusOK {
		if reply, err = http.ReadResponse(c.reader, asked); err != nil {
			return nil, err
		}
	}
	c.limited.N = maxBody
	read, err := c.kept.ReadFrom(io.LimitReader(reply.Body, keptBody))
	if read == keptBody {
		_, err = io.Copy(io.Discard, reply.Body)
	}
	return reply, err
}

func (c *connection) close() {
	if c.conn != nil {
		c.unwatch()
		_ = c.tcp.Close() // a phone that sleeps sends no TLS alert
		c.conn = nil
	}
}

func isTimeout(err error) bool {
	timeout, ok := errors.AsType[net.Error](err)
	return ok && timeout.Timeout()
}
