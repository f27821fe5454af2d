// Package node assembles one process from its configuration: a gateway, which it also reloads
// and shuts down, or a worker. It is the only package that chooses back ends.
package node

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/redis/go-redis/v9"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/clientaddr"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/jobs"
	"github.com/weir/weir/internal/node/logging"
)

// node holds what a gateway and a worker both have: the back ends, the features that are
// built on them, and the background work. It outlasts reloads.
type node struct {
	// config is the file as it was at the start.
	config  *config.File
	log     *slog.Logger
	metrics *prometheus.Registry
	admin   *admin.Server
	clients clientaddr.Finder
	store   weir.Store
	// redis is nil on a single node. Keys in it start with redisPrefix.
	redis       redis.UniversalClient
	redisPrefix string

	credentials *credentials
	routing     routing
	db          *database.DB
	// jobs is nil unless a form has steps or sends codes.
	jobs *jobs.Service

	background context.Context
	stop       context.CancelFunc
	tasks      sync.WaitGroup
	exclusive  exclusiveWork
	closers    []func() error
}

func newNode(file *config.File, logs io.Writer) (*node, error) {
	n := &node{
		config: file, log: logging.New(logs, file.Log.Level, file.Log.Format == "json"),
		metrics: prometheus.NewRegistry(), admin: &admin.Server{}, clients: file.Clients(),
	}
	// This comes before the database is opened, after which it would always exist.
	n.warnOfLostCodes()
	n.background, n.stop = context.WithCancel(context.Background())
	n.metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	if err := n.openStore(); err != nil {
		n.close()
		return nil, err
	}
	return n, nil
}

// run starts work that lasts until its context ends, which is after the last request.
func (n *node) run(work func(context.Context)) { n.tasks.Go(func() { work(n.background) }) }

// runExclusive is run for work that holds a file in data_dir, which the next process needs at a restart.
func (n *node) runExclusive(work func(context.Context)) { n.exclusive.run(n.background, work) }

// onClose adds a step for after all work has ended. Steps run last in, first out.
func (n *node) onClose(step func() error) { n.closers = append(n.closers, step) }

func (n *node) close() {
	n.stop()
	n.exclusive.release()
	n.tasks.Wait()
	for _, step := range slices.Backward(n.closers) {
		if err := step(); err != nil {
			n.log.Warn("something did not close cleanly", "cause", err.Error())
		}
	}
}
