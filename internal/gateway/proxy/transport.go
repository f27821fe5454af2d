package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"path"
	"sync"
	"syscall"
	"time"

	"github.com/weir/weir/internal/gateway/listener"
)

// newTransport returns one that speaks only HTTP/1.1.
func newTransport(options Options, dial dialFunc) *http.Transport {
	trust := &tls.Config{RootCAs: options.Roots, ServerName: options.TLSName, MinVersion: tls.VersionTLS12}
	return &http.Transport{
		DialContext:            dial,
		TLSClientConfig:        trust,
		TLSHandshakeTimeout:    10 * time.Second,
		ResponseHeaderTimeout:  options.ResponseTimeout,
		MaxIdleConnsPerHost:    maxIdleConnections,
		IdleConnTimeout:        idleConnectionTime,
		MaxResponseHeaderBytes: maxResponseHeader,
		DisableCompression:     true,
	}
}

// sendByTransport serves TLS, HTTP/2, upgrades and bodies that are still arriving.
func (u *upstream) sendByTransport(f *forward) error {
	out := f.request(u)
	if f.upload != nil {
		defer f.upload.endWait()
	}
	interim := f.interimRelay()
	events := &transportEvents{interim: &interim, upload: f.upload}
	trace := &httptrace.ClientTrace{GotConn: events.gotConn, Got1xxResponse: events.gotInterim}
	response, err := u.roundTrip(f, out.WithContext(httptrace.WithClientTrace(f.ctx, trace)))
	f.sent = events.stop() || f.sent
	if err == nil {
		f.answer.setResponse(response)
	}
	return err
}

func (u *upstream) roundTrip(f *forward, out *http.Request) (*http.Response, error) {
	if f.upgrade != "" {
		return u.upgrades.RoundTrip(out)
	}
	// gRPC needs HTTP/2, so a plain HTTP/1.1 upstream is never asked about it.
	if call := listener.GRPCCallOf(f.r.Context); call != nil && u.address == "" {
		return u.roundTripGRPC(call, out, path.Dir(f.path(u)))
	}
	return u.general.RoundTrip(out)
}

// transportEvents come on the transport's goroutines, which may outlast a failed round trip.
type transportEvents struct {
	upload *upload

	mu        sync.Mutex
	interim   *interimRelay // nil once the round trip is over
	connected bool
}

func (e *transportEvents) gotConn(httptrace.GotConnInfo) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.connected = true
}

func (e *transportEvents) gotInterim(status int, header textproto.MIMEHeader) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.interim == nil {
		return nil
	}
	if status == http.StatusContinue && e.upload != nil {
		e.upload.invite()
	}
	return e.interim.pass(status, http.Header(header))
}

// stop lets go of the client's writer, and reports whether the request ever had a connection.
func (e *transportEvents) stop() (connected bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.interim = nil
	return e.connected
}

func ignoringResets(dial dialFunc) dialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return resetIgnoringConn{conn}, nil
	}
}

// A resetIgnoringConn leaves it to the reader to find that the upstream has closed. A server may
// refuse an upload and close at once, and http.Transport drops that reply if its write fails first.
type resetIgnoringConn struct{ net.Conn }

func (c resetIgnoringConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET) {
		return len(p), nil
	}
	return n, err
}
