package node

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"syscall"
	"time"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/gateway"
	"github.com/weir/weir/internal/gateway/front"
	"github.com/weir/weir/internal/gateway/listener"
	"github.com/weir/weir/internal/node/memlimit"
	"github.com/weir/weir/internal/web/reply"
)

// A redirect is done at once, so its listener needs a small share of the connections, and none for long.
const (
	redirectShare       = 8
	redirectIdleTimeout = time.Second
)

func (s *server) listenForVisitors(certificates config.Certificates) (err error) {
	var handler http.Handler = s.chain
	var fastPath listener.Front
	if s.config.ForwardAuth != "" {
		options := gateway.ForwardAuthOptions{Proxy: s.config.ForwardAuth, Clients: s.clients}
		handler = gateway.ForwardAuth(options, handler)
	} else if s.config.Server.FastPath {
		fastPath = front.New(s.chain, s.metrics).Answer
	}
	memoryLimit := memlimit.Set() // first, since the default max_connections follows it
	options := listener.Options{
		Address:        string(s.config.Listen),
		Open:           s.sockets.Listen,
		Bounds:         s.config.Server.Bounds(),
		Handler:        handler,
		Front:          fastPath,
		Context:        s.replyContext(),
		Log:            s.log,
		Certificates:   certificates.Public,
		Keyring:        s.config.Secret,
		PreferHTTP1:    s.config.Server.PreferHTTP1,
		Metrics:        s.metrics,
		TrustedProxies: s.config.TrustedProxies,
		ClientHeader:   s.config.ClientHeader,
		ProxyProtocol:  s.config.Server.ProxyProtocol,
	}
	if s.config.TLS != nil {
		options.Challenge = s.certificates.answerChallenge
		meter{s.metrics}.counter("weir_acme_failed_orders_total", "Orders for a certificate that failed.",
			s.certificates.failedOrders.Load)
	}
	s.public, err = listener.Listen(options)
	if err != nil {
		return listenError(err, "listen")
	}
	s.routing.bulkheads.SetCapacity(s.public.Capacity())
	s.run(func(ctx context.Context) { memlimit.Enforce(ctx, memoryLimit, s.log, s.public.Shed) })
	return s.listenForPlainHTTP()
}

func (s *server) listenForPlainHTTP() (err error) {
	if s.config.Server.RedirectHTTP == "" {
		return nil
	}
	_, port, _ := net.SplitHostPort(s.public.Addr().String())
	bounds := s.config.Server.Bounds()
	bounds.IdleTimeout = redirectIdleTimeout
	bounds.MaxConnections = max(s.public.Capacity()/redirectShare, 1)
	s.redirect, err = listener.Listen(listener.Options{
		Address: string(s.config.Server.RedirectHTTP), Open: s.sockets.Listen, Bounds: bounds,
		Handler: s.certificates.plainHTTP(port), Log: s.log,
		TrustedProxies: s.config.TrustedProxies, ProxyProtocol: s.config.Server.ProxyProtocol,
	})
	return listenError(err, "server.redirect_http")
}

// replyContext tells Weir's own errors how they look, who may read them, and in which protocol.
func (s *server) replyContext() context.Context {
	ctx := reply.WithPages(context.Background(), s.stages.showProblem)
	if s.config.ForwardAuth != "" {
		ctx = reply.WithoutGRPC(ctx)
	}
	return reply.WithOrigins(ctx, func() []string { return *s.origins.Load() })
}

func (n *node) privateOptions(address config.Address, handler http.Handler) listener.Options {
	bounds := config.Defaults().Server.Bounds()
	bounds.MaxConnections = 1024
	return listener.Options{
		Address: string(address), Bounds: bounds, Handler: handler, Log: n.log,
		Context: reply.WithoutCORS(context.Background()),
	}
}

// listenPrivately is for a worker's probes.
func (n *node) listenPrivately(address config.Address, handler http.Handler) (*listener.Server, error) {
	private, err := listener.Listen(n.privateOptions(address, handler))
	return private, listenError(err, "admin.listen")
}

// listenPrivately is for a gateway, whose private listener may speak TLS, and outlasts a restart.
func (s *server) listenPrivately(address config.Address, handler http.Handler) (*listener.Server, error) {
	options := s.privateOptions(address, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/readyz" {
			s.lastProbe.Store(new(time.Now()))
		}
		handler.ServeHTTP(w, r)
	}))
	options.Open = s.sockets.Listen
	options.Certificates = s.certificates.read.Admin
	private, err := listener.Listen(options)
	return private, listenError(err, "admin.listen")
}

func (s *server) adminURL() string {
	if s.config.Admin.TLS != nil {
		return "https://" + s.private.Addr().String()
	}
	return "http://" + s.private.Addr().String()
}

func listenError(err error, setting string) error {
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%w; stop what is using it, or give %s another port", err, setting)
	}
	return err
}
