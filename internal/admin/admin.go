// Package admin serves the private listener: metrics, health checks and the API.
package admin

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const (
	maxAPIBody   = 1 << 20
	readyTimeout = 2 * time.Second
)

// A Server collects what features offer on the admin listener. Add to it before
// calling Handler.
type Server struct {
	api    API
	checks []readiness
}

type readiness struct {
	name  string
	check func(context.Context) error
}

// API returns the calls that need the token.
func (s *Server) API() *API { return &s.api }

// RequireForReady makes /readyz fail while check does. The reply gives only the name.
func (s *Server) RequireForReady(name string, check func(context.Context) error) {
	s.checks = append(s.checks, readiness{name, check})
}

// Handler returns the listener's handler. pages hold no data, and so need no token.
func (s *Server) Handler(metrics prometheus.Gatherer, access Access, audit *Audit, pages http.Handler) http.Handler {
	api := s.API()
	latest := func(r *http.Request) ([]Entry, error) { return audit.latest(r, api) }
	api.Handle(Call{Pattern: "GET /api/audit"}, Reply(latest))
	api.Handle(Call{Pattern: "GET /api/calls", Role: Viewer}, Reply(api.list))
	api.Handle(Call{Pattern: "GET /api/me", Role: Viewer}, Reply(serveCaller))
	mux := s.Probes(metrics)
	mux.Handle("/", pages)
	mux.Handle("/api/", access.require(http.MaxBytesHandler(audit.guard(api), maxAPIBody)))
	mux.Handle("GET /debug/pprof/profile", access.require(requireRole(Operator, http.HandlerFunc(pprof.Profile))))
	mux.Handle("GET /debug/pprof/heap", access.require(requireRole(Operator, pprof.Handler("heap"))))
	// No cookie carries the token, so another site has nothing to ride on. This is a second line.
	return http.NewCrossOriginProtection().Handler(mux)
}

// Probes returns the metrics and the health checks alone.
func (s *Server) Probes(metrics prometheus.Gatherer) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", s.serveReady)
	return mux
}

func (s *Server) serveReady(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), readyTimeout)
	defer cancel()
	for _, c := range s.checks {
		if c.check(ctx) != nil {
			http.Error(w, fmt.Sprintf("not ready: %s", c.name), http.StatusServiceUnavailable)
			return
		}
	}
	_, _ = io.WriteString(w, "ok\n")
}
