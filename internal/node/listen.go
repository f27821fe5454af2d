package node

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"syscall"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/gateway"
	"github.com/weir/weir/internal/gateway/front"
	"github.com/weir/weir/internal/gateway/listener"
	"github.com/weir/weir/internal/node/memlimit"
	"github.com/weir/weir/internal/web/reply"
)

func (s *server) listenForVisitors(certificate *tls.Certificate) (err error) {
	var handler http.Handler = s.chain
	var fastPath listener.Front
	if s.config.ForwardAuth != "" {
		options := gateway.ForwardAuthOptions{Proxy: s.config.ForwardAuth, Clients: s.clients}
		handler = gateway.ForwardAuth(options, handler)
	} else if s.config.Server.FastPath {
		fastPath = front.New(s.chain, s.metrics).Answer
	}
	memoryLimit := memlimit.Set() // first, since the default max_connections follows it
	s.public, err = listener.Listen(listener.Options{
		Address:        string(s.config.Listen),
		Bounds:         s.config.Server.Bounds(),
		Handler:        handler,
		Front:          fastPath,
		Context:        s.replyContext(),
		Log:            s.log,
		Certificate:    certificate,
		Keyring:        s.config.Secret,
		PreferHTTP1:    s.config.Server.PreferHTTP1,
		Metrics:        s.metrics,
		TrustedProxies: s.config.TrustedProxies,
		ClientHeader:   s.config.ClientHeader,
	})
	if err != nil {
		return listenError(err, "listen")
	}
	s.routing.bulkheads.SetCapacity(s.public.Capacity())
	s.run(func(ctx context.Context) { memlimit.Enforce(ctx, memoryLimit, s.log, s.public.Shed) })
	return nil
}

// replyContext tells Weir's own errors how they look, who may read them, and in which protocol.
func (s *server) replyContext() context.Context {
	ctx := reply.WithPages(context.Background(), s.site.ShowProblem)
	if s.config.ForwardAuth != "" {
		ctx = reply.WithoutGRPC(ctx)
	}
	return reply.WithOrigins(ctx, func() []string { return *s.origins.Load() })
}

func (n *node) listenPrivately(address config.Address, handler http.Handler) (*listener.Server, error) {
	bounds := config.Defaults().Server.Bounds()
	bounds.MaxConnections = 1024
	private, err := listener.Listen(listener.Options{
		Address: string(address), Bounds: bounds, Handler: handler, Log: n.log,
		Context: reply.WithoutCORS(context.Background()),
	})
	return private, listenError(err, "admin.listen")
}

func listenError(err error, setting string) error {
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%w; stop what is using it, or give %s another port", err, setting)
	}
	return err
}
