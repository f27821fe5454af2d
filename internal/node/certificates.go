package node

import (
	"context"
	"crypto/tls"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/internal/certs"
	"github.com/weir/weir/internal/certs/acme"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/gateway/listener"
)

// certificates joins those from files, which a reload replaces, and the one from an authority, which comes when it will.
type certificates struct {
	// manager is nil without ACME. stopManager returns once it has stopped.
	manager      atomic.Pointer[acme.Manager]
	stopManager  func()
	failedOrders atomic.Uint64

	mu      sync.Mutex
	read    config.Certificates
	ordered *tls.Certificate
}

// setCertificates applies to connections made from now on. Before the listeners are open, it only keeps them.
func (s *server) setCertificates(read config.Certificates) error {
	s.certificates.mu.Lock()
	s.certificates.read = read
	s.certificates.mu.Unlock()
	if s.public == nil {
		return nil
	}
	if s.private != nil && len(read.Admin.All()) > 0 {
		if err := s.private.SetCertificates(read.Admin); err != nil {
			return err
		}
	}
	s.followACME(read.ACME)
	return s.serveCertificates(nil)
}

// serveCertificates gives the public listener all that it has. ordered is nil unless a new one has come.
func (s *server) serveCertificates(ordered *tls.Certificate) error {
	c := &s.certificates
	c.mu.Lock()
	defer c.mu.Unlock()
	if ordered != nil {
		c.ordered = ordered
	}
	all := slices.Clone(c.read.Public.All())
	if c.read.ACME != nil && c.ordered != nil {
		all = append(all, c.ordered)
	}
	if len(all) == 0 {
		return nil // after a change from files to ACME, the old ones serve until the order is done
	}
	return s.public.SetCertificates(certs.NewSet(all...))
}

// followACME starts, replaces or stops the manager.
func (s *server) followACME(options *acme.Options) {
	c := &s.certificates
	if old := c.manager.Load(); old != nil {
		if options != nil && old.Equal(*options) {
			return
		}
		c.stopManager()
		c.manager.Store(nil)
	}
	if options == nil {
		return
	}
	manager := s.newManager(*options)
	manager.Load(s.background)
	c.manager.Store(manager)
	ctx, stop := context.WithCancel(s.background)
	stopped := make(chan struct{})
	c.stopManager = func() {
		stop()
		<-stopped
	}
	s.run(func(context.Context) {
		defer close(stopped)
		manager.Run(ctx)
	})
}

func (s *server) newManager(options acme.Options) *acme.Manager {
	own := acme.Folder(s.config.DataPath(filepath.Join("acme", "v1")))
	manager := &acme.Manager{
		Options: options, Own: own, Shared: own, ServesHTTP: s.redirect != nil, Log: s.log,
		Failed: func() { s.certificates.failedOrders.Add(1) },
		Use: func(ordered *tls.Certificate) {
			if err := s.serveCertificates(ordered); err != nil {
				s.log.Error("the new certificate cannot be served", "cause", err.Error())
			}
		},
	}
	if s.redis != nil {
		manager.Shared = acme.InRedis(s.redis, s.redisPrefix, s.config.Secret)
	}
	return manager
}

func (c *certificates) answerChallenge(ctx context.Context, name string) *tls.Certificate {
	manager := c.manager.Load()
	if manager == nil {
		return nil
	}
	return manager.AnswerTLS(ctx, name)
}

// plainHTTP answers the authority's challenges, and sends all else to HTTPS on port.
func (c *certificates) plainHTTP(port string) http.Handler {
	redirect := listener.RedirectToHTTPS(port)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		manager := c.manager.Load()
		if manager != nil && strings.HasPrefix(r.URL.Path, acme.ChallengePath) {
			manager.AnswerHTTP(w, r)
			return
		}
		redirect.ServeHTTP(w, r)
	})
}
