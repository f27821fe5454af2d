package node

import (
	"errors"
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
	"github.com/weir/weir/internal/takeover"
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
	stages  *stageSet
	// proxyMetrics outlast each proxy.
	proxyMetrics *proxy.Metrics
	public       *listener.Server
	private      *listener.Server
	// redirect is nil without server.redirect_http.
	redirect     *listener.Server
	sockets      *takeover.Sockets
	certificates certificates
	stopping     atomic.Bool
	// lastProbe is when /readyz was last asked, if ever.
	lastProbe atomic.Pointer[time.Time]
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

	// This comes first, so that an edit made while the node starts, or waits to take over, is not missed.
	watch := newFileWatch(options.Watch)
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
	s.sockets = takeover.New(string(file.Listen), listener.OpenTCP, s.log)
	var stopSignal os.Signal
	defer func() { s.shutDown(stopSignal, signals) }()
	if err := s.takeOver(signals); err != nil {
		return err
	}
	failed, err := s.start(reloadable)
	if err != nil {
		return err
	}
	if options.Ready != nil {
		options.Ready(s.public.Addr(), s.private.Addr())
	}

	changes := s.watchFiles(watch)
	summaries := time.NewTicker(summaryInterval)
	defer summaries.Stop()
	for {
		select {
		case err := <-failed:
			return err
		case <-changes:
			s.reload()
		case <-summaries.C:
			s.counts.LogSummary(s.log)
		case received := <-signals:
			if received != syscall.SIGHUP {
				s.log.Info("shutting down; requests under way may finish", "within", file.Server.ShutdownTimeout.String())
				stopSignal = received
				return nil
			}
			s.reload()
		}
	}
}

// takeOver comes before anything in data_dir is opened.
func (s *server) takeOver(signals <-chan os.Signal) error {
	ctx, cancel := untilStopSignal(signals)
	defer cancel()
	err := s.sockets.Inherit(ctx)
	if ctx.Err() != nil {
		return errors.New("stopped before it had begun to serve")
	}
	return err
}

func (s *server) start(reloadable config.Reloadable) (failed chan error, err error) {
	s.counters = s.openCounters()
	s.stages, err = s.openStageSet()
	if err != nil {
		return nil, err
	}
	s.watchDatabase()
	s.openChain()
	if err := s.apply(s.config, reloadable); err != nil {
		return nil, err
	}
	if err := s.followOverrides(); err != nil {
		return nil, err
	}
	if err := s.listenForVisitors(reloadable.Certificates); err != nil {
		return nil, err
	}
	s.startMonitor()

	if s.config.Admin.Listen != "" {
		if err := s.listenForAdmin(); err != nil {
			return nil, err
		}
		s.log.Info("the dashboard is up", "url", s.adminURL())
	}
	s.followACME(reloadable.Certificates.ACME)
	s.sockets.Offer()
	failed = make(chan error, len(s.listeners()))
	for _, opened := range s.listeners() {
		go func() { failed <- opened.Serve() }()
	}
	s.log.Info("listening", "address", s.public.Addr().String(), "tls", s.config.TLS != nil,
		"limits", len(reloadable.Limits.Rules), "routes", len(s.config.AllRoutes()))
	return failed, nil
}
