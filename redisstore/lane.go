package redisstore

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/batch"
	"github.com/weir/weir/internal/pause"
)

const (
	// This many failed round trips in a row open the breaker.
	failuresToTrip = 3
	probeInterval  = 250 * time.Millisecond
)

var errBreakerOpen = errors.New("redis has stopped answering")

// call is one group of checks that goes to Redis in one step.
type call struct {
	entries []entry
	queued  time.Time
	err     error
}

var callPool = sync.Pool{New: func() any { return new(call) }}

func newCall() *call { return callPool.Get().(*call) }

func (c *call) release() {
	// After a failure the client may still be holding the command, which points in here.
	if c.err == nil {
		clear(c.entries)
		c.entries = c.entries[:0]
		callPool.Put(c)
	}
}

// lane is the way to one server, or one Cluster slot: a batcher and a circuit breaker.
type lane struct {
	store    *Store
	tag      byte
	batcher  *batch.Batcher[*call]
	failures atomic.Int64
	down     atomic.Bool
	deadline atomic.Pointer[sharedDeadline]
}

func newLane(s *Store, tag byte) *lane {
	l := &lane{store: s, tag: tag}
	// With two round trips in flight, Redis works on one while we prepare the other.
	// A second one for only a few calls would cost Redis more than it saves.
	l.batcher = batch.New(batch.Options{Lanes: 2, MaxBatch: 256, MaxWaiting: 1 << 16, MinOverlap: 24}, l.flush)
	return l
}

func (l *lane) send(c *call) error {
	if l.down.Load() {
		return errBreakerOpen
	}
	c.queued = time.Now()
	if err := l.batcher.Do(context.Background(), c); err != nil {
		return err
	}
	return c.err
}

func (l *lane) flush(calls []*call) {
	err := errBreakerOpen
	if !l.down.Load() {
		err = l.roundTrip(calls)
	}
	for _, c := range calls {
		c.err = err
	}
}

func (l *lane) roundTrip(calls []*call) error {
	s := l.store
	// The time-out counts from the oldest call's arrival, so queueing cannot stretch it.
	ctx := l.contextUntil(calls[0].queued.Add(s.options.Timeout))
	sent := s.now()
	s.calls.Add(1)
	reply, err := s.evaluate(ctx, s.encode(calls, sent))
	if err == nil {
		err = decode(reply, calls)
	}
	if err != nil {
		s.failedCalls.Add(1)
		if l.failures.Add(1) >= failuresToTrip {
			l.trip(err)
		}
		return err
	}
	l.failures.Store(0)
	answered := s.now()
	for _, c := range calls {
		for i := range c.entries {
			e := &c.entries[i]
			e.Decision = e.meter().Decide(e.usage, e.Cost, e.outcome)
			s.line.learn(e, sent, answered)
		}
	}
	return nil
}

type sharedDeadline struct {
	context.Context
	at time.Time
	// cancel is never called: the context ends by itself, and others may still be using it.
	cancel context.CancelFunc
}

// contextUntil lets round trips share a context that ends a little early, since
// starting a timer for each wakes another thread.
func (l *lane) contextUntil(deadline time.Time) context.Context {
	shared := l.deadline.Load()
	if shared == nil || shared.at.After(deadline) || deadline.Sub(shared.at) > l.store.options.Timeout/16 {
		shared = &sharedDeadline{at: deadline}
		shared.Context, shared.cancel = context.WithDeadline(context.Background(), deadline)
		l.deadline.Store(shared)
	}
	return shared.Context
}

// trip opens the breaker. Only a background probe waits on Redis until it closes.
func (l *lane) trip(cause error) {
	s := l.store
	if !l.down.CompareAndSwap(false, true) {
		return
	}
	if s.lanesDown.Add(1) == 1 && s.closing.Err() == nil {
		s.options.Logger.Error("redis is unavailable; limits follow their failure mode", "default_mode", s.options.OnFailure.String(), "cause", cause.Error())
	}
	go func() {
		for pause.For(s.closing, probeInterval) == nil {
			if l.probe(s.closing) == nil {
				l.failures.Store(0)
				l.down.Store(false)
				if s.lanesDown.Add(-1) == 0 {
					s.options.Logger.Info("redis is back; limits are shared again")
				}
				return
			}
		}
	}()
}

// probe runs the script with no checks, which a replica or a full server refuses too.
func (l *lane) probe(ctx context.Context) error {
	s := l.store
	// A new connection's handshakes may take longer than a decision is allowed.
	ctx, cancel := context.WithTimeout(ctx, max(s.options.Timeout, time.Second))
	defer cancel()
	_, err := s.evaluate(ctx, []any{"EVALSHA", scriptHash, 1, string(s.appendTag(nil, l.tag)), "", ""})
	if cluster, ok := s.client.(*redis.ClusterClient); ok && err != nil {
		cluster.ReloadState(ctx)
	}
	return err
}
