package proxy

import (
	"context"
	"crypto/x509"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/weir/weir/internal/clientaddr"
	"github.com/weir/weir/internal/gateway/listener"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/reply"
)

func problem(status int, detail string) *reply.Reply {
	return reply.Problem{Status: status, Detail: detail}.Render()
}

var (
	badGateway     = problem(http.StatusBadGateway, "The site cannot be reached just now. Try again shortly.")
	gatewayTimeout = problem(http.StatusGatewayTimeout, "The site took too long to answer. Try again shortly.")
	crowded        = problem(http.StatusServiceUnavailable, "The site is too busy just now. Try again shortly.")
	notCompleted   = problem(http.StatusRequestTimeout, "The request was not completed.")
	notForwardable = problem(http.StatusBadRequest, "The request needs a plain method, a host and a path, without spaces.")
	aboveRoot      = problem(http.StatusBadRequest, `The path has a ".." that leads out of the site.`)
)

var (
	errNotForwardable = errors.New("the request cannot be written in HTTP/1.1")
	errAboveRoot      = errors.New("the path could leave the upstream's base path")
	// errBrokenOff is the only error that comes after the client has been sent a final status.
	errBrokenOff = errors.New("the reply broke off")
)

// Options configure a Proxy. A time-out of zero is off.
type Options struct {
	// Upstreams have the scheme http, https or h2c, and may have a base path. With unix or h2c+unix,
	// the path is a socket's.
	Upstreams      []url.URL
	ConnectTimeout time.Duration
	// ResponseTimeout bounds the wait for a reply's header.
	ResponseTimeout time.Duration
	// PreserveHost sends the client's Host, and not the upstream's.
	PreserveHost bool
	// Roots verify https upstreams. Nil means the system's.
	Roots *x509.CertPool
	// TLSName is the name that their certificates must have, if not their host's.
	TLSName   string
	Bulkheads *Bulkheads
	Clients   clientaddr.Finder
	Log       *slog.Logger
	Metrics   *Metrics
	// Stopped is closed when the process will wait for no more replies.
	Stopped <-chan struct{}
}

// A Proxy passes requests to upstreams in turn, passing over those that are down.
type Proxy struct {
	options   Options
	upstreams *upstreams
	strip     string
}

// New returns a proxy, which connects when first used.
func New(options Options) *Proxy {
	return &Proxy{options: options, upstreams: newUpstreams(options)}
}

// Stripping returns a proxy on the same connections that removes a prefix from each path.
// Every request must have that prefix, though it may be escaped.
func (p *Proxy) Stripping(prefix string) *Proxy {
	if prefix == p.strip {
		return p
	}
	stripping := *p
	stripping.strip = prefix
	return &stripping
}

// Close drops idle connections. Requests under way go on.
func (p *Proxy) Close() { p.upstreams.close() }

// Forward passes on a request whose whole body is at hand, and relays the reply to the client. If none comes,
// it writes nothing and puts a reply of its own in out. It returns false if the reply broke off.
func (p *Proxy) Forward(r *stage.Request, body []byte, out *stage.Outcome, client Client) (completed bool) {
	f := newForward(p, client)
	defer f.release()
	f.r = r
	f.body = body
	err := p.pass(f)
	if errors.Is(err, errBrokenOff) {
		return false
	}
	if err != nil {
		p.fail(f, err, r, out)
	}
	return true
}

// Serve is Forward for a request that net/http serves.
func (p *Proxy) Serve(w http.ResponseWriter, r *stage.Request) {
	f := newForward(p, nil)
	defer f.release()
	f.setHTTP(w, r)
	err := p.pass(f)
	if errors.Is(err, errBrokenOff) {
		panic(http.ErrAbortHandler)
	}
	if err != nil {
		stage.Func(func(r *stage.Request, out *stage.Outcome) { p.fail(f, err, r, out) }).ServeHTTP(w, r.HTTP)
	}
}

func (p *Proxy) pass(f *forward) error {
	if !isForwardable(f.r) {
		return errNotForwardable
	}
	if p.upstreams.haveBasePath && climbsAboveRoot(sentPath(f.r.URL)) {
		return errAboveRoot
	}
	if err := f.readBody(); err != nil {
		return err
	}
	if err := f.r.Context.Err(); err != nil {
		return err
	}
	f.ctx = f.r.Context
	if f.r.AwaitsCost && f.upgrade == "" {
		f.meter()
	}
	err := p.upstreams.send(f)
	// Otherwise net/http would wait for the rest of the body before it sent an early reply.
	if f.upload != nil && !f.upload.ended.Load() && f.r.HTTP.ProtoMajor == 1 {
		f.writer.Header().Set("Connection", "close")
	}
	switch {
	case err != nil:
		return err
	case f.answer.status < http.StatusOK:
		return f.tunnel()
	default:
		return f.relay()
	}
}

// fail tells the client why there is no reply from the upstream.
func (p *Proxy) fail(f *forward, err error, r *stage.Request, out *stage.Outcome) {
	if !f.sent {
		out.Refund()
	}
	bodyErr, isBodyErr := errors.AsType[listener.BodyError](err)
	switch {
	case errors.Is(err, errNotForwardable):
		notForwardable.Fill(r, out)
	case errors.Is(err, errAboveRoot):
		aboveRoot.Fill(r, out)
	case errors.Is(err, errCrowded):
		p.options.Log.Warn("a request was refused", "cause", err.Error())
		markUnsent(out)
		f.keepBodyIn(r)
		crowded.Fill(r, out)
	case isBodyErr:
		problem(bodyErr.Reply()).Fill(r, out)
	case r.Context.Err() != nil:
		// A failed read of the body ends the context too, and that client may still be listening.
		notCompleted.Fill(r, out)
	default:
		p.blameUpstream(f, err, r, out)
	}
}

func (p *Proxy) blameUpstream(f *forward, err error, r *stage.Request, out *stage.Outcome) {
	p.options.Log.Warn("the upstream failed", "cause", err.Error())
	if !f.sent {
		markUnsent(out)
	}
	f.keepBodyIn(r)
	if isTimeout(err) {
		gatewayTimeout.Fill(r, out)
	} else {
		badGateway.Fill(r, out)
	}
}

func markUnsent(out *stage.Outcome) {
	out.Header.Set(reply.UnsentHeader, "true")
	out.Header.Set("Retry-After", out.Number(int64(downTime.Seconds())))
}

func isTimeout(err error) bool {
	timeout, ok := errors.AsType[net.Error](err)
	return (ok && timeout.Timeout()) || errors.Is(err, context.DeadlineExceeded)
}
