package redisstore

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir"
)

// A Store is a weir.Store on Redis.
type Store struct {
	options    Options
	client     redis.UniversalClient
	ownsClient bool
	salts      atomic.Pointer[saltRecord]
	lanes      []*lane
	line       *localLine
	leases     leases
	fallback   *weir.Memory

	inheritance  inheritance
	ledgerBudget ledgerBudget

	// unnamed counts the limiters that have no name, by their default one.
	unnamedMu sync.Mutex
	unnamed   map[string]uint64

	// contacted is closed when the first try to reach Redis has ended.
	contacted       chan struct{}
	contact, upkeep sync.Once

	closing context.Context
	close   context.CancelFunc

	lanesDown                                   atomic.Int64
	calls, failedCalls, localRefusals, failures atomic.Uint64
}

// Open returns a store. It connects when first used, so Redis may start later.
func Open(options Options) (*Store, error) {
	clientOptions, err := options.clientOptions()
	if err != nil {
		return nil, fmt.Errorf("redisstore: %w", err)
	}
	s := newStore(redis.NewUniversalClient(clientOptions), options)
	s.ownsClient = true
	return s, nil
}

func newStore(client redis.UniversalClient, options Options) *Store {
	options.Prefix = cmp.Or(options.Prefix, "weir:")
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	options.OnFailure = cmp.Or(options.OnFailure, weir.FailLocal)
	options.Logger = cmp.Or(options.Logger, slog.Default())
	s := &Store{
		options:   options,
		client:    client,
		unnamed:   map[string]uint64{},
		contacted: make(chan struct{}),
		line:      newLocalLine(),
		fallback:  weir.NewMemory(weir.MemoryOptions{MaxKeys: options.MaxLocalKeys, Clock: options.Clock}),
	}
	s.salts.Store(s.ownSalts())
	s.inheritance.seed = maphash.MakeSeed()
	s.closing, s.close = context.WithCancel(context.Background())
	for tag := 0; tag == 0 || (options.Cluster && tag < hashTags); tag++ {
		s.lanes = append(s.lanes, newLane(s, byte(tag)))
	}
	return s
}

// CountUnnamed implements weir.UnnamedCounter.
func (s *Store) CountUnnamed(defaultName string) uint64 {
	s.unnamedMu.Lock()
	defer s.unnamedMu.Unlock()
	s.unnamed[defaultName]++
	return s.unnamed[defaultName]
}

// Close gives leased quota back, charges what is owed if Redis is there, and disconnects
// unless the client is the caller's.
func (s *Store) Close() error {
	s.returnLeases()
	s.settleBeforeClosing()
	s.close()
	if !s.ownsClient {
		return nil
	}
	return s.client.Close()
}

// Client returns the connection, for other uses of the same Redis. One that Open made obeys
// context deadlines, and does not resend a command to a single server.
func (s *Store) Client() redis.UniversalClient { return s.client }

// Ping checks that Redis runs the script. A failure, such as ErrCluster, opens the
// breaker at once.
func (s *Store) Ping(ctx context.Context) error {
	err := s.lanes[0].probe(ctx)
	if err != nil {
		s.lanes[0].trip(err)
	}
	return err
}

// Stats are counts since Open.
type Stats struct {
	// Up is false while the breaker is open, for any part of a Cluster.
	Up bool
	// Calls are round trips to Redis, including FailedCalls.
	Calls, FailedCalls uint64
	// LocalRefusals needed no call.
	LocalRefusals uint64
	// Fallbacks are decisions that were left to a failure mode.
	Fallbacks uint64
}

// Stats returns the store's state.
func (s *Store) Stats() Stats {
	return Stats{
		Up: s.lanesDown.Load() == 0, Calls: s.calls.Load(), FailedCalls: s.failedCalls.Load(),
		LocalRefusals: s.localRefusals.Load(), Fallbacks: s.failures.Load(),
	}
}

// entry is a check on its way through the store.
type entry struct {
	*weir.Check
	key     string
	tag     byte
	salts   *saltRecord
	usage   weir.Usage
	outcome weir.Outcome
}

func (e *entry) meter() *weir.Meter { return e.Limiter.Meter() }

func (s *Store) newEntry(c *weir.Check) entry {
	m := c.Limiter.Meter()
	e := entry{Check: c, salts: s.salts.Load()}
	e.key, e.tag = s.counterKey(&e.salts.Salts[0], m.Limit.Name, m, c.Key)
	return e
}

func (s *Store) laneOf(e *entry) *lane { return s.lanes[int(e.tag)%len(s.lanes)] }

func (s *Store) now() time.Time {
	if s.options.Clock != nil {
		return s.options.Clock()
	}
	return time.Now()
}

// Apply implements weir.Store. Once a call is under way it waits for the answer,
// up to Timeout, even if ctx ends: the caller must learn what was charged.
func (s *Store) Apply(ctx context.Context, checks []weir.Check) error {
	if err := ctx.Err(); err != nil || len(checks) == 0 {
		return err
	}
	s.awaitFirstContact()
	c := newCall()
	defer c.release()
	for i := range checks {
		c.entries = append(c.entries, s.newEntry(&checks[i]))
	}
	if s.refuseLocally(c.entries) {
		return nil
	}
	needsOwnCall := func(e entry) bool { return s.route(&e) != s.route(&c.entries[0]) || e.leased() }
	if !slices.ContainsFunc(c.entries[1:], needsOwnCall) {
		return s.applyPart(c)
	}
	// A part that fails must not point into a call that goes back to the pool.
	return s.applyInParts(slices.Clone(c.entries))
}

// Routes other than a lane's index.
const (
	routeLease    = -1
	routeFallback = -2
)

// route says where an entry is decided. Entries on one route can go in one step.
func (s *Store) route(e *entry) int {
	switch {
	case e.leased():
		return routeLease
	case e.Op == weir.OpRefund && e.Decision.Stamp < 0:
		return routeFallback
	default:
		return int(e.tag) % len(s.lanes)
	}
}

func (s *Store) applyPart(c *call) error {
	switch s.route(&c.entries[0]) {
	case routeLease:
		return s.takeLeased(&c.entries[0])
	case routeFallback:
		return s.decideLocally(c.entries, nil)
	default:
		return s.applyExactly(c)
	}
}

func (s *Store) applyExactly(c *call) error {
	if err := s.laneOf(&c.entries[0]).send(c); err != nil {
		return s.fallBack(c, err)
	}
	return nil
}

// applyInParts serves a group that no single step can: it charges part by part,
// and refunds if a later part refuses. So it never admits too many.
func (s *Store) applyInParts(entries []entry) error {
	// Leases come last, as they are the least likely to refuse.
	slices.SortStableFunc(entries, func(a, b entry) int { return s.route(&b) - s.route(&a) })
	var err error
	admitted := true
	for start, end := 0, 0; start < len(entries) && err == nil; start = end {
		route := s.route(&entries[start])
		for end++; end < len(entries) && route != routeLease && s.route(&entries[end]) == route; {
			end++
		}
		part := entries[start:end]
		for i := range part {
			if !admitted && part[i].Op == weir.OpTake {
				part[i].Op = weir.OpPeek
			}
		}
		if err = s.applyPart(&call{entries: part}); err != nil {
			entries = entries[:start]
		}
		admitted = admitted && !slices.ContainsFunc(part, func(e entry) bool { return !e.Decision.Allowed && !e.Shadow })
	}
	if admitted && err == nil {
		return nil
	}
	for i := range entries {
		if e := &entries[i]; e.Decision.Stamp != 0 {
			e.Op = weir.OpRefund
			_ = s.applyPart(&call{entries: entries[i : i+1]}) // a lost refund errs on the safe side
			e.Decision.Allowed, e.Decision.Stamp = true, 0
		}
	}
	return err
}
