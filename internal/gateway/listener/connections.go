package listener

import (
	"cmp"
	"log/slog"
	"maps"
	"math"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// evictionSample is how many connections are compared to find one to close.
	evictionSample = 64
	// keptWhenShedding is so few connections that they cannot be what fills the memory.
	keptWhenShedding = 64
	// shedTime is how long the cap stays where shedding left it.
	shedTime = 10 * time.Second

	// The default caps allow this much of the memory limit for each.
	memoryPerConnection = 8_000
	memoryPerStream     = 32_000
	// modestCap applies when the memory limit is unknown. Files for fewer than this deserve a warning.
	modestCap = 10_000
)

// connections caps the open connections, and their HTTP/2 streams. At a cap, a newcomer replaces
// the one in a sample that has waited longest for its client. So idle and slow connections make
// way, but a flood of new ones can still push out an honest client that is slow to send, and
// the newcomer is turned away if the whole sample is waiting for us.
type connections struct {
	bounds         Bounds
	maxConnections int
	maxStreams     int64
	cutoffs        *cutoffs
	streams        atomic.Int64
	evicted        atomic.Uint64

	mu        sync.Mutex
	open      map[*connection]struct{}
	shedTo    int
	shedUntil int64
}

func newConnections(bounds Bounds, log *slog.Logger) *connections {
	wanted, streams := caps(bounds.MaxConnections, debug.SetMemoryLimit(-1))
	allowed := connectionsForFiles(wanted)
	if allowed < cmp.Or(bounds.MaxConnections, min(wanted, modestCap)) {
		log.Warn("the limit on open files allows fewer connections than max_connections", "connections", allowed)
	}
	return &connections{
		bounds:         bounds,
		maxConnections: allowed,
		maxStreams:     int64(min(streams, allowed)),
		cutoffs:        newCutoffs(log),
		open:           map[*connection]struct{}{},
	}
}

func caps(configured int, memoryLimit int64) (connections, streams int) {
	switch {
	case configured > 0:
		return configured, configured
	case memoryLimit == math.MaxInt64:
		return modestCap, modestCap
	default:
		return int(max(memoryLimit/memoryPerConnection, 1)), int(max(memoryLimit/memoryPerStream, 1))
	}
}

// admit makes room for a new connection, or else closes it.
func (l *connections) admit(c *connection) (admitted bool) {
	var closing *connection
	l.mu.Lock()
	if len(l.open) >= l.maxConnections || (len(l.open) >= l.shedTo && sinceStart() < l.shedUntil) {
		closing, _ = l.longestWaiting(evictionSample, 0)
		closing = cmp.Or(closing, c)
	}
	l.open[c] = struct{}{}
	l.mu.Unlock()
	if closing != nil {
		l.evict(closing)
	}
	return closing != c
}

// A waiter is a connection that has done nothing since some time. With no connection, that time is never.
type waiter struct {
	conn  *connection
	since int64
}

func (w *waiter) keepLonger(c *connection, since int64) {
	if since < w.since {
		*w = waiter{c, since}
	}
}

// longestWaiting chooses from a sample of the connections, ignoring those with too few streams. It returns nil if
// all are at work. WebSockets and event streams are quiet by nature, and any reply is in the middle of a write now
// and then. These are spared unless they are most of the sample, or there is no other choice. The caller holds the lock.
func (l *connections) longestWaiting(sample int, streams int32) (longest *connection, since int64) {
	forClient, quietStream := waiter{since: never}, waiter{since: never}
	now := sinceStart()
	var compared, quietStreams int
	for c := range l.open {
		if c.streams.Load() >= streams {
			compared++
			forClient.keepLonger(c, c.waitingSince(now))
			if quiet := c.streamQuietSince(now); quiet != never {
				quietStreams++
				quietStream.keepLonger(c, quiet)
			}
		}
		sample--
		if sample == 0 {
			break
		}
	}
	if forClient.conn == nil || 2*quietStreams > compared {
		forClient.keepLonger(quietStream.conn, quietStream.since)
	}
	return forClient.conn, forClient.since
}

// openStream reports whether there is room. Either way, closeStream must follow.
func (l *connections) openStream(c *connection) bool {
	c.streams.Add(1)
	if l.streams.Add(1) <= l.maxStreams {
		return true
	}
	l.mu.Lock()
	// Few connections can hold all the streams, so they are harder to come upon.
	closing, since := l.longestWaiting(16*evictionSample, 1)
	l.mu.Unlock()
	// An honest connection is in the middle of a write now and then.
	if closing == nil || sinceStart()-since < int64(time.Second) {
		return false
	}
	l.evict(closing)
	return true
}

func (l *connections) closeStream(c *connection) {
	c.streams.Add(-1)
	l.streams.Add(-1)
}

// shed closes up to a quarter of the connections, those that have waited longest for their clients.
func (l *connections) shed() {
	var waiters []waiter
	open := l.all()
	now := sinceStart()
	for _, c := range open {
		if since := min(c.waitingSince(now), c.streamQuietSince(now)); since != never {
			waiters = append(waiters, waiter{c, since})
		}
	}
	slices.SortFunc(waiters, func(a, b waiter) int { return cmp.Compare(a.since, b.since) })
	waiters = waiters[:min(len(waiters), max(len(open)-keptWhenShedding, 0)/4)]
	l.mu.Lock()
	l.shedTo = max(len(open)-len(waiters), keptWhenShedding)
	l.shedUntil = sinceStart() + int64(shedTime)
	l.mu.Unlock()
	for _, w := range waiters {
		l.evict(w.conn)
	}
}

func (l *connections) evict(c *connection) {
	if c.abort() {
		l.evicted.Add(1)
	}
}

func (l *connections) remove(c *connection) (wasOpen bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, wasOpen = l.open[c]
	delete(l.open, c)
	return wasOpen
}

func (l *connections) has(c *connection) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, isOpen := l.open[c]
	return isOpen
}

func (l *connections) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.open)
}

func (l *connections) all() []*connection {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Keys(l.open))
}
