package front

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/weir/weir/internal/gateway/http1"
	"github.com/weir/weir/internal/gateway/listener"
	"github.com/weir/weir/internal/gateway/proxy"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/reply"
)

// maxBody is the longest body that is worth waiting for: the listener holds no more for the front.
const maxBody = 8 << 10

// A Chain decides requests, as gateway.Chain does.
type Chain interface {
	// Decide ends with Pass, Reply or HandOver. After Pass, the outcome's Upstream is a *proxy.Proxy.
	// After HandOver, nothing is charged and ServeHTTP takes the request.
	Decide(r *stage.Request, out *stage.Outcome)
	http.Handler
}

// A Front is safe for any number of connections at once.
type Front struct {
	chain    Chain
	answered prometheus.Counter
}

// New returns a front, and registers its metric.
func New(chain Chain, registry prometheus.Registerer) *Front {
	answered := promauto.With(registry).NewCounter(prometheus.CounterOpts{
		Name: "weir_fast_path_requests_total",
		Help: "Requests answered without net/http's server.",
	})
	return &Front{chain: chain, answered: answered}
}

// A connection is a *listener.Conn.
type connection interface {
	io.Writer
	LocalAddr() net.Addr
	RemoteAddr() string
	TLS() bool
	Closing() bool
	Context() context.Context
}

// An exchange is the memory for one request and its reply. It is emptied before another client's request uses it.
type exchange struct {
	head    http1.Request
	request stage.Request
	outcome stage.Outcome
	writer  replyWriter
}

var exchanges = sync.Pool{New: func() any { return new(exchange) }}

func (e *exchange) release() {
	e.outcome.End(false) // the watchers are still there only after a panic
	e.outcome.Reset()
	e.request.Reset()
	e.writer.reset()
	exchanges.Put(e)
}

// Answer is a listener.Front.
func (f *Front) Answer(c *listener.Conn, received []byte) (used int, next listener.Next) {
	return f.answer(c, received)
}

func (f *Front) answer(c connection, received []byte) (used int, next listener.Next) {
	headLength := http1.HeadLength(received)
	if headLength == 0 {
		if bytes.Contains(received, []byte("\n\n")) { // net/http takes this for the end of a head
			return 0, listener.HandOver
		}
		return 0, listener.NeedMore
	}
	e := exchanges.Get().(*exchange)
	defer e.release()
	if !e.head.Parse(received[:headLength]) || e.head.ContentLength > maxBody {
		return 0, listener.HandOver
	}
	used = headLength + int(max(e.head.ContentLength, 0))
	if used > len(received) {
		return 0, listener.NeedMore
	}
	f.answered.Inc()
	e.fillView(c)
	e.writer.begin(c, &e.outcome, &e.head)
	next = listener.Close
	if f.respond(e, received[headLength:used]) && e.writer.finish() {
		next = listener.KeepAlive
	}
	if e.head.Method == http.MethodPost {
		used += strayLineEnds(received[used:])
	}
	return used, next
}

func (e *exchange) fillView(c connection) {
	r := &e.request
	r.Context = c.Context()
	r.RemoteAddr = c.RemoteAddr()
	r.IsTLS = c.TLS()
	r.Method = e.head.Method
	r.Host = e.head.Host
	r.URL = &e.head.URL
	r.ContentLength = max(e.head.ContentLength, 0)
	for _, header := range e.head.Headers {
		if header.Name != "Host" {
			r.Header.Add(header.Name, header.Value)
		}
	}
}

// needsHTTP chooses gRPC-Web, and a browser's form: an error page offers to send that again, and so reads its body.
func needsHTTP(r *stage.Request) bool {
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		return false
	}
	return reply.AcceptsHTML(r) || reply.HasGRPCType(&r.Header)
}

// strayLineEnds counts the bytes that old clients send after a POST's body, and that net/http skips.
func strayLineEnds(rest []byte) int {
	rest = rest[:min(len(rest), 4)]
	return len(rest) - len(bytes.TrimLeft(rest, "\r\n"))
}

// respond leaves the reply's last bytes unsent, so that a place in flight is free before the client can ask again.
func (f *Front) respond(e *exchange, body []byte) (completed bool) {
	r, out := &e.request, &e.outcome
	if needsHTTP(r) {
		out.Action = stage.HandOver
	} else {
		f.chain.Decide(r, out)
	}
	completed = true
	switch out.Action {
	case stage.HandOver:
		e.serveHTTP(f.chain, body)
	case stage.Pass:
		completed = out.Upstream.(*proxy.Proxy).Forward(r, body, out, &e.writer)
	default:
	}
	if out.Action == stage.Reply {
		e.writer.writeOutcome()
	}
	out.End(completed)
	return completed
}
