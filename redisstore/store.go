// Package redisstore shares limits between processes through Redis 7 or Valkey:
// a single server, Sentinel or Cluster.
//
//	store, err := redisstore.Open(redisstore.Options{URL: "redis://127.0.0.1:6379"})
//	limiter, err := weir.New(weir.PerMinute(100), weir.WithStore(store))
//
// Decisions are exact, atomic and made on Redis's clock. Concurrent ones share
// round trips, a client known to be over its limit is refused without one, and
// while Redis is away each limit follows its weir.FailureMode.
package redisstore

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir"
)

// Keys carry one of this many hash tags, chosen by the client key. On a Cluster,
// one client's limits then share a slot, and each slot's calls share round trips.
const hashTags = 64

// A Store is a weir.Store on Redis.
type Store struct {
	options  Options
	client   redis.UniversalClient
	salt     [sha256.Size]byte
	lanes    []*lane
	line     *localLine
	leases   leases
	fallback *weir.Memory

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
	options.Prefix = cmp.Or(options.Prefix, "weir:")
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	options.OnFailure = cmp.Or(options.OnFailure, weir.FailLocal)
	options.Logger = cmp.Or(options.Logger, slog.Default())
	s := &Store{
		options:  options,
		client:   redis.NewUniversalClient(clientOptions),
		salt:     sha256.Sum256(options.Secret),
		line:     newLocalLine(),
		fallback: weir.NewMemory(weir.MemoryOptions{MaxKeys: options.MaxLocalKeys, Clock: options.Clock}),
	}
	s.closing, s.close = context.WithCancel(context.Background())
	for tag := 0; tag == 0 || (options.Cluster && tag < hashTags); tag++ {
		s.lanes = append(s.lanes, newLane(s, byte(tag)))
	}
	return s, nil
}

// Close gives leased quota back and disconnects.
func (s *Store) Close() error {
	s.returnLeases()
	s.close()
	return s.client.Close()
}

// Client returns the connection, for other uses of the same Redis. It obeys
// context deadlines, and does not resend a command to a single server.
func (s *Store) Client() redis.UniversalClient { return s.client }

// Ping checks that Redis runs the script. A failure opens the breaker at once.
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
	usage   weir.Usage
	outcome weir.Outcome
}

func (e *entry) meter() *weir.Meter { return e.Limiter.Meter() }

// newEntry names the key as prefix{tag}limit:shape:hash. The shape's letter is
// also the version of its stored form.
func (s *Store) newEntry(c *weir.Check) entry {
	m := c.Limiter.Meter()
	digest := sha256.Sum256(append(append(make([]byte, 0, 128), s.salt[:]...), c.Key...))
	tag := digest[16] % hashTags
	shape := "bfl"[m.Shape]
	if m.Limit.Algorithm == weir.SlidingWindow {
		shape = 's'
	}
	key := append(s.appendTag(make([]byte, 0, 128), tag), m.Limit.Name...)
	key = base64.RawURLEncoding.AppendEncode(append(key, ':', shape, ':'), digest[:16])
	return entry{Check: c, key: string(key), tag: tag}
}

func (s *Store) appendTag(key []byte, tag byte) []byte {
	return append(append(key, s.options.Prefix...), '{', '0'+tag/10, '0'+tag%10, '}')
}

func (s *Store) now() time.Time {
	if s.options.Clock != nil {
		return s.options.Clock()
	}
	return time.Now()
}

// Apply implements weir.Store. Once a call is under way it waits for the answer,
// up to Timeout, even if ctx ends: the caller must learn what was charged.
func (s *Store) Apply(ctx context.Context, checks []weir.Check) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c := newCall()
	defer c.release()
	for i := range checks {
		c.entries = append(c.entries, s.newEntry(&checks[i]))
	}
	if s.refuseLocally(c.entries) {
		return nil
	}
	if !slices.ContainsFunc(c.entries[1:], func(e entry) bool { return s.route(&e) != s.route(&c.entries[0]) || e.leased() }) {
		return s.applyPart(c)
	}
	return s.applyInParts(c.entries)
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
		return s.decideLocally(c.entries)
	default:
		return s.applyExactly(c)
	}
}

func (s *Store) applyExactly(c *call) error {
	if err := s.lanes[int(c.entries[0].tag)%len(s.lanes)].send(c); err != nil {
		return s.fallBack(c.entries, err)
	}
	s.mirror(c.entries)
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
