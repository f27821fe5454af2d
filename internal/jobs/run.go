package jobs

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/riverqueue/river"

	"github.com/weir/weir/internal/jobs/sms"
	"github.com/weir/weir/internal/sleep"
)

const (
	beatsPerLease = 10
	// choreTimeout bounds each visit to the database outside a step's own call.
	choreTimeout = 10 * time.Second
)

// Run works until ctx ends, and then lets the calls under way finish. It outlasts
// any outage of the database.
func (s *Service) Run(ctx context.Context) {
	draining, drained := context.WithCancel(context.WithoutCancel(ctx))
	defer drained()
	for s.beat(ctx) != nil || s.river.Start(draining) != nil {
		if sleep.For(ctx, time.Second) != nil {
			return
		}
	}
	s.Log.Info("workers are running", "queues", len(s.queues))
	var heart, chores, sending sync.WaitGroup
	heart.Go(func() { s.every(draining, s.Lease/beatsPerLease, "renew the workers' lease", s.beat) })
	chores.Go(func() { s.every(ctx, s.Lease/beatsPerLease, "open the queues", s.followShares) })
	var suspects map[int64]bool
	chores.Go(func() {
		s.every(ctx, s.Lease/2, "rescue jobs", func(ctx context.Context) (err error) {
			suspects, err = s.rescue(ctx, suspects)
			return err
		})
	})
	calls, endCalls := context.WithCancel(draining)
	defer endCalls()
	if s.SMS != nil {
		chores.Go(func() { s.every(ctx, sms.PruneInterval, "prune codes", s.tidyCodes) })
		sending.Go(func() { s.courier.Run(ctx, calls) })
		rehearsed := s.rehearsal.courier
		prune := s.whileRehearsing(func(ctx context.Context) error { return rehearsed.Outbox.Prune(ctx, time.Now()) })
		chores.Go(func() { s.every(ctx, sms.PruneInterval, "prune rehearsed codes", prune) })
		sending.Go(func() { rehearsed.Run(ctx, calls) })
	}
	for _, f := range s.rehearsal.flows {
		r := &relay{Service: s, flow: f}
		chores.Go(func() { s.repeat(ctx, r.pause, "queue rehearsed registrations", s.whileRehearsing(r.turn)) })
	}
	for _, f := range s.flows {
		if len(f.steps) > 0 {
			r := &relay{Service: s, flow: f}
			chores.Go(func() { s.repeat(ctx, r.pause, "queue registrations", r.turn) })
		}
		if f.PublishesUpdates {
			updates := &relay{Service: s, flow: f}
			chores.Go(func() { s.repeat(ctx, updates.pause, "queue updates", updates.moveUpdates) })
		}
		if f.notices != nil {
			notices := &relay{Service: s, flow: f}
			chores.Go(func() { s.repeat(ctx, notices.pause, "queue notices", notices.moveNotices) })
		}
	}
	s.warnOfRetiredSteps(ctx)

	<-ctx.Done()
	chores.Wait()
	deadline := time.AfterFunc(s.Drain, endCalls)
	s.drain()
	sending.Wait()
	deadline.Stop()
	drained()
	heart.Wait()
	leaving, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, _ = s.DB.Writer.ExecContext(leaving, `DELETE FROM weir_workers WHERE id = $1`, s.id) // or it expires
}

func (s *Service) drain() {
	ctx, cancel := context.WithTimeout(context.Background(), s.Drain+choreTimeout)
	defer cancel()
	for _, g := range s.gates {
		g.close()
	}
	if err := s.river.Stop(ctx); err != nil {
		s.Log.Warn("the workers did not stop in time; their jobs will run again", "cause", err.Error())
	}
}

func (s *Service) every(ctx context.Context, interval time.Duration, what string, chore func(context.Context) error) {
	s.repeat(ctx, func() time.Duration { return interval }, what, chore)
}

func (s *Service) repeat(ctx context.Context, pause func() time.Duration, what string, chore func(context.Context) error) {
	for {
		bounded, cancel := context.WithTimeout(ctx, choreTimeout)
		err := chore(bounded)
		cancel()
		if ctx.Err() == nil {
			s.warn("could not "+what, err)
		}
		if sleep.For(ctx, pause()) != nil {
			return
		}
	}
}

// followShares fetches only from the queues whose jobs this process may run.
func (s *Service) followShares(ctx context.Context) error {
	for _, q := range s.queues {
		wanted := !slices.ContainsFunc(q.gates, func(g *gate) bool { return !g.isOpen() })
		if wanted && q.state == fetching || !wanted && q.state == absent {
			continue
		}
		if q.state != absent {
			q.state = unsure
			failure := s.river.Queues().Remove(ctx, q.name)
			_, gone := errors.AsType[*river.QueueNotFoundError](failure)
			if failure != nil && !gone {
				return failure
			}
			q.state = absent
		}
		if wanted {
			q.state = unsure
			settings := river.QueueConfig{MaxWorkers: q.gates[0].ahead(s.sizes().ahead)}
			if err := s.river.Queues().Add(q.name, settings); err != nil {
				return err
			}
			q.state = fetching
		}
	}
	return nil
}

// A queue is worked here while this process has a share of each of its gates.
type queue struct {
	name  string
	gates []*gate
	state queueState
}

type queueState int

const (
	absent queueState = iota
	fetching
	unsure // adding or removing it failed halfway
)
