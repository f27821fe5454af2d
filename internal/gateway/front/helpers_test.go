package front

import (
	"bytes"
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir/internal/gateway/listener"
	"github.com/weir/weir/internal/stage"
)

// A recordingConn keeps what is written to it.
type recordingConn struct{ bytes.Buffer }

func (*recordingConn) LocalAddr() net.Addr      { return nil }
func (*recordingConn) RemoteAddr() string       { return "192.0.2.1:1" }
func (*recordingConn) TLS() bool                { return false }
func (*recordingConn) Closing() bool            { return false }
func (*recordingConn) Context() context.Context { return context.Background() }

// A stubChain is one stage, a handler for what that hands over, and no upstream.
type stubChain struct {
	stage.Func
	handler http.HandlerFunc
}

func (c stubChain) ServeHTTP(w http.ResponseWriter, r *http.Request) { c.handler(w, r) }

func frontOf(decide stage.Func, handler http.HandlerFunc) *Front {
	return New(stubChain{decide, handler}, prometheus.NewRegistry())
}

func handOver(_ *stage.Request, out *stage.Outcome) { out.Action = stage.HandOver }

// A seen is a request as a stage sees it.
type seen struct {
	Method, Host  string
	URL           url.URL
	Header        http.Header
	ContentLength int64
	// Body is read only from a POST, which the stage hands over.
	Body string
}

func see(r *http.Request) seen {
	var body []byte
	if r.Method == http.MethodPost {
		body, _ = io.ReadAll(r.Body)
	}
	return seen{r.Method, r.Host, *r.URL, r.Header, r.ContentLength, string(body)}
}

// readByFront offers the input in pieces, as the listener does. It returns the requests that the front took, and
// what is left for net/http. The buffer is wiped after each call, so a string that pointed into it would change.
func readByFront(pieces ...[]byte) (requests []seen, rest []byte) {
	front := frontOf(func(r *stage.Request, out *stage.Outcome) {
		if r.Method == http.MethodPost {
			handOver(r, out)
			return
		}
		header := http.Header{}
		for name, value := range r.Header.All() {
			header[name] = append(header[name], value)
		}
		requests = append(requests, seen{r.Method, r.Host, *r.URL, header, r.ContentLength, ""})
		out.Reply(http.StatusOK, nil)
	}, func(_ http.ResponseWriter, r *http.Request) { requests = append(requests, see(r)) })
	next := listener.NeedMore
	for _, piece := range pieces {
		rest = append(rest, piece...)
		for next != listener.HandOver && len(rest) > 0 {
			var used int
			buffer := bytes.Clone(rest)
			used, next = front.answer(new(recordingConn), buffer)
			clear(buffer)
			rest = rest[used:]
			if next == listener.Close {
				return requests, nil
			}
			if next == listener.NeedMore {
				break
			}
		}
	}
	return requests, rest
}

func readByNetHTTP(input []byte) (requests []seen) {
	serveByNetHTTP(input, func(_ http.ResponseWriter, r *http.Request) {
		requests = append(requests, see(r))
	})
	return requests
}

// serveByNetHTTP has a real server read the input as one connection, and returns what it wrote.
func serveByNetHTTP(input []byte, handler http.HandlerFunc) []byte {
	conn := &scriptedConn{input: bytes.NewReader(input), closed: make(chan struct{})}
	server := &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}
	_ = server.Serve(&oneConnListener{conn: conn})
	<-conn.closed
	return conn.output.Bytes()
}

type scriptedConn struct {
	net.Conn
	input  io.Reader
	output bytes.Buffer
	closed chan struct{}
}

func (c *scriptedConn) Read(p []byte) (int, error)     { return c.input.Read(p) }
func (c *scriptedConn) Write(p []byte) (int, error)    { return c.output.Write(p) }
func (*scriptedConn) LocalAddr() net.Addr              { return nil }
func (*scriptedConn) RemoteAddr() net.Addr             { return nil }
func (*scriptedConn) SetReadDeadline(time.Time) error  { return nil }
func (*scriptedConn) SetWriteDeadline(time.Time) error { return nil }

func (c *scriptedConn) Close() error {
	close(c.closed)
	return nil
}

type oneConnListener struct {
	net.Listener
	conn net.Conn
}

func (l *oneConnListener) Accept() (net.Conn, error) {
	conn := l.conn
	if conn == nil {
		return nil, net.ErrClosed
	}
	l.conn = nil
	return conn, nil
}

func (*oneConnListener) Close() error { return nil }
