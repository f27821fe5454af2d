package node

import (
	"context"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/weir/weir/internal/gateway/listener"
	"github.com/weir/weir/internal/sleep"
)

const (
	// DefaultShutdownDelay gives a balancer the time to see /readyz fail.
	DefaultShutdownDelay = 5 * time.Second
	// A balancer is taken to be watching if /readyz was asked this recently.
	probeMemory = time.Minute
	// Without one, the delay ends when no request has come for this long, which is enough for a new process to start.
	quietEnough = time.Second
	delayPoll   = 50 * time.Millisecond
	// lastCall is the least that is left for requests that came while earlier ones were being waited for.
	lastCall = 2 * time.Second
)

// shutDown hands over to a new process as soon as one asks. Until then, after SIGTERM, it serves on for as long as
// it would be running anyway, so that the address is never closed for the sake of one slow request. After SIGINT or
// a failure it stops accepting at once. A second signal cuts every wait short.
func (s *server) shutDown(cause os.Signal, signals <-chan os.Signal) {
	s.stopping.Store(true)
	ctx, cancel := untilStopSignal(signals)
	defer cancel()
	serving, stopServing := context.WithCancel(ctx)
	defer stopServing()
	var successor sync.WaitGroup
	successor.Go(func() {
		if s.sockets.PassOn() {
			stopServing()
			s.handOver(ctx)
		}
	})
	_ = sleep.For(serving, delayPoll) // for a process that is waiting already

	if cause == syscall.SIGTERM {
		s.delayShutdown(serving)
	}
	timeout := s.config.Server.ShutdownTimeout
	deadline := time.Now().Add(timeout)
	if cause == syscall.SIGTERM {
		awaiting, stopAwaiting := context.WithDeadline(serving, deadline)
		s.public.AwaitRequests(awaiting)
		stopAwaiting()
	}
	finishing, stopFinishing := context.WithTimeout(ctx, max(time.Until(deadline), min(timeout, lastCall)))
	defer stopFinishing()
	for _, opened := range s.listeners() {
		opened.Shutdown(finishing)
	}
	s.exclusive.release()
	s.sockets.Close()
	successor.Wait()
	s.counts.LogSummary(s.log)
}

// delayShutdown gives a balancer time to see /readyz fail, and a new process time to start.
func (s *server) delayShutdown(ctx context.Context) {
	if s.config.Server.Has("shutdown_delay") {
		_ = sleep.For(ctx, s.config.Server.ShutdownDelay)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, DefaultShutdownDelay)
	defer cancel()
	for ctx.Err() == nil && s.wouldBeMissed() {
		_ = sleep.For(ctx, delayPoll)
	}
}

func (s *server) wouldBeMissed() bool {
	probed := s.lastProbe.Load()
	if probed != nil && time.Since(*probed) < probeMemory {
		return true
	}
	return !s.sockets.AreKept() && s.public.QuietFor() < quietEnough
}

// handOver lets the next process start. New connections wait for it in the kernel's queue meanwhile.
func (s *server) handOver(ctx context.Context) {
	var quiescing sync.WaitGroup
	for _, opened := range s.listeners() {
		quiescing.Go(func() { opened.Quiesce(ctx) })
	}
	quiescing.Wait()
	s.exclusive.release()
	s.sockets.Close()
	s.log.Info("a new process has taken over; this one finishes its requests")
}

// listeners returns those that are open. The private one is last, so that /readyz can tell of the others' end.
func (s *server) listeners() []*listener.Server {
	all := []*listener.Server{s.public, s.redirect, s.private}
	return slices.DeleteFunc(all, func(opened *listener.Server) bool { return opened == nil })
}

// untilStopSignal returns a context that ends at SIGINT or SIGTERM. Until it is cancelled, SIGHUP is dropped.
func untilStopSignal(signals <-chan os.Signal) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() {
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case received := <-signals:
				if received != syscall.SIGHUP {
					cancel()
				}
			}
		}
	})
	return ctx, func() {
		cancel()
		watching.Wait()
	}
}
