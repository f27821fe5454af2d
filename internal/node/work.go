package node

import (
	"context"
	"errors"
	"io"
	"os/signal"
	"syscall"

	"github.com/weir/weir/internal/config"
)

// Work runs the forms' steps and sends their codes until ctx ends. Unless probes is
// empty, it serves metrics and health checks there.
func Work(ctx context.Context, file *config.File, probes config.Address, logs io.Writer) error {
	if !file.NeedsWorkers() {
		return errors.New("there is nothing to work on; give a form steps, or a phone field and an SMS gateway")
	}
	signal.Ignore(syscall.SIGHUP)
	file.Redis = nil // a worker keeps no limits
	n, err := newNode(file, logs)
	if err != nil {
		return err
	}
	defer n.close()
	if _, _, err := n.openRegisters(); err != nil {
		return err
	}
	if probes != "" {
		private, err := n.listenPrivately(probes, n.admin.Probes(n.metrics))
		if err != nil {
			return err
		}
		go func() { _ = private.Serve() }()
		defer private.Shutdown(ctx)
	}
	n.jobs.Run(ctx)
	return nil
}
