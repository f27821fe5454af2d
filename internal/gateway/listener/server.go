// Package listener accepts clients, speaks TLS to them, and bounds what they can make the
// process hold. It offers HTTP/1.1 requests to a Front, and gives net/http everything else.
package listener

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

const (
	// acceptPause follows a failure to accept, which usually means that no file is free.
	acceptPause = 50 * time.Millisecond
	// shutdownPoll is how often Shutdown looks for connections that the front has finished with.
	shutdownPoll = 10 * time.Millisecond
)

// A Server is a listener with bounds on what any client can make it hold.
type Server struct {
	options     Options
	tcp         *net.TCPListener
	connections *connections
	tls         *sessions // nil without a certificate
	proxies     *proxySampler
	hangUps     *hangUps // nil without a front
	http        *http.Server
	handOvers   *handOvers
	closing     atomic.Bool
}

// Listen opens the address. HTTP/2 is offered with or without TLS.
func Listen(options Options) (*Server, error) {
	options.Context = cmp.Or(options.Context, context.Background())
	var plainTCP net.ListenConfig
	plainTCP.SetMultipathTCP(false) // which makes every accept dearer
	tcp, err := plainTCP.Listen(options.Context, "tcp", options.Address)
	if err != nil {
		return nil, err
	}
	s := &Server{
		options:     options,
		tcp:         tcp.(*net.TCPListener),
		connections: newConnections(options.Bounds, options.Log),
		handOvers:   newHandOvers(tcp.Addr()),
	}
	if options.Front != nil {
		s.hangUps, err = newHangUps()
	}
	if err == nil && options.Certificate != nil {
		s.tls, err = newSessions(options)
	}
	if err != nil {
		s.hangUps.close()
		return nil, errors.Join(err, tcp.Close())
	}
	if options.Metrics != nil {
		s.register(options.Metrics)
		s.proxies = newProxySampler(options)
	}
	s.http = s.newHTTPServer()
	return s, nil
}

func (s *Server) newHTTPServer() *http.Server {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	return &http.Server{
		Handler:           guard(s.options.Bounds, s.proxies, s.options.Handler),
		ReadHeaderTimeout: s.options.HeaderTimeout,
		IdleTimeout:       s.options.IdleTimeout,
		MaxHeaderBytes:    s.options.MaxHeader,
		BaseContext:       func(net.Listener) context.Context { return s.options.Context },
		ConnContext:       withConnection,
		ConnState:         noteState,
		ErrorLog:          slog.NewLogLogger(serverLog{s.options.Log.Handler()}, slog.LevelWarn),
		Protocols:         &protocols,
		HTTP2:             &http.HTTP2Config{MaxConcurrentStreams: 128, MaxReadFrameSize: 16 << 10},
	}
}

func (s *Server) register(registry prometheus.Registerer) {
	registry.MustRegister(s.connections.cutoffs.counts)
	auto := promauto.With(registry)
	auto.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "weir_connections",
		Help: "Clients connected to the public listener.",
	}, func() float64 { return float64(s.connections.count()) })
	auto.NewCounterFunc(prometheus.CounterOpts{
		Name: "weir_connections_evicted_total",
		Help: "Connections closed at max_connections, or to free memory.",
	}, func() float64 { return float64(s.connections.evicted.Load()) })
}

// Addr returns the address in use.
func (s *Server) Addr() net.Addr { return s.tcp.Addr() }

// Capacity is the smaller of the caps on connections and on HTTP/2 streams.
func (s *Server) Capacity() int { return int(s.connections.maxStreams) }

// Shed frees memory by closing connections that have long been waiting for their clients.
func (s *Server) Shed() { s.connections.shed() }

// SetCertificate applies to connections made from now on. A server without TLS ignores it.
func (s *Server) SetCertificate(certificate *tls.Certificate) error {
	if s.tls == nil {
		return nil
	}
	return s.tls.setCertificate(certificate)
}

// Serve returns nil once Shutdown has begun.
func (s *Server) Serve() error {
	go s.accept()
	err := s.http.Serve(s.handOvers)
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

func (s *Server) accept() {
	for {
		tcp, err := s.tcp.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			s.options.Log.Error("a connection could not be accepted", "detail", err.Error())
			time.Sleep(acceptPause)
			continue
		}
		c := newConn(s, tcp)
		if s.connections.admit(&c.wire) {
			go c.start()
		}
	}
}

// Shutdown lets requests finish until ctx ends. It then closes what is left,
// including WebSockets, which net/http has forgotten.
func (s *Server) Shutdown(ctx context.Context) {
	s.closing.Store(true)
	_ = s.tcp.Close()
	s.connections.closeQuiet()
	_ = s.http.Shutdown(ctx)
	for s.connections.closeQuiet() && ctx.Err() == nil {
		time.Sleep(shutdownPoll)
	}
	s.connections.closeAll()
	s.hangUps.close()
}
