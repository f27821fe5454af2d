package node

import (
	"io"
	"net"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/weir/weir/internal/admin/overrides"
	"github.com/weir/weir/internal/admin/stats"
	"github.com/weir/weir/internal/admin/store"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/counters"
	"github.com/weir/weir/internal/gateway"
	"github.com/weir/weir/internal/gateway/listener"
	"github.com/weir/weir/internal/gateway/proxy"
	"github.com/weir/weir/internal/loadtest/demo"
)

const summaryInterval = 10 * time.Second

// Options say what Serve runs.
type Options struct {
	// Load returns the validated configuration, at the start and at each reload.
	Load    func() (*config.File, error)
	Logs    io.Writer
	Version string
	// Watch names the configuration's file, if changes to it and to the files that it names are to be reloaded.
	Watch string
	// Demo, if set, adds its endpoints to the admin API.
	Demo *demo.Demo
	// Ready, if set, is called once both listeners are up. It needs admin.listen.
	Ready func(public, admin net.Addr)
}

// server is a node that serves visitors, from its start to its shutdown.
type server struct {
	*node
	options Options
	counts  *gateway.Metrics
	chain   *gateway.Chain
	// proxyMetrics outlast each proxy.
	proxyMetrics *proxy.Metrics
	public       *listener.Server
	private      *listener.Server
	stopping     atomic.Bool
	// origins is cors_origins, as last loaded.
	origins atomic.Pointer[[]string]

	counters   *counters.Namer
	adminStore store.Store
	limits     *overrides.Limits
	// heaviest and monitor are nil if no dashboard can show this node.
	heaviest *stats.Clients
	monitor  *stats.Monitor
}

// Serve runs a gateway until SIGINT or SIGTERM, and reloads it at SIGHUP.
func Serve(options Options) error {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM)
	defer signal.Stop(signals)

	file, err := options.Load()
	if err != nil {
		return err
	}
	reloadable, err := file.ReadReloadable()
	if err != nil {
		return err
	}
	n, err := newNode(file, options.Logs)
	if err != nil {
		return err
	}
	defer n.close()
	s := &server{node: n, options: options, counts: gateway.NewMetrics(n.metrics)}
	s.proxyMetrics = proxy.NewMetrics(n.metrics)
	defer s.shutDown(signals)
	failed, err := s.start(reloadable)
	if err != nil {
		return err
	}
	if options.Ready != nil {
		options.Ready(s.public.Addr(), s.private.Addr())
	}

	summaries := time.NewTicker(summaryInterval)
	defer summaries.Stop()
	for {
		select {
		case err := <-failed:
			return err
		case <-summaries.C:
			s.counts.LogSummary(s.log)
		case received := <-signals:
			if received != syscall.SIGHUP {
				s.log.Info("shutting down; requests under way may finish", "within", file.Server.ShutdownTimeout.String())
				return nil
			}
			s.reload()
		}
	}
}

func (s *server) start(reloadable config.Reloadable) (failed chan error, err error) {
	s.counters = s.openCounters()
	stages, err := s.openStages()
	if err != nil {
		return nil, err
	}
	s.watchDatabase()
	s.openChain(stages)
	if err := s.apply(s.config, reloadable); err != nil {
		return nil, err
	}
	if err := s.followOverrides(); err != nil {
		return nil, err
	}
	if err := s.listenForVisitors(reloadable.Certificate); err != nil {
		return nil, err
	}
	s.startMonitor()

	failed = make(chan error, 2)
	if s.config.Admin.Listen != "" {
		if err := s.listenForAdmin(); err != nil {
			return nil, err
		}
		go func() { failed <- s.private.Serve() }()
		s.log.Info("the dashboard is up", "url", "http://"+s.private.Addr().String())
	}
	go func() { failed <- s.public.Serve() }()
	s.log.Info("listening", "address", s.public.Addr().String(), "tls", reloadable.Certificate != nil,
		"limits", len(reloadable.Limits.Rules), "routes", len(s.config.AllRoutes()))
	return failed, nil
}
