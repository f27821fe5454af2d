package listener

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/weir/weir/internal/certs"
	"github.com/weir/weir/internal/clientaddr"
)

// acceptPause follows a failure to accept, which usually means that no file is free.
const acceptPause = 50 * time.Millisecond

// A Server is a listener with bounds on what any client can make it hold.
type Server struct {
	options     Options
	tcp         *net.TCPListener
	connections *connections
	tls         *sessions       // nil without TLS
	handshakes  *handshakeQueue // nil without TLS
	proxies     *proxySampler
	hangUps     *hangUps // nil without a front
	// proxyProtocolPeers is nil unless some peers send a PROXY header.
	proxyProtocolPeers *clientaddr.Finder
	// Only net/http's Shutdown sends GOAWAY on an idle connection, but it drops any HTTP/1.1 request that is read
	// after it. So it is called on http2, which has those that agreed on HTTP/2 over TLS, and never on http.
	http, http2 *handOvers

	accepting  sync.Mutex // held until the last connection has been admitted
	lastAccept atomic.Int64
	closing    atomic.Bool
	quiesced   sync.Once
}

// Listen opens the address. HTTP/2 is offered with or without TLS.
func Listen(options Options) (*Server, error) {
	options.Context = cmp.Or(options.Context, context.Background())
	if options.Open == nil {
		options.Open = OpenTCP
	}
	tcp, err := options.Open(options.Address)
	if err != nil {
		return nil, err
	}
	s := &Server{options: options, tcp: tcp, connections: newConnections(options.Bounds, options.Log)}
	if options.ProxyProtocol {
		peers := (&clientaddr.Finder{TrustedProxies: options.TrustedProxies}).Indexed()
		s.proxyProtocolPeers = &peers
	}
	if options.Metrics != nil {
		s.proxies = newProxySampler(options)
	}
	s.http = newHandOvers(s.newHTTPServer(), tcp.Addr())
	s.http2 = newHandOvers(s.newHTTPServer(), tcp.Addr())
	if options.Front != nil {
		s.hangUps, err = newHangUps()
	}
	if err == nil && (len(options.Certificates.All()) > 0 || options.Challenge != nil) {
		err = s.startTLS()
	}
	if err != nil {
		s.release()
		return nil, errors.Join(err, tcp.Close())
	}
	if options.Metrics != nil {
		s.register(options.Metrics)
	}
	return s, nil
}

// OpenTCP returns a new listening socket.
func OpenTCP(address string) (*net.TCPListener, error) {
	var plainTCP net.ListenConfig
	plainTCP.SetMultipathTCP(false) // which makes every accept dearer
	tcp, err := plainTCP.Listen(context.Background(), "tcp", address)
	if err != nil {
		return nil, err
	}
	return tcp.(*net.TCPListener), nil
}

// release ends the server's own goroutines.
func (s *Server) release() {
	_ = s.http.Close()
	s.hangUps.close()
	if s.handshakes != nil {
		s.handshakes.close()
	}
}

func (s *Server) newHTTPServer() *http.Server {
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	return &http.Server{
		Handler:           s.guard(s.options.Handler),
		ReadHeaderTimeout: s.options.HeaderTimeout,
		IdleTimeout:       s.options.IdleTimeout,
		MaxHeaderBytes:    s.options.MaxHeader,
		BaseContext:       func(net.Listener) context.Context { return s.options.Context },
		ConnContext:       withConnection,
		ConnState:         noteState,
		ErrorLog:          slog.NewLogLogger(serverLog{s.options.Log.Handler()}, slog.LevelWarn),
		Protocols:         &protocols,
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams: 128,
			MaxReadFrameSize:     16 << 10,
			// A table of the replies' headers would take a sixth of an idle connection's memory. Zero means the default.
			MaxEncoderHeaderTableSize: 1,
		},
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
	if s.tls == nil {
		return
	}
	auto.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "weir_tls_handshakes_waiting",
		Help: "New connections that are waiting for processor time.",
	}, func() float64 { return float64(s.handshakes.waiting()) })
	auto.NewCounterFunc(prometheus.CounterOpts{
		Name: "weir_tls_handshakes_dropped_total",
		Help: "New connections closed for want of processor time.",
	}, func() float64 { return float64(s.handshakes.dropped.Load()) })
	auto.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "weir_tls_certificate_expiry_timestamp_seconds",
		Help: "When the first of the certificates expires, or 0 while there is none.",
	}, func() float64 { return float64(max(s.tls.identities.Load().certificates.FirstExpiry().Unix(), 0)) })
}

// Addr returns the address in use.
func (s *Server) Addr() net.Addr { return s.tcp.Addr() }

// Capacity is the smaller of the caps on connections and on HTTP/2 streams.
func (s *Server) Capacity() int { return int(s.connections.maxStreams) }

// Shed frees memory by closing connections that have long been waiting for their clients.
func (s *Server) Shed() { s.connections.shed() }

// SetCertificates applies to connections made from now on. A server without TLS ignores it.
func (s *Server) SetCertificates(certificates certs.Set) error {
	if s.tls == nil {
		return nil
	}
	return s.tls.setCertificates(certificates)
}

// Serve returns nil once Shutdown has begun.
func (s *Server) Serve() error {
	go s.accept()
	go func() { _ = s.http.serve() }()
	err := s.http2.serve()
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

func (s *Server) accept() {
	s.accepting.Lock()
	defer s.accepting.Unlock()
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
		s.lastAccept.Store(c.wire.idleSince.Load())
		if s.connections.admit(&c.wire) {
			go c.start()
		}
	}
}
